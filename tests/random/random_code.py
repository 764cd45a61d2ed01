"""Random expressions and statements. What they write is bounded, so that no run overflows."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from random import Random

from structure import Block, Expression, Statement, call

BOUNDED = ("tanh", "sin", "cos", "atan", "erf")


@dataclass
class Vocabulary:
    """What the code in one place may read and write."""

    reals: Sequence[Expression] = ()
    ints: Sequence[Expression] = ()
    bools: Sequence[Expression] = ()
    real_vars: Sequence[str] = ()
    int_vars: Sequence[str] = ()
    targets: Sequence[str] = ()
    afters: Sequence[Expression | None] = field(default_factory=lambda: [None])

    def plus(self, reals: Sequence[Expression] = (), ints: Sequence[Expression] = ()) -> Vocabulary:
        return replace(self, reals=[*self.reals, *reals], ints=[*self.ints, *ints])


class Coder(Random):
    local_count = 0

    def chance(self, probability: float) -> bool:
        return self.random() < probability

    def number(self, low: float = -1, high: float = 1) -> float:
        return round(self.uniform(low, high), 3) or 0.125

    def one_of(self, *makers: Callable[[], Expression]) -> Expression:
        return self.choice(makers)()

    def new_local(self) -> str:
        self.local_count += 1
        return f"local{self.local_count}"

    def real(self, words: Vocabulary, depth: int = 2) -> Expression:
        if depth == 0 or self.chance(0.2):
            return self.choice(words.reals) if words.reals and self.chance(0.85) else self.number()

        def operand() -> Expression:
            return self.real(words, depth - 1)

        def positive() -> Expression:
            return call("+", call("abs", operand()), self.number(0.5, 2))

        return self.one_of(
            lambda: call(self.choice(("+", "-")), operand(), operand()),
            lambda: call(self.choice(("+", "-", "min", "max", "blend")), operand(), operand()),
            lambda: call("*", self.number(), operand()),
            lambda: call("*", operand(), operand()),
            lambda: call("/", operand(), positive()),
            lambda: call(self.choice(("negate", "abs", "fold", "interpolate")), operand()),
            lambda: self.one_of(
                lambda: call(self.choice(("sqrt", "log", "log1p", "log2")), positive()),
                lambda: call(self.choice(("exp", "expm1", "exprel", "sinh")), call("clip", operand(), -1, 1)),
                lambda: call("^", positive(), self.choice((2, -1, 0.5, -1.5))),
            ),
            lambda: call("if", self.condition(words, depth - 1), operand(), operand()),
            lambda: call("/", call("%", self.integer(words, depth - 1), 5), 4),
        )

    def bounded(self, words: Vocabulary, depth: int = 2) -> Expression:
        value = self.real(words, depth)
        return call("clip", value, -1.5, 1.5) if self.chance(0.7) else call(self.choice(BOUNDED), value)

    def integer(self, words: Vocabulary, depth: int = 2) -> Expression:
        if depth == 0 or self.chance(0.3):
            return self.choice(words.ints) if words.ints and self.chance(0.85) else self.randint(-3, 5)
        left = self.integer(words, depth - 1)
        return self.one_of(
            lambda: call(self.choice(("+", "-", "*", "min", "max")), left, self.integer(words, depth - 1)),
            lambda: call("+", left, self.integer(words, depth - 1)),
            lambda: call(self.choice(("%", "div")), left, self.choice((2, 3, 4, -3))),
            lambda: call("if", self.condition(words, depth - 1), left, self.randint(0, 3)),
            lambda: call(self.choice(("floor", "ceil", "round")), call("+", self.bounded(words, 0), 0.3141)),
        )

    def count(self, words: Vocabulary, limit: int) -> Expression:
        return call("%", self.integer(words, 1), limit)

    def condition(self, words: Vocabulary, depth: int = 1) -> Expression:
        if depth > 0 and self.chance(0.3):
            both = call(self.choice(("and", "or")), self.condition(words, depth - 1), self.condition(words, depth - 1))
            return call("not", both) if self.chance(0.3) else both
        if words.bools and self.chance(0.2):
            return self.choice(words.bools)
        if self.chance(0.5):
            return call(self.choice(("==", "!=", "<", ">=")), call("%", self.integer(words, depth), 3), 1)
        return call(self.choice(("<", ">", "<=", ">=")), self.real(words, depth), round(self.number() + 0.00037, 5))

    def delivery(self, words: Vocabulary) -> Statement:
        amount = self.choice(words.reals[:2])
        if self.chance(0.5):
            amount = self.bounded(words, 1)
        target = words.targets[0] if self.chance(0.6) else self.choice(words.targets)
        return Statement("deliver", target, amount, after=self.choice(words.afters))

    def effect(self, words: Vocabulary) -> Statement:
        if words.targets and (not words.real_vars or self.chance(0.3)):
            return self.delivery(words)
        if words.int_vars and self.chance(0.25):
            return Statement("=", self.choice(words.int_vars), call("%", self.integer(words), 7))
        name, kind = self.choice(words.real_vars), self.choice(("=", "+=", "+=", "-=", "*="))
        value = self.bounded(words, self.randint(0, 2))
        return Statement(kind, name, value if kind == "=" else call("*", self.number(0.1, 0.6), value))

    def loop(self, words: Vocabulary, depth: int) -> Block:
        counter = self.new_local()
        inner = words.plus(ints=[counter])
        body = self.block(inner, 1, depth)
        if self.chance(0.3):
            body.insert(self.randint(0, len(body)), Statement("if", "", self.condition(inner), [Statement("break")]))
        bound = self.count(words, 4) if self.chance(0.5) else self.randint(1, 3)
        if self.chance(0.6):
            return [Statement("for", counter, bound, body)]
        body.append(Statement("+=", counter, 1))
        return [Statement("let", counter, 0), Statement("while", "", call("<", counter, bound), body)]

    def block(self, words: Vocabulary, length: int = 2, depth: int = 1) -> Block:
        block: Block = []
        for _ in range(self.randint(1, length)):
            if self.chance(0.15):
                block.append(Statement("let", self.new_local(), self.bounded(words)))
                words = words.plus([block[-1].name] * 2)
            if depth > 0 and self.chance(0.2):
                otherwise = self.block(words, 1, depth - 1) if self.chance(0.4) else []
                block.append(Statement("if", "", self.condition(words), self.block(words, 2, depth - 1), otherwise))
            elif depth > 0 and self.chance(0.1):
                block += self.loop(words, depth - 1)
            else:
                block.append(self.effect(words))
        return block

    def term(self, variables: Sequence[Expression], params: Sequence[Expression], is_linear: bool) -> Expression:
        """Nothing in it can cancel, so whether an equation is linear shows in its form."""
        variable = self.choice(variables)
        if is_linear or self.chance(0.5):
            return call("*", self.choice(params) if self.chance(0.4) else self.number(-0.7, 0.7), variable)
        if self.chance(0.5):
            return call(self.choice(BOUNDED), variable)
        return call("*", call("tanh", self.choice(variables)), variable)

    def slope(self, name: str, terms: Sequence[Expression], params: Sequence[Expression]) -> Expression:
        total: Expression = call("negate", name)
        for term in terms:
            total = call("+", total, term)
        tau = call("+", 3, call("abs", self.choice(params))) if self.chance(0.4) else self.choice((3, 5, 8))
        return call("/", total, call("*", tau, "ms"))
