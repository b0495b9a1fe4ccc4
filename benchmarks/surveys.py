"""Occupancy and N-mixture models against unmarked, and their growth with the number of visits.

python benchmarks/surveys.py [occupancy] [abundance] [growth]
"""

import itertools
import json
import subprocess
import tempfile
from pathlib import Path

import common
import numpy as np
import pandas as pd
from scipy.special import expit

import aicreport as ar

VISITS, SAMPLES = 4, 1000
OF_VISITS, OF_SITES = ["w1", "w2", "w3"], ["x1", "x2", "x3"]
SAME_LOGLIK = 0.01


def simulate(sites, counts):
    generator = np.random.default_rng(common.SEED)
    x, w = generator.normal(size=(sites, 3)), generator.normal(size=(sites * VISITS, 3))
    eta, site = 0.3 + x @ [0.7, 0, -0.4], np.repeat(np.arange(sites), VISITS)
    states = generator.poisson(np.exp(eta)) if counts else generator.binomial(1, expit(eta))
    y = generator.binomial(states[site], expit(-0.3 + w @ [0.5, 0, -0.3]))
    return pd.DataFrame(np.c_[w, x[site]], columns=OF_VISITS + OF_SITES).assign(site=site, y=y)


def sides(terms):
    subsets = (s for size in range(len(terms) + 1) for s in itertools.combinations(terms, size))
    return [" + ".join(subset) or "1" for subset in subsets]


FORMULAS = [f"~ {first} ~ {second}" for first in sides(OF_VISITS) for second in sides(OF_SITES)]


def fit(formulas, data, counts):
    return (ar.fit_n_mixture if counts else ar.fit_occupancy)(formulas, data, y="y", site="site")


def search(data, counts):
    """From the data to the ranking."""
    return ar.dredge(fit(FORMULAS[-1], data, counts), progress=False)


def in_r(data, counts, formulas, nsim):
    job = {"counts": counts, "visits": VISITS, "formulas": formulas, "nsim": nsim}
    with tempfile.TemporaryDirectory() as folder:
        data.to_csv(Path(folder, "data.csv"), index=False)
        Path(folder, "job.json").write_text(json.dumps(job | {"global": FORMULAS[-1]}))
        command = ["Rscript", Path(__file__).with_suffix(".R"), folder]
        return json.loads(subprocess.run(command, check=True, capture_output=True).stdout)


def compare(counts, peer, formulas, nsim):
    data = simulate(250, counts)
    theirs, fits = in_r(data, counts, formulas, nsim), fit(formulas, data, counts)
    assert np.allclose([each.llf for each in fits.values()], theirs["loglik"], 0, SAME_LOGLIK)
    common.versus(
        "Search of 64 models, 250 sites",
        common.seconds(lambda: search(data, counts)),
        f"a loop of {peer}" + f" (scaled from {len(formulas)})" * (formulas != FORMULAS),
        theirs["search"][0] * len(FORMULAS) / len(formulas),
        30,
    )
    largest = fit(FORMULAS[-1], data, counts)
    common.versus(
        f"Bootstrap test, {SAMPLES:,} samples",
        common.seconds(lambda: ar.c_hat(largest, nsim=SAMPLES, seed=1)),
        f"parboot (scaled from {nsim})",
        theirs["bootstrap"][0] * SAMPLES / nsim,
        50,
    )


def occupancy():
    compare(False, "occu", FORMULAS, 100)


def abundance():
    compare(True, "pcount", FORMULAS[::9], 10)


def growth():
    for name, counts in (("Occupancy", False), ("N-mixture", True)):
        sets = (simulate(visits // VISITS, counts) for visits in (10_000, 100_000))
        times = [common.seconds(lambda data=data, c=counts: search(data, c)) for data in sets]
        common.growth(f"{name}, 64 models of 100,000 visits", *times)


if __name__ == "__main__":
    common.run(occupancy, abundance, growth)
