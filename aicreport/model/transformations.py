"""A response that a formula transforms, such as log(y + 1), and the way back."""

from __future__ import annotations

import ast
import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..kernels import Array
from ..kernels.links import IDENTITY, LOG, LOGIT, LinkFunction
from .expressions import code_of, function_of, parse


@dataclass(frozen=True)
class Affine(LinkFunction):
    slope: float = 1.0
    shift: float = 0.0

    def __call__(self, mean: Array) -> Array:
        return self.slope * mean + self.shift

    def inverse(self, eta: Array) -> Array:
        return (eta - self.shift) / self.slope

    def inverse_deriv(self, eta: Array) -> Array:
        return np.full_like(eta, 1 / self.slope)


@dataclass(frozen=True)
class PositivePower(LinkFunction):
    """Of a positive number. A value below zero goes back to the end of that range."""

    power: float

    def __call__(self, mean: Array) -> Array:
        return mean**self.power

    def inverse(self, eta: Array) -> Array:
        return np.maximum(eta, 0.0) ** (1 / self.power)

    def inverse_deriv(self, eta: Array) -> Array:
        return np.maximum(eta, 0.0) ** (1 / self.power - 1) / self.power


@dataclass(frozen=True)
class Arcsine(LinkFunction):
    def __call__(self, mean: Array) -> Array:
        return np.arcsin(mean)

    def inverse(self, eta: Array) -> Array:
        return np.sin(np.clip(eta, -math.pi / 2, math.pi / 2))

    def inverse_deriv(self, eta: Array) -> Array:
        return np.cos(np.clip(eta, -math.pi / 2, math.pi / 2))


@dataclass(frozen=True)
class Composed(LinkFunction):
    inner: LinkFunction
    outer: LinkFunction

    def __call__(self, mean: Array) -> Array:
        return self.outer(self.inner(mean))

    def inverse(self, eta: Array) -> Array:
        return self.inner.inverse(self.outer.inverse(eta))

    def inverse_deriv(self, eta: Array) -> Array:
        return self.inner.inverse_deriv(self.outer.inverse(eta)) * self.outer.inverse_deriv(eta)


FUNCTIONS: dict[str, LinkFunction] = {
    "I": IDENTITY,
    "log": LOG,
    "log2": Composed(LOG, Affine(1 / math.log(2))),
    "log10": Composed(LOG, Affine(1 / math.log(10))),
    "log1p": Composed(Affine(shift=1.0), LOG),
    "sqrt": PositivePower(0.5),
    "logit": LOGIT,
    "qlogis": LOGIT,
    "asin": Arcsine(),
    "arcsin": Arcsine(),
}
# For each operator: the function of y that has a number on its right, and on its left.
OPERATORS: dict[type, tuple[Callable[[float], LinkFunction | None], ...]] = {
    ast.Add: (lambda c: Affine(1.0, c), lambda c: Affine(1.0, c)),
    ast.Sub: (lambda c: Affine(1.0, -c), lambda c: Affine(-1.0, c)),
    ast.Mult: (Affine, Affine),
    ast.Div: (lambda c: Affine(1 / c), lambda c: Composed(PositivePower(-1.0), Affine(c))),
    ast.Pow: (PositivePower, lambda c: None),
}


class Transformation(NamedTuple):
    """The response is ``function`` of ``original``, which is code."""

    original: str
    function: LinkFunction = IDENTITY


def transformation_of(response: str) -> Transformation:
    """Undo as much of a response's code as is one-to-one.

    >>> undone = transformation_of("log10(mass + 1)")
    >>> undone.original, float(undone.function.inverse(np.float64(2)).round(8))
    ('mass', 99.0)
    """
    tree: ast.expr = parse(response.replace("^", "**")).tree
    function: LinkFunction = IDENTITY
    while (step := _outermost(tree)) is not None:
        inner, tree = step
        if inner is not IDENTITY:
            function = inner if function is IDENTITY else Composed(inner, function)
    return Transformation(response if function is IDENTITY else code_of(tree), function)


def _outermost(tree: ast.expr) -> tuple[LinkFunction, ast.expr] | None:
    match tree:
        case ast.Call(args=[argument], keywords=[]) if function_of(tree) in FUNCTIONS:
            return FUNCTIONS[function_of(tree)], argument
        case (
            ast.Call(args=[argument, base])
            | ast.Call(args=[argument], keywords=[ast.keyword("base", base)])
        ) if function_of(tree) == "log" and (number := _number(base)):
            return Composed(LOG, Affine(1 / math.log(number))), argument
        case ast.UnaryOp(ast.USub(), operand):
            return Affine(-1.0), operand
        case ast.BinOp(left, operator, right) if type(operator) in OPERATORS:
            sides = zip((left, right), (right, left), OPERATORS[type(operator)], strict=True)
            for argument, other, make in sides:
                if (number := _number(other)) and (function := make(number)):
                    return function, argument
    return None


def _number(tree: ast.expr) -> float | None:
    """A constant such as 2, -0.5 or 1/3."""
    match tree:
        case ast.Constant(int() | float() as value):
            return float(value)
        case ast.UnaryOp(ast.USub(), operand) if number := _number(operand):
            return -number
        case ast.BinOp(left, ast.Div(), right) if (a := _number(left)) and (b := _number(right)):
            return a / b
    return None
