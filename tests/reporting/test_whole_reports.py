"""Checks, rankings and estimates that are written up together, and italics in plots."""

import docx
import matplotlib.pyplot as plt
import pytest
from support import AWKWARD

import aicreport as ar


@pytest.fixture(autouse=True)
def close_figures():
    yield
    plt.close("all")


@pytest.fixture(scope="module")
def owls():
    return ar.fit_models(["calls ~ food + arrival"], ar.datasets.owls(), family="poisson")


@pytest.fixture(scope="module")
def ships():
    formula = "incidents ~ year + period + offset(log(service))"
    return ar.fit_models({"ships": formula}, ar.datasets.ships(), family="poisson")["ships"]


def test_a_report_gives_a_checks_findings_without_its_advice(owls):
    checks = ar.check(owls)
    for result in (checks, ar.panels({"One": checks, "Two": checks})):
        written = ar.report(result, figures=False).to_markdown()
        assert "There was evidence of overdispersion." in written and "Try " not in written
        assert 'Try family="negative_binomial"' in " ".join(result.notes)


def test_each_check_is_described_with_its_models_and_each_test_once(owls, ships):
    tables = ar.dredge(owls), ar.dredge(ships)
    methods = str(ar.methods_text(*map(ar.check, tables), *tables))
    first, second, shared = methods.split("\n\n")
    assert first.index("We compared") < first.index("We checked the global model, “calls")
    assert second.index("We compared") < second.index("We checked the global model, “incidents")
    assert methods.count("squared Pearson residuals") == 1 and "We tested as above" in second
    assert methods.count("Holm") == shared.count("Holm") == 1


@pytest.mark.parametrize("labels", [None, {"year": "construction"}])
def test_the_methods_give_c_hat_once(ships, labels):
    c_hat = ar.c_hat(ships)
    methods = str(ar.methods_text(c_hat, ar.dredge(ships, c_hat=c_hat), labels=labels))
    assert methods.count("We estimated the overdispersion") == 1


def test_nothing_of_one_fit_is_called_an_average(owls):
    ratios = ar.modavg(owls, exponentiate=True)
    results = ratios, ar.modavg_pred(owls, by="food"), ar.contrasts(owls, "food")
    written = str(ar.report(*results)) + ar.plot_coefficients(ratios).get_xlabel()
    assert "Rate ratios" in written
    assert not [word for word in ("average", "weight", "selection") if word in written.lower()]


def test_plots_set_italic_words_in_italics(owls):
    labels = {
        "food": ("food", {"Deprived": f"{ar.italic('Tyto albá')} 50%_{{", "Satiated": "$1 or $2"}),
        "arrival": f"arrival of {ar.italic('T. alba')}",
    }
    curves = ar.modavg_pred(owls, along="arrival", by="food").style(labels=labels)
    lines = ar.plot_predictions(curves)
    points = ar.plot_predictions(ar.marginal_means(owls, "food").style(labels=labels))
    for ax, texts in ((lines, lines.get_legend().get_texts()), (points, points.get_xticklabels())):
        ax.figure.canvas.draw()
        assert [(text.get_text(), text.get_parse_math()) for text in texts] == [
            (r"$\mathit{Tyto}$ $\mathit{albá}$ 50%_{", True),
            ("$1 or $2", False),
        ]
    assert lines.get_xlabel() == r"Arrival of $\mathit{T}$. $\mathit{alba}$"


def test_text_beside_italics_is_never_read_as_mathtext():
    names = [f"{ar.italic('Bufo')} {text}" for text in (r"$\nonsense$", "a\\", "$", *AWKWARD)]
    ax = ar.plot_weights(ar.ictab({name[:24]: 1.0 for name in names}))
    ax.figure.canvas.draw()
    assert [(text.get_text(), text.get_parse_math()) for text in ax.get_yticklabels()[:3]] == [
        (r"Bufo $\nonsense$", False),
        ("Bufo a\\", False),
        ("Bufo $", False),
    ]


def test_word_leaves_room_for_a_spanner_over_one_narrow_column(tmp_path):
    fit = ar.fit_models(["calls ~ arrival"], ar.datasets.owls(), dispersion="~ food")
    columns = ["terms", "-dispersion_Intercept", "AICc"]
    ar.dredge(fit).to_docx(tmp_path / "a.docx", columns=columns)
    spanners = docx.Document(tmp_path / "a.docx").tables[0].rows[0].cells
    widths = {cell.text.partition(" ")[0]: cell.width for cell in spanners}
    # "Dispersion" has ten letters, and the last column's numbers have seven characters.
    assert widths["Dispersion"] > spanners[-1].width


def test_a_level_that_is_its_variables_name_stands_alone():
    fit = ar.fit_models(["bwt ~ ht + lwt"], ar.datasets.birthwt())
    labels = {"ht": ("hypertension", {0: "no hypertension", 1: "hypertension"})}
    written = str(ar.results_text(fit, labels=labels))
    assert "lower for hypertension than for no hypertension" in written
    low = ar.fit_models(["low ~ ht"], ar.datasets.birthwt(), family="binomial")
    methods = str(ar.methods_text(low, labels={"low": {1: "low birth weight"}}))
    assert "gave the probability of low birth weight." in methods
