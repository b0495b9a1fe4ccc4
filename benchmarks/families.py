"""Time the families beyond GLMs beside MuMIn, glmmTMB, ordinal and survival.

    python benchmarks/families.py [search] [single] [growth] [levels]

The first three are the default. lme4 needs some minutes for "levels". Times are CPU seconds.
Except with survreg, R searches 2 terms beside 2 fixed ones, which makes 4 models of the average
size, and its time is multiplied by 16.
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

import common
import numpy as np
import pandas as pd
from mixed_speed import TERMS, seconds
from scipy.special import expit

import aicreport as ar

GROUPS = " + (1 | g)"
SURVIVAL = "Surv(time, event)"


def case(response, family, random="", **options):
    return {"formula": f"{response} ~ {' + '.join(TERMS)}{random}", "family": family, **options}


# Each with its target against MuMIn. The dispersion's term stays in every model, on both sides.
SEARCHES = {
    "Gaussian mixed, dispersion formula": (case("y", "gaussian", GROUPS, dispersion="~ z"), 100),
    "Negative binomial mixed, dispersion formula": (
        case("spread", "negative_binomial", GROUPS, dispersion="~ z"),
        100,
    ),
    "Ordinal mixed": (case("grade", "ordinal", GROUPS), 50),
    "Tweedie": (case("amount", "tweedie"), 50),
    "Tweedie mixed": (case("amount", "tweedie", GROUPS), 50),
    "Weibull": (case(SURVIVAL, "weibull"), 20),
    "Log-normal": (case(SURVIVAL, "lognormal"), 20),
}
FITS = {name: each for name, (each, _) in SEARCHES.items()} | {
    "Gaussian, dispersion formula": case("y", "gaussian", dispersion="~ z"),
    "Beta-binomial": case("cbind(hits, misses)", "beta_binomial"),
    "Truncated Poisson": case("positive", "truncated_poisson"),
    "Negative binomial hurdle": case("spread", "truncated_negative_binomial", zi="~ z"),
    "Exponential": case(SURVIVAL, "exponential"),
    "Log-logistic": case(SURVIVAL, "loglogistic"),
}


def simulate(rows):
    rng, data = np.random.default_rng(common.SEED), common.simulate(rows, 6)[TERMS]
    g, z = np.arange(rows) % (rows // 20), rng.normal(size=rows)
    eta = (0.3 * data.x1 + 0.15 * data.x4 + 0.6 * rng.normal(size=rows // 20)[g]).to_numpy()
    mean, spread = np.exp(0.5 + eta), np.exp(0.3 * z)
    life, lost = mean * rng.weibull(1.5, rows), rng.exponential(5, rows)
    hits = rng.binomial(10, rng.beta(8 * expit(eta), 8 * expit(-eta)))
    return data.assign(
        g=[f"g{code}" for code in g],
        z=z,
        y=eta + spread * rng.normal(size=rows),
        spread=rng.poisson(rng.gamma(2 * spread, mean / (2 * spread))),
        positive=1 + rng.poisson(mean),
        grade=np.digitize(eta + rng.logistic(size=rows), [-1.5, -0.5, 0.5, 1.5]),
        amount=rng.gamma(2 * rng.poisson(mean**0.6), mean**0.4 / 2),
        time=np.minimum(life, lost),
        event=1 * (life < lost),
        hits=hits,
        misses=10 - hits,
    )


def fit(case, data):
    options = {key: value for key, value in case.items() if key != "formula"}
    return ar.fit_models({"m": case["formula"]}, data, **options)["m"]


def r_seconds(job, cases, data):
    """The package that fits each case, and its time."""
    with tempfile.TemporaryDirectory() as folder:
        data.to_csv(Path(folder, "data.csv"), index=False)
        Path(folder, "cases.json").write_text(json.dumps(list(cases)))
        script = Path(__file__).with_name("families.R")
        subprocess.run(["Rscript", script, job, folder], check=True, stderr=subprocess.DEVNULL)
        return json.loads(Path(folder, "times.json").read_text())


def search_of_the_mean(model):
    fixed = ["dispersion_z"] if "dispersion_z" in model.params else None
    table = ar.dredge(model, fixed=fixed)
    assert len(table) == 2 ** len(TERMS)
    return ar.importance(table), ar.modavg_shrink(table)


def search():
    common.section("Families: dredge, importance and averaging of 6 terms; 1,000 rows, 50 groups")
    data = simulate(1000)
    in_r = r_seconds("search", [each for each, _ in SEARCHES.values()], data)
    for (name, (each, target)), (package, theirs) in zip(SEARCHES.items(), in_r, strict=True):
        ours = seconds(search_of_the_mean, lambda each=each: [fit(each, data)])
        scaled = "" if package == "survreg" else " (scaled from 4 models)"
        common.versus(name, ours, f"MuMIn with {package}{scaled}", theirs, target)


def against_r(cases, data):
    in_r = r_seconds("single", cases.values(), data)
    for (name, each), (package, theirs) in zip(cases.items(), in_r, strict=True):
        common.versus(name, seconds(fit, lambda each=each: (each, data)), package, theirs, 2)


def single():
    common.section("Families: one fit of 6 terms; 1,000 rows")
    against_r(FITS, simulate(1000))


def growth():
    common.section("Families: one fit of 100,000 rows against 10,000")
    small, big = simulate(10_000), simulate(100_000)
    for name in ("Gaussian mixed, dispersion formula", "Ordinal mixed", "Tweedie", "Weibull"):
        times = [seconds(fit, lambda given=(FITS[name], data): given) for data in (small, big)]
        common.growth(name, *times)


def with_levels(levels, groups=100, repeats=2):
    rng = np.random.default_rng(common.SEED)
    g, f = np.divmod(np.arange(groups * levels * repeats) // repeats, levels)
    effects = rng.normal(size=(groups, 1)) + 0.7 * rng.normal(size=(groups, levels))
    y = 0.1 * f + effects[g, f] + rng.normal(size=len(g))
    return pd.DataFrame({"y": y, "f": [f"f{code}" for code in f], "g": [f"g{code}" for code in g]})


def levels():
    common.section("A random effect for each level of a factor; 100 groups")
    for count in (10, 20):
        each = {"formula": "y ~ f + (f | g)", "family": "gaussian"}
        against_r({f"(f | g), {count} levels": each}, with_levels(count))


if __name__ == "__main__":
    for part in sys.argv[1:] or ["search", "single", "growth"]:
        {each.__name__: each for each in (search, single, growth, levels)}[part]()
    sys.exit(f"Missed: {', '.join(common.missed)}" if common.missed else 0)
