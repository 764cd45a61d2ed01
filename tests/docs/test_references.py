"""The docs and the comments cite only files and headings that the repository has."""

import fnmatch
import re
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
TOP = [path for path in ROOT.iterdir() if path.name == ".ci" or not re.match(r"\.|build|gen$|out$", path.name)]
PATHS = [path for top in TOP for path in [top, *top.rglob("*")] if "__pycache__" not in path.parts]
NAMES = [f"/{path.relative_to(ROOT)}" for path in PATHS]
FOLDERS = "|".join(re.escape(path.name) for path in TOP if path.is_dir())

# A path from the root of the repository, or the end of the path of a source or a page.
CITATION = re.compile(rf"(?<![\w/.<$-])(?:(?:{FOLDERS})/[\w/.*-]*[\w*]|[\w/*-]+\.(?:c|h|cu|py|md)(?![\w(]|\.\w))")
# What snnc or its build writes, the headers of other libraries, and names with a placeholder.
ELSEWHERE = re.compile(r"gen/.*|(model|kernels_cpu|embedded)\.c|kernels_simt\.cu|(cl|cuda|math|zlib)\.h|.*NAME.*")

C_COMMENTS, HASH_COMMENTS = r"/\*.*?\*/", r'(?:^| )# [^\n]*|^ *""".*?"""'
PROSE = {".md": ".+", ".in": ".+"}
PROSE |= dict.fromkeys([".c", ".h", ".cu", ".y", ".l", ".def"], C_COMMENTS)
PROSE |= dict.fromkeys([".py", ".snn", ".sh", ".build", ".toml", ""], HASH_COMMENTS)


def anchors(page):
    text = re.sub(r"^```.*?^```", "", page.read_text("utf-8"), flags=re.MULTILINE | re.DOTALL)
    headings = re.findall(r"^#+ (.*)", text, re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_links_lead_to_files_and_headings():
    links, broken = 0, []
    for page in (path for path in PATHS if path.suffix == ".md"):
        text = re.sub(r"```.*?```|`[^`\n]*`", "code", page.read_text("utf-8"), flags=re.DOTALL)
        for name, anchor in re.findall(r"\]\((?!\w+:)([^)#]*)#?([^)]*)\)", text):
            target, links = page.parent / (name or page.name), links + 1
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page.relative_to(ROOT)}: {name}#{anchor}")
    assert links > 0 and not broken, "\n".join(broken)


def is_a_file(name, source):
    """Beside a model, `layer.h` is a var, and a script may speak of files that it writes."""
    is_about_c = PROSE[source.suffix] == C_COMMENTS or source.name == "architecture.md"
    return ("/" in name or name.endswith(".md") or is_about_c) and not ELSEWHERE.fullmatch(name)


def test_cited_files_exist():
    cited = {
        (name, str(path.relative_to(ROOT)))
        for path in PATHS
        if path.is_file() and path.suffix in PROSE
        for prose in re.findall(PROSE[path.suffix], path.read_text("utf-8", "replace"), re.MULTILINE | re.DOTALL)
        for name in CITATION.findall(prose)
        if is_a_file(name, path)
    }
    missing = [f"{source}: {name}" for name, source in sorted(cited) if not fnmatch.filter(NAMES, f"*/{name}")]
    assert len(cited) > 0 and not missing, "\n".join(missing)
