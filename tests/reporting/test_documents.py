"""Reports that hold the user's own text, figures and tables."""

import re
import sys
import zipfile

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from support import AWKWARD, compile_latex, pdf_text, program, run

import aicreport as ar

BIRTHS = ar.datasets.birthwt()
FITS = ar.fit_models({"weight": "bwt ~ lwt", "both": "bwt ~ lwt + smoke"}, BIRTHS)
TABLE = ar.aictab(FITS)


def headings(*items):
    return re.findall(r"^(#+) (.*)", ar.report(*items).to_markdown(), re.MULTILINE)[1:]


@pytest.mark.parametrize(
    ("items", "expected"),
    [
        ([TABLE], "Methods Results"),
        (
            ["# Introduction\nOwls beg.", TABLE, "# Discussion"],
            "Introduction Methods Results Discussion",
        ),
        (["# Methods", "We weighed.", "# Results", "First.", TABLE], "Methods Results"),
        (["## Weight", TABLE], "Methods Results Weight"),
        (["# Methods", TABLE], "Methods Results"),
        (["# Métodos", ar.methods_text(TABLE), "# Resultados", TABLE], "Métodos Resultados"),
    ],
)
def test_the_methods_come_once_and_before_the_results(items, expected):
    assert [text for _, text in headings(*items)] == [*expected.split(), "References"]
    text = ar.report(*items).to_markdown()
    assert text.count("We compared") == 1 and text.index("We compared") < text.index("Table 1")


@pytest.fixture(scope="module")
def document():
    figure = Figure((9, 3))
    figure.subplots().hist(BIRTHS.bwt)
    return ar.report(
        f"# About {ar.italic('Tyto alba')}", "\n\n".join(AWKWARD), (figure, "Our histogram."),
        (BIRTHS.groupby("race")[["bwt", "lwt"]].mean(), "Our means."), TABLE, "Last words.",
        BIRTHS[["age", "race"]].head(2), figure.axes[0],
        labels={"both": f"{ar.italic('Mésange à')} & co"},
    )  # fmt: skip


def check_order(text):
    marks = ["About Tyto alba", "Our histogram", "Our means", "3103", "We compared", "Last words"]
    places = [text.replace(",", "").index(mark.replace(",", "")) for mark in marks]
    assert places == sorted(places)


def test_a_pdf_needs_no_tex_and_keeps_text_as_text(document, tmp_path):
    text = pdf_text(document.save(tmp_path / "paper.pdf"))
    check_order(text)
    assert all(" ".join(line.split()) in text for line in AWKWARD) and "Figure 2" in text
    assert [path.name for path in tmp_path.iterdir()] == ["paper.pdf"]


def test_italics_are_each_formats_own(document, tmp_path):
    assert "<i>Mésange à</i> &amp; co" in document.to_html()
    assert "*Tyto alba*" in document.to_markdown() and "About Tyto alba" in repr(document)
    assert r"\textit{M\'{e}sange \`{a}} \& co" in document.to_latex()
    assert "Our histogram" in compile_latex(document.save(tmp_path / "paper.tex"))
    xml = zipfile.ZipFile(document.save(tmp_path / "paper.docx")).read("word/document.xml").decode()
    assert "<w:i/></w:rPr><w:t>Tyto alba</w:t>" in xml
    check_order(re.sub("<.*?>", "", xml))


def test_a_frame_of_likelihoods_is_still_ranked():
    frame = pd.DataFrame({"model": ["a", "b"], "loglik": [-5.0, -9.0], "K": 2, "n": 30})
    assert "AICc" in str(ar.report(frame)) and "AICc" not in str(ar.report((frame, "Ours.")))


def test_captions_tell_the_tables_apart():
    other = ar.aictab(ar.fit_models(["bwt ~ age", "bwt ~ ui"], BIRTHS))
    results = [TABLE, other, ar.modavg(TABLE), ar.modavg(other)]
    results += [ar.modavg_pred(TABLE, along="lwt"), ar.modavg_pred(TABLE, by="smoke")]
    captions = re.findall(r"\*\*Table \d\.\*\* (.*)", ar.report(*results).to_markdown())
    assert len(set(captions)) == len(captions) == 6


def test_no_figure_only_redraws_weights():
    assert "<figure>" not in ar.report(TABLE, ar.importance(TABLE)).to_html()


def test_a_forest_plot_scales_slopes_whose_units_differ():
    fits = ar.fit_models("bwt ~ I(lwt * 454) + smoke", BIRTHS)
    ax = ar.plot_coefficients(ar.modavg(fits))
    assert ax.get_yticklabels()[0].get_text().endswith("per 10,000")
    expected = next(iter(fits.values())).params[1:] * [10_000, 1]
    np.testing.assert_allclose(ax.lines[-1].get_xdata(), expected)


def test_a_factor_of_many_levels_gets_one_line():
    result = ar.coef_table(ar.fit_models(["bwt ~ lwt + factor(age)", "bwt ~ lwt"], BIRTHS))
    assert str(result).count("included") == 1 and len(str(result).splitlines()) < 25
    assert "factor(age)[T.20]" in result.to_frame().index


def test_saving_to_a_link_writes_its_target(tmp_path):
    (tmp_path / "real").mkdir()
    target, link = tmp_path / "real" / "paper.md", tmp_path / "link.md"
    link.symlink_to(target)
    ar.report(TABLE).save(link)
    assert link.is_symlink() and "Methods" in target.read_text()


def test_a_quarto_caption_needs_no_label(tmp_path):
    cell = '#| tbl-cap: "Our caption"\nimport aicreport as ar\nar.ictab({"a": 1.0, "b": 2.0})'
    (tmp_path / "a.qmd").write_text(f"---\necho: false\n---\n\n```{{python}}\n{cell}\n```\n")
    run(
        program("quarto"),
        "render",
        "a.qmd",
        "--to",
        "pdf,docx",
        cwd=tmp_path,
        QUARTO_PYTHON=sys.executable,
    )
    assert "Our caption" in pdf_text(tmp_path / "a.pdf")
    assert b"Our caption" in zipfile.ZipFile(tmp_path / "a.docx").read("word/document.xml")
