"""Takes a step of a system: by its stated method, exactly, or to the solution that the default method must be near."""

from collections.abc import Callable
from enum import IntEnum

import numpy as np
from structure import Call, Expression

Vector = list[float]
Slopes = Callable[[Vector, float], Vector]  # of the variables, and of the part of the step that has passed


class Form(IntEnum):
    """How an expression depends on some variables."""

    PARAMS = 0
    CONSTANT = 1  # over a step
    LINEAR = 2  # with coefficients made of params
    LINEAR_WITH_STATE = 3
    NONLINEAR = 4


def form_of(expression: Expression, leaf: Callable[[str], Form]) -> Form:
    if not isinstance(expression, Call):
        return leaf(expression) if isinstance(expression, str) else Form.PARAMS
    forms = [form_of(argument, leaf) for argument in expression.arguments]
    highest = max(forms, default=Form.PARAMS)
    if highest <= Form.CONSTANT or expression.function in ("+", "-", "negate"):
        return highest
    factor = {"*": min(forms), "/": forms[-1]}.get(expression.function, Form.NONLINEAR)
    return {Form.PARAMS: highest, Form.CONSTANT: max(highest, Form.LINEAR_WITH_STATE)}.get(factor, Form.NONLINEAR)


def is_exact(slopes: dict[str, Expression], params: set[str]) -> bool:
    """The slopes have their lets and outputs written out."""
    forms = dict.fromkeys(params, Form.PARAMS) | dict.fromkeys(slopes, Form.LINEAR)
    return all(form_of(slope, lambda leaf: forms.get(leaf, Form.CONSTANT)) <= Form.LINEAR for slope in slopes.values())


def moved(start: Vector, slope: Vector, time: float) -> Vector:
    return [x + time * k for x, k in zip(start, slope)]


def step_with_method(method: str, slopes: Slopes, start: Vector, dt: float) -> Vector:
    k1 = slopes(start, 0)
    if method == "euler":
        return moved(start, k1, dt)
    k2 = slopes(moved(start, k1, dt / 2), 0.5)
    if method == "rk2":
        return moved(start, k2, dt)
    k3 = slopes(moved(start, k2, dt / 2), 0.5)
    k4 = slopes(moved(start, k3, dt), 1)
    return moved(start, [a + 2 * b + 2 * c + d for a, b, c, d in zip(k1, k2, k3, k4)], dt / 6)


def step_exactly(slopes: Slopes, start: Vector, dt: float) -> Vector:
    """Adds (exp(A dt) - 1) / A times the slope, in which the time is averaged over Gauss's points."""
    slope = np.array(slopes(start, 0))
    units = ([x + (index == column) for index, x in enumerate(start)] for column in range(len(start)))
    matrix = np.array([slopes(unit, 0) - slope for unit in units]).T * dt
    total = term = np.mean([slopes(start, 0.5 + side / 12**0.5) for side in (-1, 1)], 0) * dt
    for order in range(2, 20):
        term = matrix.dot(term) / order
        total = total + term
    return moved(start, total.tolist(), 1)


def step_to_convergence(slopes: Slopes, start: Vector, dt: float) -> Vector:
    """The time constants are at least three steps, so two halves by RK4 are far more accurate than the default."""
    middle = step_with_method("rk4", lambda state, passed: slopes(state, passed / 2), start, dt / 2)
    return step_with_method("rk4", lambda state, passed: slopes(state, (1 + passed) / 2), middle, dt / 2)
