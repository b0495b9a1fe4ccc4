"""Searches whose cost follows each model's own size: python benchmarks/corners.py [section ...].

Each of our times covers dredge, the printed table, importance and the full average with its
default intervals. R searches a few terms, and its time is scaled by the number of models.
"""

import math

import numpy as np
import statsmodels.formula.api as smf
from common import duration, formula, r_seconds, row, run, seconds, simulate, versus

import aicreport as ar

TERMS, TERMS_IN_R = 5, 1  # beside the factor
MANY_TERMS, MANY_IN_R = 200, 8


def search(fit, **options):
    def job():
        table = ar.dredge(fit, progress=False, **options)
        return str(table), ar.importance(table), ar.modavg_shrink(table)

    return seconds(job)


def with_sites(count, rows=10_000):
    data, generator = simulate(rows, TERMS), np.random.default_rng(count)
    site = generator.permutation(rows) % count
    effects = generator.normal(scale=0.5, size=count)
    return data.assign(site=[f"s{each}" for each in site], y=data.y + effects[site])


def levels():
    text, data = f"{formula(TERMS)} + site", with_sites(600)
    ours = search(smf.ols(text, data).fit())
    # Half of the models have the factor, however many other terms there are.
    theirs = r_seconds("dredge.lm", data, [f"{formula(TERMS_IN_R)} + site"])
    peer = f"`dredge`, scaled from {2 ** (TERMS_IN_R + 1)} models"
    job = "OLS, 64 models, a factor of 600 levels, 10,000 rows"
    versus(job, ours, peer, theirs * 2 ** (TERMS - TERMS_IN_R), 10)
    twice = search(ar.fit_models([text], with_sites(1200)))
    other, ratio = f"600 levels, {duration(ours)}", twice / ours
    row("… 1,200 levels", duration(twice), other, f"{ratio:.1f} times", "5 times", ratio < 5)


def terms():
    data, generator = simulate(1000, MANY_TERMS), np.random.default_rng(1)
    # Weak effects spread the weight over many models, which is the dearest case for intervals.
    data["y"] = 0.05 * data.x1 + generator.normal(size=len(data))
    data["binary"] = (0.1 * data.x1 + generator.logistic(size=len(data)) > 0).astype(int)
    models = 1 + MANY_TERMS + math.comb(MANY_TERMS, 2)
    for name, response, family, peer in (
        ("OLS", "y", "gaussian", "lm"),
        ("Logistic", "binary", "binomial", "logistic"),
    ):
        fit = ar.fit_models([formula(MANY_TERMS, response)], data, family=family)
        ours, job = search(fit, max_terms=2), f"{name}, 2 of {MANY_TERMS} terms, {models:,} models"
        # MuMIn's dredge takes at most 31 terms.
        theirs = r_seconds(f"pairs.{peer}", data, [formula(MANY_IN_R, response)])
        few = 1 + MANY_IN_R + math.comb(MANY_IN_R, 2)
        versus(job, ours, f"`dredge`, scaled from {few} models", theirs * models / few, 10)
        if family == "gaussian":
            row("… in all", duration(ours), "", "", "1 s", ours < 1)


if __name__ == "__main__":
    run(levels, terms)
