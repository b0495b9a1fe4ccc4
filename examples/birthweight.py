"""From data to averaged odds ratios, predictions and a report (Hosmer and Lemeshow 1989).

Saves the report to output/ in five formats, which needs the plot and word extras.
"""

from pathlib import Path

import pandas as pd
import statsmodels.formula.api as smf

import aicreport as ar

births = ar.datasets.birthwt().rename(
    columns={"lwt": "weight", "smoke": "smoking", "ht": "hypertension", "ui": "irritability"}
)
formulas = {
    "Null": "low ~ 1",
    "Mother": "low ~ age + weight",
    "Smoking": "low ~ smoking",
    "Health": "low ~ weight + hypertension + irritability",
    "Health and smoking": "low ~ weight + hypertension + irritability + smoking",
    "Global": "low ~ age + weight + hypertension + irritability + smoking",
}
table = ar.aictab(ar.fit_models(formulas, births, model=smf.logit))
ratios = ar.modavg(table, exponentiate=True, level=0.85)

grid = pd.MultiIndex.from_product([[0, 1], range(90, 211, 20)], names=["smoking", "weight"])
mothers = grid.to_frame(index=False).assign(age=23, hypertension=0, irritability=0)
risks = ar.modavg_pred(table, mothers)

results = table, ar.coef_table(table, top=3), ratios, risks
print(*results, ar.methods_text(*results), ar.results_text(*results), sep="\n\n")

output = Path(__file__).with_name("output")
output.mkdir(exist_ok=True)
report = ar.report(*results, title="Risk factors for low birth weight")
for ending in ("html", "md", "qmd", "tex", "docx"):
    report.save(output / f"birthweight.{ending}")
