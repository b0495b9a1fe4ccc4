"""Formulas with random effects: their results, awkward data and refusals."""

import pickle

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, xlogy

import aicreport as ar
from aicreport.model.notes import ModelNote


def simulated(seed=0, groups=20, size=8):
    rng = np.random.default_rng(seed)
    g, n = np.repeat(np.arange(groups), size), groups * size
    x, z = rng.normal(size=(2, n))
    eta = 0.5 * x + 0.8 * rng.normal(size=groups)[g]
    return pd.DataFrame(
        {
            "g": [f"Site {code}" for code in g], "h": np.arange(n) % 4, "row": np.arange(n),
            "x": x, "z": z, "y": eta + rng.normal(size=n), "hit": rng.binomial(1, expit(eta)),
            "n": rng.poisson(np.exp(1 + eta)), "size": rng.gamma(3, np.exp(eta)),
        }
    )  # fmt: skip


DATA = simulated()
RESPONSES = {
    "gaussian": "y",
    "binomial": "hit",
    "poisson": "n",
    "negative_binomial": "n",
    "gamma": "size",
}


def fit(formula, data=DATA, **options):
    return ar.fit_models({"m": formula}, data, **options)["m"]


def codes(result):
    return [note.code for note in ar.as_fit(result).notes]


@pytest.mark.parametrize("family", RESPONSES)
def test_units_and_row_order_do_not_matter(family):
    formula = f"{RESPONSES[family]} ~ x * z + (x | g)"
    raw = DATA.assign(x=2000 + 7 * DATA.x, z=5e6 + 1e3 * DATA.z).sample(frac=1, random_state=0)
    plain, moved = fit(formula, family=family), fit(formula, raw, family=family)
    assert moved.llf == pytest.approx(plain.llf, abs=1e-5)
    np.testing.assert_allclose(
        moved.fittedvalues.sort_index(), plain.fittedvalues, rtol=1e-3, atol=1e-4
    )


@pytest.mark.parametrize("family", RESPONSES)
def test_a_variance_of_zero_gives_the_plain_model_with_a_note(family):
    data = pd.concat([DATA.assign(g=copy) for copy in "abc"], ignore_index=True)
    formula = f"{RESPONSES[family]} ~ x"
    fits = ar.fit_models({"plain": formula, "mixed": f"{formula} + (1 | g)"}, data, family=family)
    table = ar.aictab(fits)
    plain, mixed = (table.to_frame().loc[name] for name in fits)
    assert (mixed.loglik, mixed.K) == pytest.approx((plain.loglik, plain.K + 1), abs=1e-6)
    assert fits["mixed"].random_sd["g"].tolist() == [0]
    assert "singular" in " ".join(table.notes)
    assert "singular" in " ".join(ar.dredge(fits["mixed"]).notes)


@pytest.mark.parametrize("family", RESPONSES)
def test_a_search_equals_its_fits(family):
    formula = f"{RESPONSES[family]} ~ {{}} + (1 | g) + (1 | h)"
    found = ar.dredge(fit(formula.format("x + z"), family=family))
    sides = ["1", "x", "z", "x + z"]
    alone = ar.aictab(ar.fit_models([formula.format(side) for side in sides], DATA, family=family))
    np.testing.assert_allclose(found.to_frame().AICc, alone.to_frame().AICc, atol=1e-5)
    np.testing.assert_allclose(
        *(ar.modavg(t).to_frame().sort_index() for t in (found, alone)), rtol=1e-3
    )
    assert found["z"].llf == pytest.approx(found.to_frame().loglik["z"], abs=1e-6)


def test_a_submodel_finds_the_overdispersion_that_the_global_model_explains():
    data = DATA.assign(n=np.round(np.exp(2 + DATA.x)))
    whole = fit("n ~ x + (1 | g)", data, family="negative_binomial")
    null = fit("n ~ 1 + (1 | g)", data, family="negative_binomial")
    assert whole.sigma > 1e4 > 10 > null.sigma
    assert ar.dredge(whole).to_frame().loglik["(null)"] == pytest.approx(null.llf, abs=1e-5)


def test_a_level_with_one_outcome_is_ranked_at_its_limit():
    data = DATA.assign(hit=DATA.hit * (DATA.h > 0))
    result = fit("hit ~ x + C(h) + (1 | g)", data, family="binomial")
    rest = fit("hit ~ x + C(h) + (1 | g)", data[data.h > 0], family="binomial")
    assert result.llf == pytest.approx(rest.llf, abs=1e-4)
    assert result.params["x"] == pytest.approx(rest.params["x"], abs=1e-3)
    assert codes(result) == [ModelNote.PARTIAL_SEPARATION]


def test_zero_inflation_with_an_effect_for_each_row_recovers_the_truth():
    """The plain Laplace approximation is unbounded here."""
    rng = np.random.default_rng(0)
    x = rng.normal(size=600)
    counts = rng.poisson(np.exp(1.7 + 0.4 * x + 0.9 * rng.normal(size=600))) * (
        rng.random(600) > 0.3
    )
    data = pd.DataFrame({"n": counts, "x": x, "row": range(600)})
    result = fit("n ~ x + (1 | row)", data, family="poisson", zi="~1")
    assert np.all(np.abs(result.params - [1.7, 0.4, np.log(0.3 / 0.7)]) < [0.25, 0.12, 0.4])
    assert codes(result) == [ModelNote.ROUGH]


@pytest.mark.parametrize("family", ["gaussian", "poisson"])
def test_an_aliased_column_and_rows_without_weight_change_nothing(family):
    formula, kept = f"{RESPONSES[family]} ~ x + (1 | g)", DATA.row > 10
    data = DATA.assign(twice=2 * DATA.x, w=kept * 1.0)
    odd, plain = (
        fit(f"{formula} + twice", data, family=family, weights="w"),
        fit(formula, data[kept], family=family),
    )
    assert (odd.llf, odd.df_modelwc, odd.nobs) == pytest.approx(
        (plain.llf, plain.df_modelwc, plain.nobs)
    )
    assert odd.params.isna().tolist() == [False, True, True]


@pytest.mark.parametrize("family", ["gaussian", "poisson", "gamma"])
def test_weights_mean_what_they_do_in_the_plain_model(family):
    data = pd.concat([DATA.assign(g=copy, w=1 + DATA.h) for copy in "ab"], ignore_index=True)
    formula = f"{RESPONSES[family]} ~ x"
    table = ar.aictab(
        ar.fit_models([formula, f"{formula} + (1 | g)"], data, family=family, weights="w")
    )
    assert np.ptp(table.to_frame().loglik) < 1e-6


def test_a_result_pickles_and_displays_itself():
    result = pickle.loads(pickle.dumps(fit("n ~ x + (x | g) + (1 | h)", family="poisson")))
    assert list(result.cov_re.columns) == ["g", "g x", "h"]
    assert result.random_effects["g", "Site 3"]["g x"] == result.conditional_modes["g"].x["Site 3"]
    assert result.random_corr["g"].x["Intercept"] == pytest.approx(result.components()[2].value)
    np.testing.assert_allclose(result.resid + result.fittedvalues, DATA.n)
    for text in repr(result), result.summary().to_html(), result.summary().to_latex():
        assert "20 groups of g" in text and "Laplace" in text
    assert ar.as_fit(result).loglik == result.llf


def test_a_text_response_models_its_second_level():
    result = fit(
        "said ~ x + (1 | g)", DATA.assign(said=np.where(DATA.hit, "yes", "no")), family="binomial"
    )
    pd.testing.assert_series_equal(
        result.params, fit("hit ~ x + (1 | g)", family="binomial").params
    )
    assert "“yes”" in repr(result)


@pytest.mark.parametrize("link", ["identity", "inverse"])
@pytest.mark.parametrize("factor", [1e-5, 1e5])
def test_links_that_have_units_give_the_same_fit_in_any(link, factor):
    data = DATA.assign(size=10 + DATA.y)
    plain, scaled = (
        fit("size ~ x + (1 | g)", data.assign(size=each * data["size"]), family="gamma", link=link)
        for each in (1, factor)
    )
    assert scaled.llf + len(data) * np.log(factor) == pytest.approx(plain.llf, abs=1e-5)
    np.testing.assert_allclose(scaled.tvalues, plain.tvalues, rtol=1e-3)


def test_crossed_effects_that_dwarf_the_noise_are_fitted():
    rng = np.random.default_rng(0)
    signal = DATA.x + rng.normal(size=20)[DATA.row // 8] + rng.normal(size=4)[DATA.h]
    data = DATA.assign(y=signal + 1e-4 * rng.normal(size=len(DATA)))
    within = fit("y ~ x + g + C(h)", data)
    assert fit("y ~ x + (1 | g) + (1 | h)", data, reml=True).scale == pytest.approx(
        within.scale, rel=1e-3
    )


def test_new_groups_are_predicted_as_typical_ones():
    result = fit("y ~ x + (1 | g/h)")
    new = pd.DataFrame({"x": DATA.x[0], "g": ["Site 0", " site 0", "Elsewhere"], "h": 0})
    expected = [result.fittedvalues[0]] * 2 + [result.predict()[0]]
    assert result.predict(new, conditional=True).tolist() == pytest.approx(expected)


def test_the_bootstrap_draws_the_outermost_groups_and_refuses_crossed_ones():
    formulas = ["y ~ x", "y ~ x + (1 | g:h)", "y ~ x + (1 | g)"]
    assert "whole groups" in " ".join(
        ar.boot_wt(ar.fit_models(formulas, DATA), nsim=20, seed=1).notes
    )
    for formulas in ["y ~ x + (1 | g) + (1 | h)", "y ~ x"], ["y ~ x + (1 | g)", "y ~ x + (1 | h)"]:
        with pytest.raises(ar.AicReportError, match="group"):
            ar.boot_wt(ar.fit_models(formulas, DATA), nsim=20)


@pytest.mark.parametrize(
    ("formula", "options", "message"),
    [
        ("y ~ x + (1 | one)", {}, "'one' has only one level"),
        ("y ~ x + (1 | row)", {}, "160 random effects for 160 rows"),
        ("n ~ x + (x | row)", {"family": "poisson"}, "320 random effects for 160 rows"),
        ("y ~ x + (1 | nest)", {}, "nest"),
        ("y ~ x + (1 | g)", {"family": "poisson"}, "whole numbers"),
        ("n ~ x + (1 | g)", {"family": "binomial"}, "0 or 1|two"),
        ("n ~ x + (1 | g)", {"family": "gamma"}, "positive numbers, but 'n' holds '0'"),
        ("size ~ x + (1 | g)", {"family": "beta"}, "between 0 and 1"),
        ("one ~ x + (1 | g)", {}, "values that vary"),
        ("x ~ I(2 * x) + (1 | g)", {}, "exactly"),
        ("h ~ x + (1 | h)", {}, "exactly"),
        ("I(1 * (x > 0)) ~ x + (1 | g)", {"family": "binomial"}, "separat"),
        ("n ~ x + (1 | g)", {"family": "poisson", "reml": True}, "reml|REML"),
        ("h ~ x + (1 | g)", {"family": "multinomial"}, "cannot have random effects"),
    ],
)
def test_bad_input_is_refused_with_the_cause(formula, options, message):
    with pytest.raises(ar.AicReportError, match=f"'m'.*({message})"):
        fit(formula, DATA.assign(one=1), **options)


def test_a_structure_that_is_too_large_is_refused():
    rows = np.arange(20_000)
    data = pd.DataFrame({"y": np.sin(rows), "a": rows % 5000, "b": rows % 4001, "f": rows % 30})
    with pytest.raises(ar.AicReportError, match="4,001 effects.*the limit is 4,000"):
        fit("y ~ (1 | a) + (1 | b)", data)
    with pytest.raises(ar.AicReportError, match="465 variance parameters"):
        fit("y ~ (C(f) | a)", data.assign(a=rows % 7))


@pytest.mark.parametrize("zeros", [0, 10])
def test_a_continuous_responses_zero_part_is_a_separate_binomial_likelihood(zeros):
    data = DATA.assign(size=DATA["size"] * (DATA.row >= zeros))
    whole = fit("size ~ x + (1 | g)", data, family="gamma", zi="~1")
    positive = fit("size ~ x + (1 | g)", data[zeros:], family="gamma")
    counts = np.array([zeros, len(data) - zeros])
    assert whole.llf == pytest.approx(
        positive.llf + xlogy(counts, counts / len(data)).sum(), abs=1e-5
    )
