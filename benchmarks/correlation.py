"""Searches of 64 models with correlated errors, beside R; and how large a model can be.

Our time includes fitting the global model, the table, importance and averaging.
"""

import json
import subprocess
import tempfile
from pathlib import Path

import numpy as np
from common import (
    SEED,
    candidates,
    duration,
    formula,
    growth,
    memory,
    row,
    run,
    seconds,
    simulate,
    versus,
    whole_search,
)

import aicreport as ar

TERMS, TIMED_IN_R = 6, 8
MIXED = " + (1|group)"


def series(rows, length=20):
    data, generator = simulate(rows, TERMS), np.random.default_rng(SEED + 1)
    errors = generator.normal(size=(rows // length, length))
    for step in range(1, length):
        errors[:, step] = 0.7 * errors[:, step - 1] + 0.7 * errors[:, step]
    errors += generator.normal(size=(rows // length, 1))
    group, time = np.divmod(np.arange(rows), length)
    return data.assign(y=0.3 * (data.x1 + data.x4) + errors.ravel(), group=group, time=time)


def places(rows):
    data, generator = simulate(rows, TERMS), np.random.default_rng(SEED + 1)
    east, north = generator.uniform(0, 100, (2, rows))
    correlations = np.exp(-np.hypot(east - east[:, None], north - north[:, None]) / 15)
    field = np.linalg.cholesky(correlations) @ generator.normal(size=rows)
    return data.assign(y=data.y / 2 + field, east=east, north=north)


def species(rows):
    """Traits that evolved along a random tree, and its Newick text."""
    data, generator = simulate(rows, TERMS), np.random.default_rng(SEED + 1)
    clades = [(f"sp{tip}", 0.0, [tip]) for tip in range(rows)]
    evolved, age = np.zeros(rows), 0.0
    while len(clades) > 1:
        age += generator.exponential(1 / len(clades))
        pair = [clades.pop(generator.integers(len(clades))) for _ in range(2)]
        for _, joined, tips in pair:
            evolved[tips] += generator.normal(0, (age - joined) ** 0.5)
        text = ",".join(f"{text}:{age - joined:.12g}" for text, joined, _ in pair)
        clades.append((f"({text})", age, pair[0][2] + pair[1][2]))
    names = [f"sp{tip}" for tip in range(rows)]
    return data.assign(y=data.y + evolved, species=names), f"{clades[0][0]};"


def r_seconds(job, data, formulas, tree=""):
    with tempfile.TemporaryDirectory() as folder:
        data.to_csv(Path(folder, "data.csv"), index=False)
        Path(folder, "formulas.json").write_text(json.dumps(formulas))
        Path(folder, "tree.nwk").write_text(tree)
        command = ["Rscript", Path(__file__).with_suffix(".R"), job, folder]
        return float(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout.split()[-1])


def fit(data, errors, random=""):
    return ar.fit_models([formula(TERMS) + random], data, correlation=errors)


def search(data, errors, random=""):
    return seconds(lambda: whole_search(fit(data, errors, random))())


def searches():
    data, errors = series(1000), ar.cor_ar1(time="time", group="group")
    for job, random, name, target in (
        ("gls", "", "", 100),
        ("lme", MIXED, ", random intercept", 50),
    ):
        theirs = r_seconds(job, data, [formula(TERMS)])
        ours = search(data, errors, random)
        versus(
            f"AR(1), 1,000 rows in series of 20{name}", ours, f"MuMIn with {job}", theirs, target
        )
    data = series(1000, length=100)
    theirs = r_seconds("gls", data, [formula(TERMS)])
    versus(
        "AR(1), 1,000 rows in series of 100", search(data, errors), "MuMIn with gls", theirs, 100
    )
    data, tree = species(200)
    theirs = r_seconds("phylolm", data, [*candidates(2**TERMS - 1, TERMS), "y ~ 1"], tree)
    ours = search(data, ar.cor_phylo(tree, species="species", kind="lambda"))
    versus("Pagel's λ, 200 species", ours, "a loop of phylolm", theirs, 50)
    data, peer = places(200), f"gls, scaled from {TIMED_IN_R} models"
    for job, name in (("spatial", ""), ("nugget", ", nugget")):
        theirs = r_seconds(job, data, candidates(TIMED_IN_R, TERMS)) * 2**TERMS / TIMED_IN_R
        ours = search(data, ar.cor_spatial(["east", "north"], nugget=bool(name)))
        versus(f"Spatial, 200 points{name}", ours, peer, theirs, 10)


def sizes():
    errors, small, large = ar.cor_ar1(time="time", group="group"), series(10_000), series(100_000)
    for random, name in (("", ""), (MIXED, ", random intercept")):
        times = (search(data, errors, random) for data in (small, large))
        growth(f"AR(1) search, 100,000 rows{name}", *times)
    data, tree = species(5000)

    def job():
        return fit(data, ar.cor_phylo(tree, species="species", kind="lambda"))

    row("Pagel's λ, one fit to 5,000 species", duration(seconds(job)), "", "", "", True)
    memory("Pagel's λ, 5,000 species", job, 2000)


if __name__ == "__main__":
    run(searches, sizes)
