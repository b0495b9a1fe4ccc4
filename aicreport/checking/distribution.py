"""Whether the response has the model's distribution: its shape, its variance and its zeros."""

from __future__ import annotations

import math
from functools import cached_property

import numpy as np

from ..averaging.multiplicity import sidak
from ..kernels import Array
from ..kernels.density import first_column
from ..kernels.least_squares import lengths_of
from ..model.diagnostics import Diagnostic
from .remedies import Remedies
from .residuals import ResidualModel
from .tails import two_sided

SHAPE_SHARE = 0.7  # of the uniformity test's level; estimation leaves the other part little to find
MOST_SHAPIRO = 5_000  # rows for which the Shapiro–Wilk P-value is known
MOST_COEFFICIENTS = 1.2  # times the root of the rows; with more, fitting skews the residuals
USUAL_CELLS, MOST_CELLS = 20_000, 2_000_000  # simulated responses, which give three moments
FEWEST_SIMULATIONS = 2
# Of a statistic's variance. It is kept where the estimates explain nearly all the rest, since the
# terms that a linear correction leaves out then matter.
KEPT_VARIANCE = 0.02
FEW_ZEROS = 5.0  # when fewer are expected, their number is taken to be Poisson
SHOWN_SHARE, MOST_COUNTS = 0.99, 60  # of the counts, in a figure; more bars could not be read
FLAT = 1e-10  # an eigenvalue of the scores' correlations that marks a redundant parameter


def uniformity(model: ResidualModel, remedies: Remedies, normal: bool) -> Diagnostic:
    """The distance from uniformity, and the shape whatever the residuals' mean and variance.

    Unless the errors are ``normal``, many coefficients distort that shape, which is then left out.
    """
    from scipy import special, stats

    residuals = np.sort(model.studentised[1])
    size, names = len(residuals), "Kolmogorov–Smirnov test"
    gaps = special.ndtr(residuals) - np.arange(size) / size
    symbol, statistic = "𝐷", max(gaps.max(), 1 / size - gaps.min())
    large = size > MOST_SHAPIRO
    far = (
        special.kolmogorov(statistic * size**0.5) if large else 2 * special.smirnov(size, statistic)
    )
    pvalue = min(far, 1.0)
    if normal or model.leverage.sum() < MOST_COEFFICIENTS * size**0.5:
        shape = stats.normaltest(residuals) if large else stats.shapiro(residuals)
        names = f"Kolmogorov–Smirnov and {'D’Agostino–Pearson' if large else 'Shapiro–Wilk'} tests"
        pvalue, symbol, statistic = min(
            (float(sidak(far, 1 / (1 - SHAPE_SHARE))), symbol, statistic),
            (float(sidak(shape.pvalue, 1 / SHAPE_SHARE)), "𝐾²" if large else "𝑊", shape.statistic),
        )
    return Diagnostic(
        "uniformity", "Uniformity", symbol, float(statistic), float(pvalue),
        "a departure from the assumed distribution", remedies.shape, f"the {names}",
    )  # fmt: skip


def simulations_for(size: int, nsim: int | None) -> int:
    wanted = math.ceil(USUAL_CELLS / size) if nsim is None else min(nsim, MOST_CELLS // size)
    return max(wanted, FEWEST_SIMULATIONS)


class MomentTests:
    """Tests that a function of each row's response sums to what the model expects.

    The part of the sum that the estimates explain is taken out by regression on their scores
    (Neyman's C(α) test). Simulated responses give that regression and the moments of the rest.
    A parameter that is at a boundary explains nothing, so then only the mean's scores are used.
    """

    def __init__(
        self, model: ResidualModel, nsim: int, at_boundary: bool, generator: np.random.Generator
    ) -> None:
        assert model.distributions
        self.model, self.rows = model, model.distributions
        density, y, arguments, designs = self.rows[:4]
        self.designs = designs[:1] if at_boundary else designs
        first = np.broadcast_to(arguments[0], (nsim, len(y)))
        drawn = density.draw(y, [first, *arguments[1:]], generator)
        self.values = np.vstack([first_column(y), drawn])  # the observed responses come first
        tiled = [np.tile(a, nsim + 1)[None] if a.size > 1 else a[None] for a in arguments]
        jet = density.log(self._responses(self.values), tiled, 2)

        def part(*key: int) -> Array:
            values = np.broadcast_to(jet[key], (1, self.values.size))
            return np.nan_to_num(values.reshape(self.values.shape), posinf=0, neginf=0)

        self.scores = [part(index) for index in range(len(self.designs))]
        self.bend = (part(0) ** 2 + part(0, 0))[1:]

    def _responses(self, values: Array) -> Array:
        """As the density takes them, end to end."""
        y = self.rows.y
        if y.ndim == 1:
            return values.ravel()
        return np.column_stack([values.ravel(), (y.sum(1) - values).ravel()])

    @cached_property
    def _inverse_information(self) -> Array:
        pairs = list(zip(self.designs, self.scores, strict=True))
        information = np.block(
            [[(a.T * np.mean(s[1:] * t[1:], axis=0)) @ b for b, t in pairs] for a, s in pairs]
        )
        sizes = lengths_of(np.sqrt(np.diag(information))[None])
        scaling = np.outer(sizes, sizes)
        return np.linalg.pinv(information / scaling, FLAT, hermitian=True) / scaling

    def _test(self, moment: Array, step: float = 0.0) -> tuple[float, float]:
        """The sum's direction and P-value. ``step`` is the gap between the sums that can occur."""
        pairs = list(zip(self.designs, self.scores, strict=True))
        products = np.concatenate([np.mean(moment[1:] * s[1:], axis=0) @ x for x, s in pairs])
        ends = np.cumsum([design.shape[1] for design in self.designs])[:-1]
        slopes = np.split(self._inverse_information @ products, ends)
        rest = moment - sum(s * (x @ b) for (x, s), b in zip(pairs, slopes, strict=True))
        simulated, nsim = rest[1:], len(rest) - 1
        squares, whole = simulated * simulated, np.sum(moment[1:] ** 2) / nsim
        variance = squares.sum() / nsim + KEPT_VARIANCE * whole
        if not variance > 0:
            return 0.0, 1.0
        # Each fitted mean leans towards its own response, by as much as its leverage.
        uncertainty = np.nan_to_num(self.model.leverage / self.model.slope**2, posinf=0)
        excess = rest[0].sum() + uncertainty @ np.mean(simulated * self.bend, axis=0) / 2
        size = max(abs(excess) - step / 2 * variance / whole, 0.0)
        skew = np.sum(squares * simulated) / nsim / variance**1.5
        return excess, two_sided(np.sign(excess) * size / variance**0.5, skew)

    def dispersion(self, remedies: Remedies, counts: bool) -> Diagnostic:
        """Of Pearson residuals. A count with a variance below 1 has that as its weight."""
        mean, variance = self.rows.mean, self.rows.variance
        weights = np.minimum(variance, 1.0) if counts else np.ones(len(variance))
        squares = (self.values - mean) ** 2 / variance
        excess, pvalue = self._test(weights * (squares - 1))
        ratio = weights @ squares[0] / weights.sum() * len(self.model) / self.model.df
        return Diagnostic(
            "dispersion", "Dispersion", "ratio", float(ratio), pvalue, "misspecified dispersion",
            remedies.overdispersion if excess > 0 else remedies.underdispersion,
            "a score test of the squared Pearson residuals",
            finding="overdispersion" if excess > 0 else "underdispersion",
        )  # fmt: skip

    def frequencies(self) -> tuple[Array, Array] | None:
        """How often each count was seen, and is expected. The last takes in all larger ones."""
        counts = np.minimum(self.values, np.ceil(np.quantile(self.values[0], SHOWN_SHARE)))
        if counts.max() > MOST_COUNTS:
            return None
        observed, expected = (
            np.bincount(part.astype(int).ravel(), minlength=int(counts.max()) + 1) / len(part)
            for part in (counts[:1], counts[1:])
        )
        return observed, expected

    def zeros(self, remedies: Remedies) -> Diagnostic:
        from scipy.special import pdtr, pdtrc

        density, y, arguments = self.rows[:3]
        chances = density.cdf(self._responses(np.zeros(len(y))), arguments)[1] + np.zeros(len(y))
        observed, expected = np.count_nonzero(self.values[0] == 0), chances.sum()
        if expected < FEW_ZEROS:
            upper = pdtrc(observed - 1, expected) if observed else 1.0
            excess, pvalue = observed - expected, min(2 * upper, 2 * pdtr(observed, expected), 1.0)
        else:
            excess, pvalue = self._test((self.values == 0) - chances, 1.0)
        return Diagnostic(
            "zeros", "Zeros", "ratio", float(observed / expected if observed else 0.0),
            float(pvalue), "an unexpected number of zeros",
            remedies.many_zeros if excess > 0 else remedies.few_zeros,
            "a score test of their count",
            finding=f"too {'many' if excess > 0 else 'few'} zeros",
            detail=f"{observed:,} against {expected:,.{int(expected < FEW_ZEROS)}f} expected",
        )  # fmt: skip
