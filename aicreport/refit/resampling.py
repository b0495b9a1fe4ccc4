"""Bootstrap resamples, shared by `boot_wt` and EIC."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from ..errors import UnsupportedModelError, whole
from ..kernels import Array
from ..model.fit import Fit, lacks
from ..model.protocols import Refitter
from ..model.response import Extra, is_whole

MOST_RESAMPLES = 1_000_000
RESAMPLE_CELLS = 2_000_000  # of row counts held at once


def resampler(fit: Fit) -> Refitter:
    """The refitter of a model whose rows or groups can be resampled."""
    if fit.spec.serial:
        raise lacks("independent rows, as it is a time series model", "Use AICc or BIC weights.")
    if fit.refitter is None or fit.response is None:
        raise lacks("refit to new rows", "Pass fitted, unpenalised regression results.")
    if fit.random and not fit.spec.correlation and not fit.refitter.resamplable:
        raise lacks(
            "independent groups to resample, as its random effects are crossed",
            "Use AICc or BIC weights.",
        )
    if not fit.refitter.resamplable:
        raise lacks("independent rows or groups to resample", "Use AICc or BIC weights.")
    return fit.refitter


def sizes_of(fit: Fit, counts: Array) -> Array:
    """The sample size of each resample."""
    assert fit.response
    if not fit.spec.counts_events:
        return counts.sum(1)
    return counts @ (fit.response.extras.get(Extra.CENSORING, fit.response.values) > 0)


def resamples(
    counts: Array, clusters: Array | None, nsim: int, seed: int, batch: int
) -> Iterator[Array]:
    """Batches of resamples, each row of which says how often each row of the data was drawn.

    One generator draws them all in turn, so they depend on neither batch size nor processes.
    """
    nsim, generator = whole("nsim", nsim, 1, MOST_RESAMPLES), np.random.default_rng(seed)
    if not is_whole(counts):
        raise UnsupportedModelError("Frequency weights must be whole numbers to be resampled.")
    units = len(counts) if clusters is None else clusters.max() + 1
    total, batch = round(counts.sum()), max(min(batch, RESAMPLE_CELLS // len(counts)), 1)
    for done in range(0, nsim, batch):
        size = min(batch, nsim - done)
        if clusters is None and np.any(counts != 1):
            yield generator.multinomial(total, counts / total, size).astype(float)
            continue
        picks = (generator.integers(units, size=units) for _ in range(size))
        drawn = np.array([np.bincount(each, minlength=units) for each in picks], dtype=float)
        yield drawn if clusters is None else drawn[:, clusters] * counts


def seed_of(seed: int | None) -> int:
    """The user's seed, or a new one that the result records so that it can be repeated."""
    if seed is None:
        return int(np.random.default_rng().integers(1_000_000))
    return whole("seed", seed, 0)
