"""How a model's errors are correlated."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass, field
from enum import Enum

from ..families.base import Parameter


class Pattern(Enum):
    ARMA = "ARMA"
    CONTINUOUS_AR1 = "continuous-time AR(1)"
    EXPONENTIAL = "exponential spatial"
    GAUSSIAN = "Gaussian spatial"
    SPHERICAL = "spherical spatial"
    BROWNIAN = "Brownian"
    PAGEL = "Pagel’s λ"
    OU = "Ornstein–Uhlenbeck"
    OU_FIXED_ROOT = "fixed-root Ornstein–Uhlenbeck"


TEMPORAL = frozenset({Pattern.ARMA, Pattern.CONTINUOUS_AR1})
SPATIAL = frozenset({Pattern.EXPONENTIAL, Pattern.GAUSSIAN, Pattern.SPHERICAL})
RHO, RANGE, NUGGET = Parameter("autocorrelation ρ"), Parameter("range"), Parameter("nugget")
LAMBDA, ALPHA = Parameter("Pagel’s λ"), Parameter("Ornstein–Uhlenbeck α")


@dataclass(frozen=True)
class Correlation:
    """Equal records give the same rows the same family of correlation matrices.

    Attributes
    ----------
    layout
        A checksum of the times, places or tree, and of the groups.
    order
        The AR and MA orders.
    ultrametric
        Whether every tip of a tree is as far from its root.
    columns, group, n_groups
        The columns that give each row's time, place or species; and those of any groups.
    step, unit
        A lag is this many units of time. Only dates and durations have a named unit.
    """

    pattern: Pattern
    layout: Hashable
    order: tuple[int, int] = (0, 0)
    nugget: bool = False
    ultrametric: bool = True
    columns: tuple[str, ...] = field(default=(), compare=False)
    group: tuple[str, ...] = field(default=(), compare=False)
    n_groups: int = field(default=1, compare=False)
    step: int = field(default=1, compare=False)
    unit: str = field(default="", compare=False)

    @property
    def name(self) -> str:
        """The words before "correlation"."""
        if self.pattern is not Pattern.ARMA:
            return self.pattern.value
        p, q = self.order
        return f"ARMA({p}, {q})" if p and q else f"AR({p})" if p else f"MA({q})"

    def __str__(self) -> str:
        by = f" by {' and '.join(self.columns)}" * bool(self.columns)
        within = f" within {':'.join(self.group)}" * bool(self.group)
        lag = f", with a lag of {self.lag}" * bool(self.lag)
        return f"{self.name} correlation{by}{within}{lag}"

    @property
    def lag(self) -> str:
        """Empty where it is plainly one row, or one unit of the times."""
        if self.step == 1:
            return f"one {self.unit}" * bool(self.unit)
        return f"{self.step} {self.unit or 'unit'}s"

    @property
    def phylogenetic(self) -> bool:
        return self.pattern not in TEMPORAL | SPATIAL

    @property
    def parameters(self) -> list[Parameter]:
        if self.pattern is Pattern.CONTINUOUS_AR1 or self.order == (1, 0):
            return [RHO]
        if self.pattern is Pattern.ARMA:
            sides = zip(("AR coefficient φ", "MA coefficient θ"), self.order, strict=True)
            return [Parameter(f"{name}{lag + 1}") for name, size in sides for lag in range(size)]
        if self.pattern in SPATIAL:
            return [RANGE, NUGGET][: 1 + self.nugget]
        return {Pattern.BROWNIAN: [], Pattern.PAGEL: [LAMBDA]}.get(self.pattern, [ALPHA])

    def holds(self, other: Correlation | None) -> bool:
        """Whether some values of its parameters give the other, which is None if independent."""
        if other is None:
            return self.ultrametric if self.pattern is Pattern.PAGEL else bool(self.parameters)
        if other.layout != self.layout:
            return False
        if other.pattern is not self.pattern:
            wider = self.pattern in (Pattern.PAGEL, Pattern.OU_FIXED_ROOT)
            return wider and other.pattern is Pattern.BROWNIAN
        (p, q), (inner_p, inner_q) = self.order, other.order
        return p >= inner_p and q >= inner_q and self.nugget >= other.nugget

    def edges(self, other: Correlation | None) -> int:
        """How many of its parameters are then at the edge of their range."""
        if self.pattern is Pattern.ARMA:
            return 0
        return len(self.parameters) - (len(other.parameters) if other else 0)
