"""The TextMate grammar. Its patterns mean the same to Python's `re` as to Oniguruma."""

import json
import re
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
RULES = json.loads((ROOT / "editors/vscode/snn.tmLanguage.json").read_text(encoding="utf-8"))["patterns"]
PATTERNS = [re.compile(rule.get("match") or f"{rule['begin']}.*?(?:{rule['end']})") for rule in RULES]


def highlight(line):
    """The scope of each piece. As in an editor, the match that starts first wins, and then the first rule."""
    scopes, position = {}, 0
    while found := [(match, rule) for each, rule in zip(PATTERNS, RULES) if (match := each.search(line, position))]:
        match, rule = min(found, key=lambda pair: pair[0].start())
        for group, capture in rule.get("captures", {"0": rule}).items():
            scopes[match[int(group)]] = capture["name"].removesuffix(".snn")
        position = match.end()
    return scopes


def test_it_knows_every_keyword_of_the_parser():
    tokens = " ".join(re.findall(r"^%token.*", (ROOT / "grammar/parser.y").read_text(), re.MULTILINE))
    keywords = re.findall(r'"([a-z_]+)"', tokens)
    assert {"and", "population", "column"} < set(keywords)
    known = ("keyword.", "storage.", "constant.language", "variable.language")
    lines = {word: f"{word} {'var' if word in ('global', 'shared') else 'f'}(x)" for word in keywords}
    assert [word for word, line in lines.items() if not highlight(line).get(word, "").startswith(known)] == []


@pytest.mark.parametrize(
    "line, piece, scope",
    [
        ("w = 1.5e-3 mV/s  # if", "1.5e-3", "constant.numeric"),
        ("w = 1.5e-3 mV/s  # if", "mV/s", "keyword.other.unit"),
        ("w = 1.5e-3 mV/s  # if", "# if", "comment.line.number-sign"),
        ('data a = "x#y"', '"x#y"', "string.quoted.double"),
        ("cells[0..3200]", "3200", "constant.numeric"),
        ("population input: LIF[4]", "input", "entity.name.type"),
        ("var data = 0", "data", "variable.other"),
        ("record edges.target", "target", None),
        ("v += L23 * iffy", "23", None),
        ("v += L23 * iffy", "if", None),
        ("x -> output.v", "output", None),
    ],
)
def test_pieces_get_their_scopes(line, piece, scope):
    assert highlight(line).get(piece) == scope
