"""What a likelihood must offer to be maximised, and what maximising it gives."""

from __future__ import annotations

from collections.abc import Sequence
from enum import IntEnum
from typing import NamedTuple, Protocol, Self

import numpy as np

from . import Array


class Equation(NamedTuple):
    """One linear predictor."""

    design: Array  # rows by coefficients
    offset: Array | None = None


class Evaluation(NamedTuple):
    """One entry for each parameter vector of a batch."""

    loglik: Array
    score: Array
    information: Array


class Objective(Protocol):
    """A likelihood of linear predictors, with all its constants.

    Its parameters are the equations' coefficients, end to end, and then ``n_extra`` more:
    dispersions, thresholds or variances. Arrays of parameters have a row for each model.

    A subclass inherits everything from `unit` on, and overrides what helps its maximisation.
    One that has a better way than Newton steps on `evaluate` is a `newton.SelfOptimising`.
    """

    @property
    def equations(self) -> Sequence[Equation]: ...

    @property
    def n_extra(self) -> int: ...

    def with_equations(self, equations: Sequence[Equation]) -> Self:
        """The same likelihood of the same rows, with other designs and offsets."""

    def start(self) -> Array:
        """Parameters at which the likelihood is finite."""

    def evaluate(self, parameters: Array, counts: Array | None = None) -> Evaluation:
        """``counts`` says, for each model, how often each row occurs."""

    def mean(self, predictors: Sequence[Array], extra: Array) -> Array:
        """The mean response, models by rows (by categories), from each equation's predictor."""

    unit: float = 1.0  # a sizeable change in the first predictor
    separable: bool = True  # the likelihood can level off as a parameter grows without bound
    rugged: bool = False  # second peaks are to be expected, even with many rows
    # If positive, a peak whose predictors' variances add up to less is the only one.
    sure_variance: float = 0.0
    zero_equation: int = 1  # which equation is the zero part, if it is `inflated`
    quadratic: bool = False  # minus a sum of squares, so one step reaches the maximum

    @property
    def n_bounded(self) -> int:
        """How many of the last parameters are at a boundary, not separated, when infinite."""
        return self.n_extra

    @property
    def inflated(self) -> bool:
        """Whether there is a zero part, and a zero may or may not be an extra one."""
        return False

    @property
    def vanishing(self) -> Sequence[int]:
        """The equations that can fall to minus infinity in some rows, as a zero part can."""
        return [self.zero_equation] if self.inflated else []

    def centres(self) -> Array | None:
        """What to subtract from the first design, in a model whose intercept is implicit.

        Either the likelihood ignores it, or it is one row and the first extra absorbs it.
        """
        return None

    def probe(self) -> Array:
        """Parameters at which every row is informative, so that what is flat there is aliased."""
        return self.start()

    def restarts(self) -> Sequence[Array]:
        """Other starts, for a likelihood that can have several peaks."""
        return ()

    def in_single_precision(self) -> Objective | None:
        """A quicker, less precise copy, for the first steps of a large batch."""
        return None

    def loglik_and_score(
        self, parameters: Array, counts: Array | None = None
    ) -> tuple[Array, Array] | None:
        """Those parts of `evaluate`, if they are much cheaper without the information."""
        return None

    def profiled(self) -> Objective:
        """What to maximise instead. It may lack the last extras, which its `finished` adds."""
        return self

    def finished(self, solutions: Solutions, counts: Array | None) -> Solutions:
        """The solutions with what maximising leaves out: profiled extras and special outcomes."""
        return solutions


class RowObjective(Objective, Protocol):
    """An objective that is a sum over independent rows."""

    def pointwise(self, parameters: Array) -> Array:
        """The log-likelihood of one occurrence of each row: models by rows."""

    def derivatives(self, parameters: Array) -> tuple[Array, Array]:
        """At one parameter vector: each row's scores, and the observed information."""


class InfluenceObjective(Objective):
    """An objective that is not a sum over rows, but can tell how each row moves its score."""

    def influence_scores(self, parameters: Array) -> Array:
        """The score residual of one occurrence of each row: rows by coefficients."""
        raise NotImplementedError


def with_the_rest(columns: Array, n_parameters: int) -> Array:
    """Masks of coefficients as masks of all the parameters, of which the others always stay."""
    rest = np.ones((*columns.shape[:-1], n_parameters - columns.shape[-1]), bool)
    return np.concatenate([columns, rest], axis=-1)


class Outcome(IntEnum):
    """How a fit ended. Those before SEPARATION have a log-likelihood that can be ranked."""

    CONVERGED = 0
    SINGULAR = 1  # a random effect's variance is 0, or a correlation is perfect
    ROUGH = 2  # a Laplace approximation has no regular peak, so a tempered one was maximised
    BOUNDARY = 3  # a dispersion or zero part is at the edge of its range
    PARTIAL_SEPARATION = 4  # some coefficients are infinite, and the log-likelihood is the limit
    SEPARATION = 5
    NO_CONVERGENCE = 6
    TOO_FEW_ROWS = 7
    EXACT_FIT = 8
    UNBOUNDED = 9  # an N-mixture's abundance grows without limit as its detection vanishes
    NO_SPREAD = 10  # some rows have a dispersion of their own, and are fitted exactly
    DISCRETE = 11  # a Tweedie power falls to 1, where the density has spikes at whole multiples


class Solutions(NamedTuple):
    """Fitted models, one entry each, in the parameters of the model that holds every column.

    Attributes
    ----------
    loglik, k
        The maximised log-likelihood, and the number of parameters that the data identify.
    outcome
        Values of `Outcome`.
    parameters
        Exactly 0 where a model lacks a column.
    root
        The covariance is ``root @ root.T``. In this form, variances of predictions stay accurate
        however collinear the columns are. Rows are exactly 0 where a model lacks a column.
    unknown
        The parameters that are aliased or infinite.
    gain
        How far the log-likelihood rose from the start.
    """

    loglik: Array
    k: Array
    outcome: Array
    parameters: Array
    root: Array
    unknown: Array
    gain: Array

    def take(self, which: Array | slice) -> Solutions:
        return Solutions(*(part[which] for part in self))

    @property
    def ranked(self) -> Array:
        return self.outcome < Outcome.SEPARATION
