"""What the text and the figure say of a model's checks."""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from support import reference

import aicreport as ar
from aicreport.reporting.check_plots import caption

OVARY = pd.DataFrame(reference("checks")["ovary"])
CYCLE = "follicles ~ sin(2 * pi * Time) + cos(2 * pi * Time) + (1 | Mare)"
FORMULAS = {"cycle": CYCLE, "level": "follicles ~ (1 | Mare)"}


def test_a_failed_check_leaves_no_clear_winner():
    table = ar.aictab(ar.fit_models(FORMULAS, OVARY))
    checks = ar.check(table, time="Time")
    assert "clearly the" in str(ar.results_text(table))
    texts = ar.results_text(checks, table), ar.results_text(table, checks)
    for text in (*map(str, texts), ar.report(checks, table).to_markdown()):
        assert "clearly the" not in text and "does not establish a best model" in text
        assert "there was evidence of temporal autocorrelation" in text


def test_nor_does_one_among_panels():
    data = pd.concat([OVARY.assign(herd=name) for name in "ab"], ignore_index=True)
    tables = ar.aictab(ar.fit_models(FORMULAS, data, by="herd"))
    assert "clearly the" in str(ar.results_text(tables))
    assert "clearly the" not in str(ar.results_text(ar.check(tables, time="Time"), tables))


def test_a_check_that_finds_nothing_says_only_that():
    table = ar.aictab(ar.fit_models(FORMULAS, OVARY, correlation=ar.cor_ar1(group="Mare")))
    checks = ar.check(table, time="Time", labels={"Mare": "mare"})
    results, methods = str(ar.results_text(checks)), str(ar.methods_text(checks, table))
    assert "found no evidence of" in results and "fit" not in results.replace("fitted", "")
    assert "(Dunn and Smyth 1996)" in methods and "within each level of mare" in methods
    assert "adjusted together (Holm 1979)" in methods


def test_overdispersion_is_not_held_against_a_ranking_that_allows_for_it():
    generator = np.random.default_rng(1)
    x = generator.integers(0, 2, 300)
    data = pd.DataFrame({"x": x, "y": generator.negative_binomial(np.exp(2 + x / 2), 0.3)})
    fits = ar.fit_models(["y ~ x", "y ~ 1"], data, family="poisson")
    checks, table = ar.check(fits), ar.aictab(fits, c_hat=ar.c_hat(fits["y ~ x"]))
    assert checks.undermines(ar.aictab(fits)) and not checks.undermines(table)
    assert "does not allow for it" not in str(ar.results_text(checks, table))


@pytest.mark.parametrize(
    ("formula", "family", "data", "labels"),
    [
        ("calls ~ food + (1|nest)", "poisson", "owls", {"Frequency", "Cook’s distance"}),
        ("low ~ race + age", "binomial", "birthwt", {"Quantile residual"}),
        ("race ~ age", "multinomial", "birthwt", {"Quantile residual"}),
        ("Surv(time, status) ~ sex", "cox", "lung", {"Coefficient of sex"}),
    ],
)
def test_the_figure_has_a_panel_for_each_letter_of_its_caption(formula, family, data, labels):
    checks = ar.check(ar.fit_models([formula], getattr(ar.datasets, data)(), family=family))
    figure = ar.plot_checks(checks)
    assert labels <= {ax.get_ylabel() for ax in figure.axes}
    assert f"{'abcdefgh'[len(figure.axes) - 1]}) " in caption(checks)
    plt.close(figure)
