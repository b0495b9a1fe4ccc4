"""How a table's models were found and scored, for its notes and its methods text."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum
from typing import NamedTuple

from ..kernels.objective import Outcome
from ..model.spec import Differencing
from ..model.terms import Term


class SubsetPlan(NamedTuple):
    """The candidates of `dredge`. A limit that excludes nothing is None."""

    formula: str
    terms: Sequence[Term]
    fixed: Sequence[Term]
    has_margins: bool
    min_terms: int | None
    max_terms: int | None
    max_correlation: float | None
    ruled: bool  # by a function of the user's
    needs: Sequence[tuple[Term, Sequence[Term]]] = ()  # the user's, beyond marginality
    exempted: bool = False  # whether a term and one that it is built on broke max_correlation


class OrderPlan(NamedTuple):
    """The candidates of `dredge_arima`."""

    orders: Mapping[str, Sequence[int]]  # by letter: p, q, P and Q
    differencing: Differencing
    constants: Sequence[bool]  # whether models with, and without, a mean or drift were tried
    regressors: bool


class LagPlan(NamedTuple):
    """The candidates of `dredge_var`."""

    lags: Sequence[int]
    series: Sequence[str]


class GroupingPlan(NamedTuple):
    """The candidates of `mult_comp`."""

    factor: Term


Plan = SubsetPlan | OrderPlan | LagPlan | GroupingPlan


@dataclass(frozen=True)
class Search:
    plan: Plan
    candidates: int | None = None  # None if they were too many to count
    failures: Mapping[Outcome, int] = field(default_factory=dict)  # not ranked, by cause
    kept: int | None = None  # where only the best were kept
    pruned: bool = False

    @property
    def failed(self) -> int:
        return sum(self.failures.values())


FAILURE_CAUSES = {
    Outcome.SEPARATION: "separation",
    Outcome.NO_CONVERGENCE: "no convergence",
    Outcome.TOO_FEW_ROWS: "too few rows",
    Outcome.EXACT_FIT: "an exact fit",
    Outcome.UNBOUNDED: "an infinite abundance",
    Outcome.NO_SPREAD: "a dispersion of zero",
    Outcome.DISCRETE: "a Tweedie power of 1",
}


class Resampled(NamedTuple):
    nsim: int
    seed: int
    failed: int


class Doubt(NamedTuple):
    """Models, by position, for which a diagnostic of WAIC or PSIS-LOO is above its limit."""

    models: Sequence[int]
    limit: float


class Scoring(NamedTuple):
    """What a criterion that is estimated from each model had to choose or found doubtful."""

    resampled: Resampled | None = None  # EIC
    quasi_scale: float = 1.0  # QIC: that of the largest model
    bayesian: bool = False
    at_mean: bool = False  # DIC: pD, from the deviance at the posterior mean, rather than pV
    doubt: Doubt | None = None


class Weighting(Enum):
    CRITERION = "criterion"
    JACKKNIFE = "jackknife"
    STACKING = "stacking"


class Cut(Enum):
    """Ways of keeping part of a table."""

    HEAD = "head"
    NAMES = "names"
    DELTA = "delta"
    NESTING = "nesting"
    CUM_WEIGHT = "cum_weight"
    RAW = "raw"  # this and the next two are the methods of confset
    RATIO = "ratio"
    ORDINAL = "ordinal"


class Rule(NamedTuple):
    """Why a table has only some of the ranked models."""

    kind: Cut
    value: float
    kept: int
    out_of: int
    renormalised: bool
