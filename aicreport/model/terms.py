"""Terms and their columns, so that ``a:b`` and ``b:a``, or ``f`` and ``C(f)``, are one thing."""

from __future__ import annotations

import ast
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass, field, replace
from enum import Enum, auto
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from ..kernels import Array
from .expressions import Expression, code_of, plain, without_coding


class Role(Enum):
    """What an equation describes."""

    MEAN = auto()
    CATEGORY = auto()  # one category against the first, with the terms of the mean
    HURDLE = auto()  # whether a count is positive, with the terms of the mean
    ZERO = auto()  # the chance of a structural zero
    DISPERSION = auto()  # the logarithm of the family's dispersion parameter
    DETECTION = auto()  # the chance of detection on a visit
    SERIES = auto()  # one series of several
    SHAPE = auto()  # another parameter of the distribution
    RANDOM = auto()


# Equations that have the main one's terms.
SHARED = (Role.MEAN, Role.CATEGORY, Role.HURDLE)


class Part(NamedTuple):
    """One of a model's equations."""

    role: Role = Role.MEAN
    prefix: str = ""  # of its coefficients' names
    subject: str = ""  # the category, series or parameter


@dataclass(frozen=True)
class Factor:
    """One of the things that a term multiplies: a variable, or a function of some."""

    name: str  # as the formula has it
    expression: Expression = field(compare=False)
    categorical: bool = False
    levels: tuple[Hashable, ...] = ()  # where they are known

    @cached_property
    def key(self) -> str:
        """Equal for every spelling."""
        tree = self.expression.tree
        return f"C({code_of(without_coding(tree))})" if self.categorical else code_of(tree)

    @property
    def variable(self) -> str | None:
        """The column of the data that it is, if it is nothing more."""
        tree = without_coding(self.expression.tree)
        return tree.id if isinstance(tree, ast.Name) else None


@dataclass(frozen=True)
class Term:
    """A main effect, an interaction or, with no factors, the intercept.

    Attributes
    ----------
    factors
        What it multiplies.
    equation
        Which of a model's equations it is in.
    group, digest
        For a random effect: the grouping's name, and what tells its values from any other's.

    Examples
    --------
    >>> Term.named("dose").variables
    frozenset({'dose'})
    """

    factors: tuple[Factor, ...] = ()
    equation: Part = Part()
    group: str = field(default="", compare=False)
    digest: Hashable = None

    def __hash__(self) -> int:
        return hash(self.code)  # which is kept, where the factors would be hashed each time

    @classmethod
    def named(cls, name: str) -> Term:
        """The term of one numeric variable or parameter."""
        return cls((Factor(name, plain(name)),))

    @cached_property
    def members(self) -> frozenset[str]:
        """Its factors' keys. A term is a margin of another if they are a subset of the other's."""
        return frozenset(factor.key for factor in self.factors)

    @cached_property
    def key(self) -> tuple[str, frozenset[str]]:
        return self.equation.prefix, self.members

    @cached_property
    def variables(self) -> frozenset[str]:
        return frozenset().union(*(factor.expression.variables for factor in self.factors))

    @cached_property
    def code(self) -> str:
        """As a formula has it."""
        return ":".join(factor.name for factor in self.factors)

    @property
    def name(self) -> str:
        return self.equation.prefix + (self.code or "Intercept")

    def is_margin_of(self, other: Term) -> bool:
        return self.equation == other.equation and self.members < other.members


@dataclass(eq=False)
class Column:
    """A coefficient.

    Attributes
    ----------
    name, term
        What it is called, and the term that it belongs to.
    values
        The predictor's values in the fitted rows, where there are any.
    suffixes
        For each of the term's factors, what marks this column among that factor's: "[T.b]" for a
        level, "[2]" in a spline, "" for a plain number, or None if the factor has no part in it.
    anonymous
        Whether its name is only its position in an array, and so says nothing.
    searched
        Whether a search may leave it out.
    rebuild
        For a function of the data, such as a log: gives its values in the rows of a frame.

    Examples
    --------
    >>> Column("dose", Term.named("dose")).is_intercept, Column("const", Term()).is_intercept
    (False, True)
    """

    name: str
    term: Term
    values: Array | None = None
    suffixes: tuple[str | None, ...] = ()
    anonymous: bool = False
    searched: bool = True
    rebuild: Callable[[pd.DataFrame], Array] | None = None

    @property
    def is_intercept(self) -> bool:
        return not self.term.factors

    @property
    def is_empty(self) -> bool:
        """As is the column of a level that no fitted row has."""
        return self.values is not None and not self.values.any()

    @property
    def key(self) -> tuple[str, frozenset[str]]:
        """Equal for every spelling of the same coefficient."""
        if self.suffixes.count("") == len(self.suffixes):
            return self.term.key
        pairs = zip(self.term.factors, self.suffixes, strict=True)
        return self.term.equation.prefix, frozenset(f.key + s for f, s in pairs if s is not None)

    @cached_property
    def digest(self) -> Hashable:
        """Tells apart different values under one name; None if they are not known."""
        if self.values is None or self.is_intercept:
            return self.term.digest
        return digest(self.values, np.arange(len(self.values)) if self.anonymous else None)

    @cached_property
    def contents(self) -> bytes:
        """Kept only for the first column of its name, with which the others are compared."""
        return b"" if self.values is None else self.values.tobytes()

    def differs_from(self, other: Column) -> bool:
        """Whether it is known to stand for other values."""
        ours, theirs = self.values, other.values
        if ours is not None and ours.tobytes() == other.contents:
            return False  # usual, and much quicker than digests
        known = self.digest is not None and other.digest is not None
        return known and (ours is None) == (theirs is None) and self.digest != other.digest

    @property
    def identity(self) -> Hashable:
        """Equal where two models have the same parameter."""
        return (self.term.equation.prefix if self.anonymous else self.key), self.digest

    def within(self, part: Part) -> Column:
        """The same column in another equation."""
        return replace(self, name=part.prefix + self.name, term=replace(self.term, equation=part))


def variables_of(columns: Iterable[Column]) -> frozenset[str]:
    return frozenset().union(*(column.term.variables for column in columns))


def digest(values: Array, beside: Array | None = None) -> str:
    """A checksum of numbers that ignores their order, and differences of mere rounding.

    With ``beside``, such as the response, it also depends on which numbers go with which.
    """
    positive = np.maximum(values, 0)
    total = positive.sum() if beside is None else positive @ (2 + np.sin(beside))
    return f"{values @ values:.8g} {total:.8g}"
