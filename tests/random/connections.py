"""The synapses that each `connect` makes."""

from collections import Counter
from collections.abc import Iterator
from itertools import product
from typing import Any

import numpy as np
from structure import CONVOLUTIONS, Projection

Link = tuple[int, int, int]  # pre.id, post.id, and the place in a setting that is an array


def convolution_links(projection: Projection) -> Iterator[Link]:
    rule = projection.connect.rule
    options: dict[str, Any] = projection.connect.options
    kernel, stride, padding = options["kernel"], options["stride"], options["padding"]
    pre, post = (end.population.shape for end in projection.ends.values())
    small, large = (pre, post) if rule == "conv2d_transpose" else (post, pre)
    shape = (*small[:2], *kernel, pre[2], post[2])
    for place, (y, x, dy, dx, source, target) in enumerate(product(*map(range, shape))):
        far = y * stride[0] + dy - padding[0], x * stride[1] + dx - padding[1]
        if not (0 <= far[0] < large[0] and 0 <= far[1] < large[1]) or rule == "pool2d" and source != target:
            continue
        start, end = ((y, x), far) if rule == "conv2d_transpose" else (far, (y, x))
        member = 0 if rule == "pool2d" else place if "share" in options else place % int(np.prod(shape[2:]))
        yield (start[0] * pre[1] + start[1]) * pre[2] + source, (end[0] * post[1] + end[1]) * post[2] + target, member


def is_forbidden(projection: Projection, source: int, target: int) -> bool:
    pre, post = projection.ends.values()
    is_autapse = pre.population is post.population and pre.ids[source] == post.ids[target]
    return is_autapse and "autapses" in projection.connect.options


def fixed_pairs(projection: Projection) -> list[tuple[int, int]]:
    sources, targets = (range(len(end.ids)) for end in projection.ends.values())
    rule = projection.connect.rule
    arguments: tuple[Any, ...] = projection.connect.arguments
    if rule == "one_to_one":
        return list(zip(sources, targets))
    if rule == "list":
        return list(zip(arguments[0].values, arguments[1].values))
    if rule == "ring":
        return [(i, (i + 2 * d) % len(targets)) for i in sources for d in range(arguments[0])]
    if rule == "fan":
        return [((j + d) % len(sources), j) for j in targets for d in range(arguments[0])]
    return [(i, j) for i in sources for j in targets if rule == "all" or (i + 2 * j) % 3 != 1]


def fixed_links(projection: Projection) -> list[Link]:
    if projection.connect.rule in CONVOLUTIONS:
        return sorted(convolution_links(projection))
    pairs = enumerate(fixed_pairs(projection))
    return sorted((i, j, place) for place, (i, j) in pairs if not is_forbidden(projection, i, j))


def follows_rule(projection: Projection, pairs: list[tuple[int, int]]) -> bool:
    """Whether a rule that draws could have given these."""
    connect = projection.connect
    sources, targets = (range(len(end.ids)) for end in projection.ends.values())
    if any(i not in sources or j not in targets or is_forbidden(projection, i, j) for i, j in pairs):
        return False
    if pairs != sorted(set(pairs) if connect.rule == "probability" or "repeats" in connect.options else pairs):
        return False
    outgoing, incoming = Counter(i for i, _ in pairs), Counter(j for _, j in pairs)
    counts = {"indegree": [incoming[j] for j in targets], "outdegree": [outgoing[i] for i in sources]}
    counts["total"] = [len(pairs)]
    return all(count == connect.arguments[0] for count in counts.get(connect.rule, []))
