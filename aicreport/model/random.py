"""What a mixed model says about its random effects."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from typing import NamedTuple, Protocol

from ..families.base import Parameter
from ..kernels import Array
from ..render.words import capital
from .labels import Labels
from .terms import Column


class RandomBlock(NamedTuple):
    """One ``(effects | group)`` term."""

    grouping: tuple[str, ...]  # the columns whose combinations are the groups
    n_groups: int
    effects: Sequence[Column]
    correlated: bool  # whether any correlation between its effects is estimated

    @property
    def group(self) -> str:
        return ":".join(self.grouping)


SD, CORRELATION = Parameter("SD"), Parameter("correlation")


class Component(NamedTuple):
    """An estimate of spread. An SD has one effect, a correlation two, and the others no block."""

    quantity: Parameter
    value: float  # NaN for a correlation with an effect whose SD is zero
    block: RandomBlock | None = None
    effects: tuple[Column, ...] = ()

    @property
    def name(self) -> str:
        what = self.quantity.name
        what = what[0].upper() + what[1:] if what[0].isascii() else what
        if self.block is None:
            return what
        return f"{what} ({', '.join(effect.name for effect in self.effects)} | {self.block.group})"

    def label(self, labels: Labels) -> str:
        quantity = self.quantity.name
        if self.block is None:
            return capital(quantity) if len(quantity) > 1 else f"Dispersion {quantity}"
        effects = ["intercept" if c.is_intercept else labels.column(c) for c in self.effects]
        return f"{capital(quantity)} of {' and '.join(effects)} ({labels.group(self.block.group)})"


WIDEST = 20.0  # a margin beyond this, on a log scale, is that of an estimate at its edge


class Interval(NamedTuple):
    """Its limits are NaN where the estimate is at the edge of its range."""

    component: Component
    lower: float
    upper: float


class RandomEffects(Protocol):
    @property
    def blocks(self) -> Sequence[RandomBlock]: ...

    @property
    def laplace(self) -> bool:
        """Whether the likelihood is the Laplace approximation, and not exact."""

    def components(self, parameters: Array) -> Sequence[Component]:
        """At one vector of parameters, laid out as in `Estimates`, of the model or a submodel."""


class Covariation(NamedTuple):
    """Stands for a variance parameter in `Structure.others`. Both parts are checksums."""

    grouping: Hashable
    effects: frozenset[Hashable]  # one for a variance, and two for a covariance
