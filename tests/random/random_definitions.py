"""Random neurons, mechanisms and synapses. A member's name tells what may be done to it.

p is the same in all instances and never changes, `sweep` may differ between instances, `drawn` may be drawn, and
`learned` may be written by an update. The let `noise` is a draw.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from random_code import Coder, Vocabulary
from structure import Definition, Expression, Mechanism, Member, Population, Statement, call, in_steps

TIME = call("sin", call("/", "t", "ms"))
METHODS = ("euler", "rk2", "rk4")
TYPICAL_DRAWS: dict[Expression, float] = {
    call("uniform"): 0.5,
    call("normal"): 0,
    call("exponential", 0.5): 0.5,
    call("normal", 0, 1, -1, 1): 0,
    call("gamma", 2, 0.25): 0.5,
}
DRAWS = tuple(TYPICAL_DRAWS)


def recency(event: str) -> list[Expression]:
    return [call("exp", call("/", call(clock, event), call("*", -4, "ms"))) for clock in ("since", "interval")]


def add_members(code: Coder, definition: Definition, kind: str, **chances: float) -> None:
    for name, chance in chances.items():
        if code.chance(chance):
            is_int = name == "k"
            definition.members[name] = Member(kind, code.randint(0, 3) if is_int else code.number(), is_int)


def add_equations(code: Coder, definition: Definition, names: Sequence[str], others: Sequence[Expression]) -> None:
    params, is_linear = definition.names("param") or ["gain"], code.chance(0.6)
    variables = [*definition.names("var", "let"), *others]
    for name in names:
        terms = [code.term(variables, params, is_linear) for _ in range(code.randint(0, 2))]
        terms += definition.names("input") if name == "v" else []
        definition.equations[name] = code.slope(name, terms, params)


def own_words(definition: Definition) -> Vocabulary:
    return Vocabulary(
        reals=[*definition.names("param", "var", "let", "input", "global var"), *definition.names("var"), "gain"],
        ints=definition.names("param", "var", is_int=True),
        real_vars=definition.names("var"),
        int_vars=definition.names("var", is_int=True),
    )


def add_events(code: Coder, neuron: Definition, words: Vocabulary) -> None:
    rhythm = call("==", call("%", call("+", "step", call("*", "id", code.randint(1, 3))), code.randint(2, 7)), 0)
    above = call(">", "v", round(code.number(0, 1) + 0.00037, 5))
    body = [Statement("=", "v", code.number(-1, 0))] if code.chance(0.7) else []
    neuron.events["spike"] = call("or", above, rhythm), body + (code.block(words) if code.chance(0.4) else [])
    if "burst" in neuron.events:
        neuron.events["burst"] = code.condition(words), code.block(words, 1) if code.chance(0.5) else []


def random_neuron(code: Coder, outside: Sequence[Expression]) -> Definition:
    neuron = Definition(method=code.choice(METHODS) if code.chance(0.4) else "")
    add_members(code, neuron, "param", p=1, sweep=0.3, drawn=0.3, learned=0.3)
    add_members(code, neuron, "var", v=1, u=0.6, a=0.5, k=0.3)
    add_members(code, neuron, "input", I=0.8)
    add_members(code, neuron, "global var", total=0.25)
    if code.chance(0.3):
        neuron.members["mix"] = Member("let", code.term(neuron.names("var"), ["p"], False))
    if code.chance(0.2):
        neuron.members["noise"] = Member("let", code.choice(DRAWS))
    moving = [name for name in ("v", "u") if name in neuron.members and code.chance(0.85)]
    add_equations(code, neuron, moving, [TIME, *outside, *neuron.names("global var")])
    neuron.events = {name: (False, []) for name in ("spike", "burst")[: 1 + code.chance(0.25)]}
    words = own_words(neuron).plus([TIME, *outside], ["id", "step", "instance", "coord[0]"])
    words = words.plus(recency(code.choice(list(neuron.events))) if code.chance(0.3) else [])
    if code.chance(0.5):
        neuron.refractory = in_steps(code.count(own_words(neuron).plus(ints=["id"]), 5) if code.chance(0.4) else 3)
        neuron.held = [name for name in moving if code.chance(0.6)]
        words.bools = ["refractory"]
    elif code.chance(0.2):
        neuron.refractory_while = call(">", "v", -0.20037)
    if code.chance(0.5):
        neuron.handlers["step"] = code.block(words)
    add_events(code, neuron, words)
    return neuron


def random_follower(code: Coder, host: Definition, var: str) -> Definition:
    """What mechanisms and traces have in common."""
    follower = Definition()
    add_members(code, follower, "param", q=1)
    add_members(code, follower, "var", **{var: 1, "h": 0.3})
    moving = [name for name in follower.names("var") if code.chance(0.85)]
    add_equations(code, follower, moving, ["host.v"] if "v" in host.members and code.chance(0.3) else [])
    for event in host.events:
        if code.chance(0.6):
            follower.handlers[event] = code.block(own_words(follower), 1)
    return follower


def random_mechanism(code: Coder, host: Population) -> Mechanism:
    definition = random_follower(code, host.definition, "g")
    words = own_words(definition).plus(["host.v", "host.p"], ["step"])
    if "I" in host.definition.members and code.chance(0.7):
        conductance = call("*", call("tanh", "g"), call("-", "q", "host.v"))
        definition.output, target = conductance if code.chance(0.4) else call("*", "q", "g"), "I"
    else:
        words.targets, target = ["target"], code.choice(delivery_targets(host))
    if words.targets or code.chance(0.2):
        definition.handlers["step"] = code.block(words) + ([code.delivery(words)] if words.targets else [])
    return Mechanism(definition, target, {})


def delivery_targets(population: Population) -> list[str]:
    return population.definition.names("var", "input") + [f"{name}.g" for name in population.mechanisms]


def readable_names(population: Population) -> list[str]:
    """What other groups may read."""
    names = population.definition.names("var", "param", "let", "input") + [
        f"{name}.g" for name in population.mechanisms
    ]
    return [name for name in names if name != "noise"]


@dataclass
class SynapseNeeds:
    pre: Population
    post: Population
    has_vars: bool
    has_clocks: bool  # whether it may read `since` and `interval`
    is_learned: bool


def synapse_words(code: Coder, synapse: Definition, needs: SynapseNeeds) -> Vocabulary:
    words = own_words(synapse).plus(ints=["pre.id", "post.id"])
    words.targets = ["target"]
    for side, population in ("pre", needs.pre), ("post", needs.post):
        if readable_names(population) and code.chance(0.3):
            words = words.plus([f"{side}.{code.choice(readable_names(population))}"] * 3)
        if delivery_targets(population) and code.chance(0.2):
            words.targets = [*words.targets, f"{side}.{code.choice(delivery_targets(population))}"]
    if code.chance(0.25):
        words.afters = [None, in_steps(code.randint(1, 3)), in_steps(code.count(words, 4))]
    return words.plus([TIME], ["step", "instance"]) if code.chance(0.2) else words


def random_synapse(code: Coder, needs: SynapseNeeds) -> Definition:
    synapse = Definition()
    add_members(code, synapse, "param", p=1, learned=needs.is_learned, sweep=0.1, drawn=0.2 * (not needs.is_learned))
    if needs.has_vars:
        add_members(code, synapse, "var", w=1, e=0.5, k=0.15)
    words = synapse_words(code, synapse, needs)
    if "e" in synapse.members and code.chance(0.7):
        ends = [name for name in words.reals if isinstance(name, str) and "." in name]
        add_equations(code, synapse, ["e", "w"] if code.chance(0.2) else ["e"], ends[:1])
        synapse.method = code.choice(METHODS) if code.chance(0.15) else ""
    if code.chance(0.2):
        synapse.members["effect"] = Member("let", code.bounded(words))
        words = words.plus(["effect"] * 3)
    # The language does not say when a synapse hears from a target in another phase.
    sides = {"pre": needs.pre, "post": needs.post} if needs.pre.phase == needs.post.phase else {"pre": needs.pre}
    for side, population in sides.items():
        if code.chance(0.4 if needs.has_vars else 0.1):
            synapse.traces[side] = random_follower(code, population.definition, "x")
            if code.chance(0.2):
                synapse.traces[side].handlers["step"] = code.block(own_words(synapse.traces[side]), 1)
            words = words.plus([f"{side}.x"] * 3)
    if code.chance(0.15):
        words = words.plus([call("/", "delay", "ms")] * 2)
    if code.chance(0.2):
        synapse.handlers["step"] = code.block(words, 1)
    if needs.has_clocks:
        words = words.plus(recency(f"{code.choice(list(sides))}.spike") * 2)
    for side, population in sides.items():
        for event in population.definition.events:
            trigger = side if event == "spike" else f"{side}.{event}"
            if trigger == "pre":
                is_plain = not needs.has_vars and code.chance(0.6)
                first = Statement("deliver", "target", code.choice(synapse.names("param", "var")))
                synapse.handlers[trigger] = [first] + ([] if is_plain else code.block(words))
            elif code.chance(0.6 if needs.has_vars else 0.15):
                synapse.handlers[trigger] = code.block(words)
    return synapse
