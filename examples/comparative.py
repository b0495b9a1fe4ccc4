"""A comparative analysis: what predicts clutch size, among species that share ancestors?

The tree and the traits are simulated. Clutch size depends on body mass and latitude, and not on
diet, which only runs in the same clades. Reading the tree needs the phylo extra.
"""

from pathlib import Path

import numpy as np
import pandas as pd

import aicreport as ar

SPECIES = 120
generator = np.random.default_rng(3)

# Join clades at random. Each branch adds its own Brownian change to three traits.
clades = [(f"Species_{tip + 1}", 0.0, [tip]) for tip in range(SPECIES)]
traits, age = np.zeros((SPECIES, 3)), 0.0
while len(clades) > 1:
    age += generator.exponential(1 / len(clades))
    pair = [clades.pop(generator.integers(len(clades))) for _ in range(2)]
    for _, joined, tips in pair:
        traits[tips] += generator.normal(0, np.sqrt(age - joined), 3)
    branches = ",".join(f"{text}:{age - joined:.6f}" for text, joined, _ in pair)
    clades.append((f"({branches})", age, pair[0][2] + pair[1][2]))
newick = f"{clades[0][0]};"  # or Path("tree.nwk").read_text()

size, taste, ancestry = (traits / np.sqrt(age)).T
latitude = generator.uniform(0, 60, SPECIES)
noise = 0.25 * ancestry + generator.normal(0, 0.12, SPECIES)
birds = pd.DataFrame(
    {
        "species": [f"Species {tip + 1}" for tip in range(SPECIES)],
        "mass": np.exp(4 + size),
        "latitude": latitude,
        "diet": np.where(taste > np.median(taste), "seeds", "insects"),
        "clutch": np.exp(1.2 - 0.15 * size + 0.006 * latitude + noise),
    }
)
labels = {"clutch": "clutch size", "mass": "body mass (g)", "latitude": "latitude", "diet": "diet"}

# First the model of evolution, with every predictor in.
formula = "log(clutch) ~ log(mass) + latitude + diet"
errors = {
    name: ar.cor_phylo(newick, species="species", kind=kind)
    for name, kind in {"Brownian": "brownian", "Pagel": "lambda", "OU": "ou"}.items()
}
fits = ar.fit_models(dict.fromkeys(["Independent", *errors], formula), birds, correlation=errors)
evolution = ar.aictab(fits, labels=labels)
print(evolution, fits[evolution.best], sep="\n\n")

# Then the predictors. Each submodel has its own estimate of the correlation.
predictors = ar.dredge(fits[evolution.best], labels=labels)
averages = ar.modavg_shrink(predictors)
print(predictors, averages, ar.results_text(predictors), sep="\n\n")
output = Path(__file__).with_name("output")
output.mkdir(exist_ok=True)
ar.report(evolution, predictors, averages).save(output / "comparative.html")
