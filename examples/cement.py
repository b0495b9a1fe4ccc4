"""Rank models of the heat of setting cement (Woods, Steinour and Starke 1932).

Prints the table and its text, and writes them to output/ beside this file.
"""

from pathlib import Path

import aicreport as ar

terms = ["1", "x1 + x2", "x1 + x4", "x3 + x4", "x1 + x2 + x3", "x1 + x2 + x4", "x1 + x3 + x4"]
formulas = {"null" if each == "1" else each: f"y ~ {each}" for each in terms}
formulas["global"] = "y ~ x1 + x2 + x3 + x4"

table = ar.aictab(ar.fit_models(formulas, ar.datasets.cement()))
methods, results = ar.methods_text(table), ar.results_text(table)
print(table, results, sep="\n\n")

styled = table.style(caption="Models of the heat evolved by setting cement.", bold_best=True)
files = {
    "cement.md": styled.to_markdown(),
    "cement.tex": styled.to_latex(label="tab:cement"),
    "cement.html": '<meta charset="utf-8">\n' + styled.to_html(),
    "cement.txt": f"{methods}\n\n{results}\n",
    "methods.bib": methods.to_bibtex(),
}
output = Path(__file__).with_name("output")
output.mkdir(exist_ok=True)
for name, text in files.items():
    (output / name).write_text(text, encoding="utf-8")
