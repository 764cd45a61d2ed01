"""Chooses each equation's method as the language's reference says, and takes a step."""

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


def choose_methods(slopes: dict[str, Expression], params: set[str]) -> list[str]:
    """The slopes have their lets and outputs written out."""

    def form(name: str, variables: set[str], forbidden: set[str]) -> Form:
        forms = dict.fromkeys(params, Form.PARAMS) | dict.fromkeys(variables, Form.LINEAR)
        forms |= dict.fromkeys(forbidden, Form.NONLINEAR)
        return form_of(slopes[name], lambda leaf: forms.get(leaf, Form.CONSTANT))

    exact = set(slopes)
    for _ in slopes:
        exact = {name for name in exact if form(name, exact, set(slopes) - exact) <= Form.LINEAR}
    return [
        "exact" if name in exact else "exponential_euler" if form(name, {name}, set()) < Form.NONLINEAR else "euler"
        for name in slopes
    ]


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


def step_with_choices(methods: list[str], slopes: Slopes, start: Vector, dt: float) -> Vector:
    """All three methods add (exp(A dt) - 1) / A times the slope. They differ in how much of the Jacobian A keeps."""
    slope = slopes(start, 0)
    matrix = np.zeros((len(start), len(start)))
    for column, method in enumerate(methods):
        if method != "euler":
            shifted = slopes([x + (index == column) for index, x in enumerate(start)], 0)
            for row in range(len(start)):
                if row == column or method == methods[row] == "exact":
                    matrix[row, column] = (shifted[row] - slope[row]) * dt
    total = term = np.array(slope) * dt
    for order in range(2, 20):
        term = matrix.dot(term) / order
        total = total + term
    return moved(start, total.tolist(), 1)
