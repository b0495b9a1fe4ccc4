"""How often 95% intervals hold the truth, and what the default ones cost.

python benchmarks/intervals.py [coverage] [variances] [cost]

RUNS=2000 gives the manual's figures; the default is quicker and rougher. Each seeded data set has
a treatment and three numbers correlated 0.5, with tapering effects. All 16 subsets are ranked by
AICc and averaged. In mixed models, the treatment is given to whole groups of eight rows.
"""

import os
import sys
import time
import warnings
from collections import defaultdict

import numpy as np
import pandas as pd
from common import SEED, duration, missed, names, row, section, simulate

import aicreport as ar

RUNS = int(os.environ.get("RUNS", "100"))
LEAST = 0.92 - 2.5 * (0.92 * 0.08 / RUNS) ** 0.5  # the target, less the error of the simulation
TRUTH = pd.Series({"t": 0.6, "x1": 0.8, "x2": 0.3, "x3": 0.0})
NEW = pd.DataFrame({"t": [1, 0], "x1": 0.5, "x2": -0.5, "x3": 0.5})
GROUP_SIZE, GROUP_SD, SLOPE_SD, RHO = 8, 0.7, 0.4, 0.5
FAMILIES = {  # the scale of the effects, the inverse link, and a draw about a mean
    "gaussian": (1, lambda eta: eta, lambda rng, mean: rng.normal(mean)),
    "binomial": (1, lambda eta: 1 / (1 + np.exp(-eta)), lambda rng, mean: rng.binomial(1, mean)),
    "poisson": (0.5, lambda eta: np.exp(1 + eta), lambda rng, mean: rng.poisson(mean)),
    "gamma": (0.5, np.exp, lambda rng, mean: rng.gamma(3, mean / 3)),
    "negative_binomial": (
        0.5,
        lambda eta: np.exp(1.5 + eta),
        lambda rng, mean: rng.negative_binomial(2, 2 / (2 + mean)),
    ),
}


def draw(rng, family, rows, groups=0, slopes=False, serial=False):
    scale, inverse, noisy = FAMILIES[family]
    x = (rng.normal(size=(rows, 3)) + rng.normal(size=(rows, 1))) / np.sqrt(2)
    group = np.arange(rows) // GROUP_SIZE if groups else np.arange(rows)
    data = pd.DataFrame(x, columns=TRUTH.index[1:]).assign(g=group, t=group % 2)
    if serial:
        data["t"] = 2 * np.arange(rows) // rows
    eta = data[TRUTH.index] @ TRUTH
    if groups:
        eta += rng.normal(0, GROUP_SD, groups)[group]
        eta += slopes * rng.normal(0, SLOPE_SD, groups)[group] * data.x1
    if serial:
        lags = np.abs(np.subtract.outer(group, group))
        return data.assign(y=eta + np.linalg.cholesky(RHO**lags) @ rng.normal(size=rows))
    return data.assign(y=noisy(rng, inverse(scale * eta)))


def fitted(data, family, random="", **options):
    link = {"link": "log"} if family == "gamma" else {}
    formula = f"y ~ t + x1 + x2 + x3{random}"
    return ar.fit_models({"m": formula}, data, family=family, **link, **options)["m"]


def holds(result, truth):
    lower, upper = result.to_frame()[["lower", "upper"]].to_numpy().T
    return (lower <= truth) & (truth <= upper)


def coverage_of(name, family, rows, groups=0, serial=False):
    rng, hits = np.random.default_rng(SEED), defaultdict(list)
    scale, inverse, _ = FAMILIES[family]
    slopes, means = scale * TRUTH, inverse(scale * NEW @ TRUTH).to_numpy()
    options = {"correlation": ar.cor_ar1()} if serial else {}
    for _ in range(RUNS):
        data = draw(rng, family, rows, groups, serial=serial)
        try:
            fit = fitted(data, family, " + (1 | g)" * bool(groups), **options)
            table = ar.dredge(fit, progress=False)
            for interval in ("mata", "wald"):
                given = {"interval": interval}
                hits[interval].append([
                    *holds(ar.modavg(fit, list(TRUTH.index), **given), slopes),
                    *holds(ar.modavg(table, list(TRUTH.index), **given), slopes),
                    *holds(ar.modavg_shrink(table, list(TRUTH.index), **given), slopes),
                    *holds(ar.modavg_effect(table, NEW, **given), means[0] - means[1]),
                    *holds(ar.modavg_pred(table, NEW[:1], **given), means[0]),
                ])  # fmt: skip
        except ar.AicReportError:  # separation
            continue
    for interval, label in (("mata", "default"), ("wald", "`wald`")):
        rates = np.mean(hits[interval], axis=0)
        cells = [
            " / ".join(f"{100 * r:.0f}" for r in part) for part in np.split(rates, [4, 8, 12, 13])
        ]
        short = interval == "mata" and rates.min() < LEAST
        missed.extend([name] * bool(short))
        print(
            f"| {name} | {label}{', **missed**' * bool(short)} | {' | '.join(cells)} |", flush=True
        )


def coverage():
    print(f"\nEffects {' / '.join(f'{value:g}' for value in TRUTH)}; the first is the treatment.\n")
    print("| Model | Interval | One model | Conditional | Full | Contrast | Prediction |")
    print("|---|---|--:|--:|--:|--:|--:|")
    coverage_of("Linear, 10 rows", "gaussian", 10)
    coverage_of("Linear, 30 rows", "gaussian", 30)
    coverage_of("Logistic, 30 rows", "binomial", 30)
    coverage_of("Poisson, 30 rows", "poisson", 30)
    coverage_of("Gamma, 30 rows", "gamma", 30)
    coverage_of("Negative binomial, 30 rows", "negative_binomial", 30)
    coverage_of("AR(1), 40 rows", "gaussian", 40, serial=True)
    coverage_of("Linear mixed, 6 groups", "gaussian", 6 * GROUP_SIZE, 6)
    coverage_of("Poisson mixed, 6 groups", "poisson", 6 * GROUP_SIZE, 6)


def variances():
    print("\n| Model | Parameters | Default | `wald`, of which a missing one does not cover |")
    print("|---|---|--:|--:|")
    for family, groups, slopes in (
        ("gaussian", 6, False),
        ("gaussian", 10, True),
        ("poisson", 6, False),
        ("binomial", 10, False),
    ):
        rng, hits, scale = np.random.default_rng(SEED), defaultdict(list), FAMILIES[family][0]
        truth = {"SD": scale * GROUP_SD} | (
            {"slope SD": SLOPE_SD, "correlation": 0} if slopes else {}
        )
        truth |= {"residual SD": 1} if family == "gaussian" else {}
        for _ in range(RUNS):
            data = draw(rng, family, groups * GROUP_SIZE, groups, slopes)
            fit = fitted(data, family, " + (x1 | g)" if slopes else " + (1 | g)")
            for interval in ("mata", "wald") * fit.converged:
                limits = fit.variance_components(interval=interval)
                values = list(truth.values())
                hits[interval].append((limits["lower"] <= values) & (limits["upper"] >= values))
        default, wald = (np.mean(hits[interval], axis=0) for interval in ("mata", "wald"))
        missed.extend([family] * bool(default.min() < LEAST))
        cells = [" / ".join(f"{100 * rate:.0f}" for rate in rates) for rates in (default, wald)]
        print(
            f"| {family}, {groups} groups | {' / '.join(truth)} | {' | '.join(cells)} |", flush=True
        )


def cost():
    section("A search with its full average: the default intervals against `wald`")
    for job, response, rows, terms, random, options in (
        ("Linear", "y", 200, 6, "", {}),
        ("Linear", "y", 1000, 10, "", {}),
        ("Linear", "y", 1000, 13, "", {}),
        ("Linear", "y", 1000, 18, "", {}),
        ("Linear, no effects", "noise", 1000, 10, "", {}),
        ("Linear, no effects", "noise", 1000, 13, "", {}),
        ("Linear, no effects", "noise", 1000, 18, "", {}),
        ("Logistic", "binary", 1000, 10, "", {"family": "binomial"}),
        ("AR(1)", "y", 1000, 6, "", {"correlation": ar.cor_ar1()}),
        ("Linear mixed", "y", 1000, 8, " + (1 | group)", {}),
        ("Random slopes", "y", 1000, 6, " + (x1 | group)", {}),
        ("Poisson mixed", "count", 500, 6, " + (1 | group)", {"family": "poisson"}),
    ):
        formula, times = f"{response} ~ {' + '.join(names(terms))}{random}", defaultdict(list)
        data = simulate(rows, terms).assign(noise=np.random.default_rng(0).normal(size=rows))
        for interval in ("wald", "mata") * 4:
            fit, start = ar.fit_models([formula], data, **options), time.process_time()
            table = ar.dredge(fit, progress=False)
            str(table), ar.importance(table), ar.modavg_shrink(table, interval=interval)
            times[interval].append(time.process_time() - start)
        default, wald, most = min(times["mata"]), min(times["wald"]), 2 if random else 1.5
        row(
            f"{job}, {2**terms:,} models", duration(default), f"`wald`, {duration(wald)}",
            f"{default / wald:.2f} times", f"at most {most}", default <= most * wald,
        )  # fmt: skip


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    for chosen in sys.argv[1:] or ("coverage", "variances", "cost"):
        {"coverage": coverage, "variances": variances, "cost": cost}[chosen]()
    sys.exit(bool(missed))
