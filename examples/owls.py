"""From a global mixed model to a Word report: owl nestlings' calls (Roulin and Bersier 2007).

Saves output/owls.docx, which needs the plot and word extras. docs/tutorial.md takes the same data
further, and repairs most of what the checks find here.
"""

from pathlib import Path

import aicreport as ar

owls = ar.datasets.owls()
formula = "calls ~ food * parent + arrival + offset(log(brood)) + (1 | nest)"
labels = {
    "calls": "begging calls",
    "food": ("food", {"Deprived": "deprived broods", "Satiated": "satiated broods"}),
    "parent": ("parent", {"Female": "mothers", "Male": "fathers"}),
    "arrival": "arrival time (h)",
    "brood": "nestlings",
    "nest": "nest",
}

# Choose the distribution with every term in the model, and only then search the terms.
families = {
    "Poisson": "poisson",
    "Negative binomial": "negative_binomial",
    "Zero-inflated NB1": "nbinom1",
}
fits = ar.fit_models(
    dict.fromkeys(families, formula), owls, family=families, zi={"Zero-inflated NB1": "~ 1"}
)
print(ar.aictab(fits), fits["Zero-inflated NB1"], sep="\n\n")

table = ar.dredge(fits["Zero-inflated NB1"], labels=labels)
top = table.subset(cum_weight=0.95)
results = (
    ar.check(table),
    top.style(columns=["+r2_marginal", "+r2_conditional"]),
    ar.coef_table(top),
    ar.modavg_shrink(top),
    ar.modavg_pred(top, along="arrival", by="food", exposure=1),
)
print(*results[:4], sep="\n\n")

output = Path(__file__).with_name("output")
output.mkdir(exist_ok=True)
ar.report(*results, title="Begging by barn owl nestlings").save(output / "owls.docx")
