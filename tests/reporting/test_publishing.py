"""Plots, reports, Quarto and Jupyter."""

import html
import json
import os
import re
import shutil
import sys

import docx
import matplotlib.pyplot as plt
import nbformat
import numpy as np
import pytest
import statsmodels.formula.api as smf
from nbclient import NotebookClient
from nbconvert import HTMLExporter, LatexExporter
from support import AWKWARD, ROOT, awkward_table, compile_latex, pdf_text, program, run
from zoo import ZOO, wide

import aicreport as ar


@pytest.fixture(autouse=True)
def close_figures():
    yield
    plt.close("all")


def test_plots_draw_the_numbers_on_the_given_axes(cement):
    axes = plt.subplots(5)[1]
    average, predictions = (
        ar.modavg(cement),
        ar.modavg_pred(cement, {"x1": [9, 1, 5], "x2": 50, "x3": 9, "x4": 30}),
    )
    calls = {
        ar.plot_weights: cement,
        ar.plot_importance: cement,
        ar.plot_coefficients: average,
        ar.plot_predictions: predictions,
        ar.plot_terms: cement,
    }
    assert [
        plot(result, ax=ax) for (plot, result), ax in zip(calls.items(), axes, strict=True)
    ] == list(axes)
    assert [bar.get_width() for bar in axes[0].patches] == cement.to_frame()["weight"].to_list()
    assert [bar.get_facecolor()[0] < 0.5 for bar in axes[0].patches] == [True] * 5 + [False] * 3
    assert [bar.get_width() for bar in axes[1].patches] == list(ar.importance(cement).weight)
    assert list(axes[2].lines[-1].get_xdata()) == average.to_frame()["estimate"].iloc[1:].to_list()
    assert (
        list(axes[3].lines[0].get_ydata())
        == predictions.to_frame()["estimate"].iloc[[1, 2, 0]].to_list()
    )
    mesh = axes[4].collections[0]
    assert np.asarray(mesh.get_array()) @ np.diff(
        mesh.get_coordinates().data[0, :, 0]
    ) == pytest.approx(ar.importance(cement).weight)


def test_plots_cope_with_long_names_and_many_models():
    long = ar.ictab({"$" + "a very long name " * 9 + f"_{at}$": at for at in range(30)})
    for ax in (
        ar.plot_weights(long),
        ar.plot_weights(awkward_table()),
        ar.plot_terms(ar.dredge(wide(13))),
    ):
        ax.figure.canvas.draw()
        drawn, page = ax.get_tightbbox(), ax.figure.bbox
        assert drawn.x0 >= 0 and drawn.x1 <= page.x1 and ax.bbox.width > page.width / 4


def every_result(data):
    fits = ar.fit_models(
        dict(zip(AWKWARD, ["count ~ x", "count ~ x + z + f", "count ~ z"], strict=False)),
        data,
        model=smf.poisson,
    )
    table, (small, large, other) = ar.aictab(fits), fits.items()
    new = {"x": [0, 1], "z": 0, "f": "a"}
    return [
        table,
        ar.confset(table, method="ordinal"),
        ar.evidence(table),
        ar.c_hat(large[1]),
        ar.modavg(table, exponentiate=True),
        ar.modavg_pred(table, new),
        ar.modavg_pred([ZOO["ordered"](data)], new),
        ar.modavg_pred([ZOO["var"](data)], 3),
        ar.modavg_effect(table, new),
        ar.importance(table),
        ar.boot_wt(table, nsim=10, seed=1),
        ar.coef_table(table),
        ar.dredge(large[1], top=3),
        ar.lrtest(dict([small, large])),
        ar.ftest(ar.Fit.from_rss(3, n_coef=1, nobs=9), ar.Fit.from_rss(2, n_coef=2, nobs=9)),
        ar.vuong(dict([small, other])),
        ar.fictab(table, "x"),
        ar.mult_comp(large[1], "f"),
    ]


def test_every_result_has_every_format_and_its_own_text(data, tmp_path):
    results = every_result(data)
    for result in results:
        texts = [
            str(result),
            result.to_markdown(),
            result.to_html(),
            result.to_typst(),
            *result.notes,
        ]
        texts += [str(ar.methods_text(result)), str(ar.results_text(result))]
        assert (
            all(texts)
            and len(result.to_frame())
            and not re.search(r"\bnan\b|None|<script>", texts[2])
        )
    text = compile_latex(ar.report(*results).save(tmp_path / "every result.tex"))
    assert f"Table {len(results) + 1}:" in text and "Vuong, Q. H. 1989." in text


def words_of(path):
    if path.suffix == ".pdf":
        return pdf_text(path)
    if path.suffix == ".docx":
        paragraphs = docx.Document(path).element.xpath("//w:p")
        return " ".join(
            "".join(p.xpath("./w:r/w:t/text() | ./w:hyperlink//w:t/text()")) for p in paragraphs
        ).replace("\xa0", " ")
    page = re.sub(
        r"<(style|script)\b.*?</\1>", "", path.read_text(encoding="utf-8"), flags=re.DOTALL
    )
    return " ".join(html.unescape(re.sub("<[^>]+>", "", page)).split())


def quarto(source, output):
    run(
        program("quarto"),
        "render",
        source.name,
        "--to",
        output,
        cwd=source.parent,
        QUARTO_PYTHON=sys.executable,
        PYTHONPATH=os.pathsep.join([str(ROOT / "tests"), os.environ.get("PYTHONPATH", "")]),
    )
    return words_of(source.with_suffix(".pdf" if output == "typst" else f".{output}"))


@pytest.mark.parametrize("ending", ["html", "md", "qmd", "docx"])
def test_a_report_keeps_awkward_names(ending, tmp_path):
    items = awkward_table(), (ar.plot_weights(awkward_table()), AWKWARD[1])
    path = ar.report(*items, title=AWKWARD[2] + AWKWARD[5]).save(tmp_path / f"a report.{ending}")
    assert len(list(tmp_path.iterdir())) == (2 if "md" in ending else 1)
    text = quarto(path, "html") if "md" in ending else words_of(path)
    for expected in (
        *AWKWARD,
        "Methods",
        "Results",
        "Table 1",
        "Figure 1",
        "Hurvich and Tsai 1989",
        "Biometrika",
    ):
        assert expected in text


def test_a_report_refuses_other_endings(cement, tmp_path):
    with pytest.raises(ar.AicReportError, match=r"\.docx"):
        ar.report(cement).save(tmp_path / "a.rtf")


AWKWARD_CELLS = """
```{python}
#| label: tbl-awkward
#| tbl-cap: Awkward names.
from support import awkward_table
awkward_table()
```

```{python}
ar.results_text(awkward_table())
```

```{python}
ship_models.style(caption="Its own caption.", label="tbl-own", top=2)
```

```{python}
#| label: tbl-long
#| tbl-cap: A long table.
ar.ictab(range(60))
```

```{python}
#| label: tbl-pair
#| tbl-cap: A pair.
#| tbl-subcap: [First part, Second part]
display(ar.ictab({"φ ≤ 1": 1}))
display(ar.ictab({"b": 1}))
```

Compare @tbl-awkward with @tbl-own and @tbl-long. Inline: `{python} ar.ictab({"@me $2$": 1}).best`.
"""


@pytest.mark.parametrize("output", ["html", "pdf", "docx", "typst"])
def test_the_example_paper_in_quarto(output, tmp_path):
    if output == "pdf":
        program("lualatex")
    shutil.copy(ROOT / "examples" / "paper.bib", tmp_path)
    paper = (ROOT / "examples" / "paper.qmd").read_text(encoding="utf-8")
    (tmp_path / "paper.qmd").write_text(
        paper.replace("## References", AWKWARD_CELLS), encoding="utf-8"
    )
    text = quarto(tmp_path / "paper.qmd", output)
    assert "Table 1 ranks the models, and Figure 1 shows" in text
    assert "Compare Table 7 with Table 8 and Table 9. Inline: @me $2$." in text
    assert "Table 9: A long table" in text and "Model 60" in text
    assert text.count("Table 1:") == text.count("Its own caption") == 1
    assert "(a) First part" in text and "(b) Second part" in text and "≤" in text
    assert re.search("Pearson’s [χ𝜒]", text) and "Biometrika" in text
    assert not re.search(
        r"burnham2002|content-(visible|hidden)|\?@|\[T\.|DOY|weight_loss|spp", text
    )
    pieces = (
        ["emph{z}", "<script>alert(1)", "*bold*", "@key", "Größe", "{{< meta"]
        if output in ("pdf", "typst")
        else AWKWARD
    )
    assert all(piece in text for piece in pieces)


@pytest.mark.parametrize(
    ("metadata", "expected"),
    [
        ({}, ["(Akaike 1974)", "(Burnham and Anderson 2002)"]),
        ({"bibliography": "some.bib"}, ["[@akaike1974]", "(Burnham and Anderson 2002)"]),
        ({"references": [{"id": "burnham2002"}]}, ["(Akaike 1974)", "[@burnham2002]"]),
    ],
)
def test_quarto_gets_only_the_keys_that_it_can_resolve(metadata, expected, tmp_path, monkeypatch):
    fits = [ar.Fit(loglik=-k, k=k, nobs=30) for k in (1, 2)]
    info = {"document-path": str(tmp_path / "a.qmd"), "format": {"metadata": metadata}}
    (tmp_path / "info.json").write_text(json.dumps(info))
    (tmp_path / "some.bib").write_text("@article{akaike1974,\n  year = 1974}")
    monkeypatch.setenv("QUARTO_DOCUMENT_PATH", ".")
    monkeypatch.setenv("QUARTO_EXECUTE_INFO", str(tmp_path / "info.json"))
    text = ar.methods_text(ar.aictab(fits, criterion="AIC"))._repr_markdown_()
    assert all(citation in text for citation in expected)


def test_typst_compiles_with_our_bibliography(tmp_path):
    table = awkward_table()
    (tmp_path / "refs.bib").write_text(ar.bibtex(), encoding="utf-8")
    parts = [
        table.to_typst(caption=AWKWARD[4], label="tbl-a", bold_best=True),
        "See @tbl-a",
        ar.results_text(table).to_typst(),
    ]
    (tmp_path / "a.typ").write_text(
        "\n\n".join([*parts, '#bibliography("refs.bib", full: true)']), encoding="utf-8"
    )
    run(program("quarto"), "typst", "compile", "a.typ", cwd=tmp_path)
    text = pdf_text(tmp_path / "a.pdf")
    assert all(
        piece in text for piece in (AWKWARD[0], AWKWARD[2], AWKWARD[4], "See Table 1", "Biometrika")
    )


def test_the_example_notebook_survives_nbconvert(tmp_path, monkeypatch):
    program("pandoc")  # nbconvert needs it for LaTeX
    monkeypatch.delenv("MPLBACKEND")
    notebook = nbformat.read(ROOT / "examples" / "notebook.ipynb", 4)
    NotebookClient(notebook, resources={"metadata": {"path": tmp_path}}).execute()
    page, tex = (
        exporter().from_notebook_node(notebook)[0] for exporter in (HTMLExporter, LatexExporter)
    )
    assert page.count('scope="row"') > 20 and page.count("data:image/png") >= 2
    assert "218.84" in page and "218.84" in tex and "Hurvich and Tsai 1989" in page
