"""What tables say of labels, of standardising, and of plain models among mixed ones."""

import numpy as np
import pandas as pd
import pytest
from support import load_data

import aicreport as ar

R2 = ["r2_marginal", "r2_conditional"]


def test_a_summary_takes_labels():
    (fit,) = ar.fit_models(["arrival ~ food + (1 | nest)"], ar.datasets.owls()).values()
    labels = {"food": "Feeding", "nest": "Nest box", "arrival": "Arrival time"}
    text = str(fit.summary().style(labels=labels))
    assert "Feeding: Satiated" in text and "SD of intercept (Nest box)" in text
    assert "Arrival time" in text and "food" not in text


def test_every_table_of_coefficients_says_what_was_standardised(births):
    fits = ar.fit_models({"a": "bwt ~ lwt", "b": "bwt ~ lwt + age"}, births, standardise="sd")
    for result in (fits["b"].summary(), ar.aictab(fits).style(columns=["+terms"]), ar.modavg(fits)):
        assert "per standard deviation" in " ".join(str(result).split())


def test_a_standardised_odds_ratio_of_a_binary_predictor_is_said_to_be_per_sd(births):
    fits = ar.fit_models(["low ~ smoke + lwt", "low ~ smoke"], births, family="binomial")
    average = ar.modavg(fits, standardise="sd", exponentiate=True)
    assert "Each ratio is per standard deviation" in " ".join(average.notes)
    ratio, text = average.to_frame().loc["smoke", "estimate"], ar.results_text(average)
    assert f"{ratio:.2f}" not in text or "standard deviation" in text


@pytest.mark.parametrize("searched", [False, True])
@pytest.mark.parametrize(
    ("response", "family"), [("Surv(time, status)", None), ("grade", "ordinal")]
)
def test_partial_sds_with_a_model_that_has_no_coefficients(response, family, searched):
    data = ar.datasets.lung().assign(grade=lambda d: d.time // 300)
    options = {"family": family} if family else {}
    table = ar.dredge(ar.fit_models([f"{response} ~ age"], data, **options))
    average = ar.modavg(table if searched else ar.aictab(table), standardise="partial_sd")
    expected = table["age"].params["age"] * data.age.std(ddof=0)
    assert average.to_frame().loc["age", "estimate"] == pytest.approx(expected)


def test_an_effect_for_each_observation_is_residual_variance():
    formula = "cbind(incidence, size - incidence) ~ factor(period) + (1 | herd) + (1 | obs)"
    data = load_data("mixed/cbpp.csv")
    (fit,) = ar.fit_models([formula], data, family="binomial").values()
    fixed = fit.predict(which="linear").var()
    herd, row = (fit.random_sd[name].item() ** 2 for name in ("herd", "obs"))
    total = fixed + herd + row + np.pi**2 / 3 / data["size"].mean()
    shares = ar.aictab([fit]).to_frame(columns=R2).iloc[0].to_list()
    assert shares == pytest.approx([fixed / total, (fixed + herd) / total])
    assert round(shares[1], 3) == 0.339


@pytest.mark.parametrize("family", ["gaussian", "poisson", "negative_binomial"])
def test_a_plain_model_among_mixed_ones_is_one_with_no_variance(family):
    """The groups are copies of each other, so their variance is zero."""
    rows = ar.datasets.owls()[:60]
    data = pd.concat([rows.assign(g=g) for g in range(4)], ignore_index=True)
    formulas = {"plain": "calls ~ arrival", "mixed": "calls ~ arrival + (1 | g)"}
    table = ar.aictab(ar.fit_models(formulas, data, family=family))
    shares = table.to_frame(columns=R2)
    assert shares.loc["plain"].to_list() == pytest.approx(shares.loc["mixed"].to_list(), rel=1e-3)
    if family == "negative_binomial":
        plain, mixed = ar.coef_table(table).to_frame().loc["θ"]
        assert plain == pytest.approx(mixed, rel=1e-3)
