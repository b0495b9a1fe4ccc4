"""From data to averaged odds ratios, predictions and a report (Hosmer and Lemeshow 1989).

Saves the report to output/ in six formats, which needs the plot, word and pdf extras.
"""

from pathlib import Path

import aicreport as ar

births = ar.datasets.birthwt()
labels = {
    "low": ("low birth weight", {1: "low birth weight"}),
    "age": "age (years)",
    "lwt": "mother’s weight (lb)",
    "smoke": ("smoking", {0: "non-smokers", 1: "smokers"}),
    "ht": ("hypertension", {0: "no hypertension", 1: "hypertension"}),
    "ui": ("uterine irritability", {0: "no uterine irritability", 1: "uterine irritability"}),
}
formulas = {
    "Null": "low ~ 1",
    "Mother": "low ~ age + lwt",
    "Smoking": "low ~ smoke",
    "Health": "low ~ lwt + ht + ui",
    "Health and smoking": "low ~ lwt + ht + ui + smoke",
    "Global": "low ~ age + lwt + ht + ui + smoke",
}
table = ar.aictab(ar.fit_models(formulas, births, family="binomial"), labels=labels)
ratios = ar.modavg(table, exponentiate=True, level=0.85)
mother = {"age": 23, "ht": 0, "ui": 0}
risks = ar.modavg_pred(table, mother, along={"lwt": range(90, 211, 20)}, by="smoke")

results = ar.check(table), table, ar.coef_table(table, top=3), ratios, risks
print(*results, ar.methods_text(*results), ar.results_text(*results), sep="\n\n")

output = Path(__file__).with_name("output")
output.mkdir(exist_ok=True)
report = ar.report(*results, title="Risk factors for low birth weight")
for ending in ("html", "md", "qmd", "tex", "docx", "pdf"):
    report.save(output / f"birthweight.{ending}")
