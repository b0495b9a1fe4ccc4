"""Marginal means and their contrasts, against emmeans. Neither time includes the fit."""

import subprocess
import tempfile
from pathlib import Path

import numpy as np
from common import SEED, cold_seconds, growth, run, seconds, simulate, versus

import aicreport as ar

TERMS = "level * sex + site + x1 + x2"
# Our formula and family, R's call, the factor and the groups.
MODELS = {
    "Linear, 5 levels": (f"y ~ {TERMS}", "gaussian", "lm({}, d)", "level", None),
    "Linear, 12 levels": (f"y ~ {TERMS}", "gaussian", "lm({}, d)", "site", None),
    "Logistic, 5 levels by 2": (
        f"binary ~ {TERMS}", "binomial", "glm({}, binomial, d)", "level", "sex",
    ),
    "Linear mixed, 5 levels": (
        f"y ~ {TERMS} + (1 | group)", "gaussian", "lmer({}, d)", "level", None,
    ),
    "Poisson mixed, 5 levels": (
        f"count ~ {TERMS} + (1 | group)", "poisson", "glmmTMB({}, d, poisson)", "level", None,
    ),
}  # fmt: skip


def experiment(rows):
    """Unbalanced, with a variance between the groups."""
    data, generator = simulate(rows, 2), np.random.default_rng(SEED)
    return data.assign(
        y=data["y"] + generator.normal(size=rows // 10)[data["group"]],
        sex=generator.choice(["female", "male"], rows, p=[0.6, 0.4]),
        site=generator.choice([f"site{number}" for number in range(12)], rows),
    )


def both(models, factor="level", by=None):
    means, pairs = ar.marginal_means(models, factor, by=by), ar.contrasts(models, factor, by=by)
    return means.to_frame(), pairs.to_frame()


def emmeans_seconds(data, call, specification):
    with tempfile.TemporaryDirectory() as folder:
        data.to_csv(path := Path(folder, "data.csv"), index=False)
        command = ["Rscript", Path(__file__).with_suffix(".R"), path, call, specification]
        return float(subprocess.run(command, check=True, capture_output=True).stdout.split()[-1])


def means():
    data = experiment(1000)
    for job, (formula, family, call, factor, by) in MODELS.items():
        ours = cold_seconds(
            lambda fits, factor=factor, by=by: both(fits, factor, by),
            lambda formula=formula, family=family: ar.fit_models([formula], data, family=family),
        )
        specification = f"~ {factor} | {by}" if by else f"~ {factor}"
        theirs = emmeans_seconds(data, call.format(formula), specification)
        versus(f"{job}, 1,000 rows", ours, "emmeans", theirs, 5)


def scaling():
    small, large = (ar.fit_models([f"y ~ {TERMS}"], experiment(n)) for n in (10_000, 100_000))
    growth("Linear, 100,000 rows", seconds(lambda: both(small)), seconds(lambda: both(large)))


if __name__ == "__main__":
    run(means, scaling)
