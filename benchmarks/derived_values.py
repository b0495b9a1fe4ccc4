"""How often the 95% intervals of `modavg_function` cover the true value."""

import warnings

import numpy as np
from scipy import stats

import aicreport as ar

MAXIMA = stats.genextreme(-0.1, 30, 8)
LIVES, END_OF_TEST = stats.weibull_min(1.8, scale=1000), 800
TIMES, DOSES = np.linspace(0, 20, 12), np.geomspace(0.1, 100, 16)
DECAYS = {
    "to zero": lambda x, a, k: a * np.exp(-k * x),
    "to a baseline": lambda x, a, k, c: c + a * np.exp(-k * x),
}
RESPONSES = {
    "hyperbola": lambda x, top, half: top * x / (half + x),
    "Hill": lambda x, top, half, slope: top / (1 + (half / x) ** slope),
}


def decay(random):
    return ar.fit_curves(DECAYS, TIMES, random.normal(100 * np.exp(-0.2 * TIMES), 4))


def assay(random):
    return ar.fit_curves(RESPONSES, DOSES, random.normal(RESPONSES["Hill"](DOSES, 100, 5, 1.2), 5))


def life_test(random):
    lives = LIVES.rvs(50, random)
    sample = stats.CensoredData.right_censored(np.minimum(lives, END_OF_TEST), lives > END_OF_TEST)
    return ar.fit_distributions(sample, ["weibull_min", "lognorm"], floc=0)


def floods(random):
    return ar.fit_distributions(MAXIMA.rvs(50, random), ["genextreme", "gumbel_r"])


def coverage(name, fit, function, truth, sets):
    tables = [ar.aictab(fit(np.random.default_rng(seed))) for seed in range(sets)]
    for scale in ("identity", "log"):
        rows = [ar.modavg_function(t, function, scale=scale).to_frame().iloc[0] for t in tables]
        high, low = np.mean([(row["lower"] > truth, row["upper"] < truth) for row in rows], axis=0)
        print(f"| {name} | {scale} | {sets} | {1 - high - low:.1%} | {high:.1%} | {low:.1%} |")


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    print("| Value | Scale | Sets | Covered | Too high | Too low |\n|---|---|--:|--:|--:|--:|")
    coverage("Half-life", decay, lambda model: np.log(2) / model["k"], np.log(2) / 0.2, 400)
    coverage("EC50", assay, lambda model: model["half"], 5, 400)
    coverage("B10 life", life_test, lambda model: model.ppf(0.1), LIVES.ppf(0.1), 1000)
    coverage("100-year level", floods, lambda model: model.isf(0.01), MAXIMA.isf(0.01), 200)
