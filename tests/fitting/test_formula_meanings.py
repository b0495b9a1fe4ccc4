"""Formulas whose meaning depends on other rows, on centring, or on how they were printed."""

import numpy as np
import pytest
import statsmodels.formula.api as smf

import aicreport as ar

pytestmark = pytest.mark.filterwarnings("ignore:Left out")


def fit(formula, data, **options):
    return ar.fit_models({"m": formula}, data, **options)["m"]


@pytest.mark.parametrize(
    "code", ["I(n*n*n*n)", "I(-n*n*-n*n + 1)", "np.square(n*n)", "np.power(n, 4)"]
)
def test_products_of_large_whole_numbers_do_not_overflow(code, births):
    column = fit(f"bwt ~ {code}", births.assign(n=births.lwt * 10**4)).model.exog[:, 1]
    np.testing.assert_allclose(column, (births.lwt * 1e4) ** 4)


def test_whole_numbers_name_their_levels_as_whole(births):
    assert "factor(10*age %/% 10)[T.20]" in fit("bwt ~ factor(10*age %/% 10)", births).params


@pytest.mark.parametrize("code", ["factor(ui, levels=c('1', '0'))", "relevel(race, 'white ')"])
def test_levels_that_a_formula_spells_otherwise_are_found_in_newdata(code, births):
    fitted = fit(f"bwt ~ {code}", births)
    np.testing.assert_allclose(fitted.predict(births[:5]), fitted.fittedvalues[:5])


@pytest.mark.parametrize(("response", "family"), [("binary", "binomial"), ("pos", "gamma")])
def test_a_bare_random_intercept_is_lme4s(response, family, data):
    bare, bracketed = (fit(f"{response} ~ {s}", data, family=family) for s in ("1|g", "(1|g)"))
    assert bare.params.equals(bracketed.params) and bare.llf == bracketed.llf


def previous(values):
    return values.shift()


@pytest.mark.parametrize(
    "terms",
    [
        "x.shift(1)", "x + y.shift(2)", "x.diff() * f", "x.rolling(3).mean()", "x.cumsum()",
        "previous(x) + x", "x.groupby(g).shift(1)", "x.fillna(0) + x.isna()",
    ],
)  # fmt: skip
@pytest.mark.parametrize("gaps", [False, True])
def test_a_lag_counts_incomplete_rows_as_statsmodels_does(terms, gaps, data):
    if gaps:
        data = data.assign(x=data.x.mask(data.index == 40), y=data.y.mask(data.index == 70))
    ours, theirs = fit(f"y ~ {terms}", data), smf.ols(f"y ~ {terms}", data).fit()
    assert (ours.nobs, ours.llf) == (theirs.nobs, pytest.approx(theirs.llf))


def test_a_lag_counts_rows_of_no_weight(data):
    lagged = data.assign(lag=data.x.shift())
    assert fit("y ~ x.shift(1)", data, weights="w0").llf == pytest.approx(
        fit("y ~ lag", lagged, weights="w0").llf
    )


@pytest.mark.parametrize(
    ("term", "advice"),
    [
        ("ar1(f + 0 | g)", r"correlation=cor_ar1\("),
        ("s(x, k = 5)", "no penalised smooths"),
        ("diag(x | g)", r"\(x \|\| group\)"),
        ("toep(f + 0 | g)", "no such covariance"),
        ("x:dispersion(f)", "a term of its own"),
    ],
)
def test_a_term_of_another_package_is_answered_with_ours(term, advice, data):
    with pytest.raises(ar.AicReportError, match=advice):
        fit(f"y ~ z + {term}", data)


@pytest.mark.parametrize(
    ("formula", "options"),
    [
        ("y ~ x + (1|g)", {"dispersion": "~ f + z"}),
        ("zeros ~ x", {"family": "negative_binomial", "zi": "~ z", "dispersion": "~ x"}),
        ("I(share * (x < 1)) ~ z", {"family": "beta", "zi": "~ z", "dispersion": "~ x"}),
        ("I(pos * (x < 1)) ~ z", {"family": "gamma", "zi": "~ z"}),
        ("Surv(time, event) ~ x + z + strata(f)", {"family": "weibull"}),
        ("Surv(time, event) ~ z + x * strata(f)", {}),
    ],
)
def test_the_printed_formula_of_a_submodel_gives_it_again(formula, options, data):
    table = ar.dredge(fit(formula, data, **options))
    for name in table:
        submodel = table[name]
        again = fit(submodel.formula, data, family=options.get("family"))
        assert ar.as_fit(again).k == ar.as_fit(submodel).k, submodel.formula
        assert again.llf == pytest.approx(submodel.llf, abs=1e-4), submodel.formula


def test_a_dispersion_given_twice_is_refused(data):
    with pytest.raises(ar.AicReportError, match="more than one dispersion part"):
        fit("y ~ x + dispersion(f)", data, dispersion="~ z")


def test_a_comment_is_no_part_of_the_printed_formula(data):
    assert fit("y ~ x + # the dose\n I(f == '#')", data.replace("a", "#")).formula == (
        "y ~ x + I(f == '#')"
    )


@pytest.mark.parametrize(
    ("formula", "note"),
    [
        ("y ~ x + (0 + x | g)", "random slope"), ("y ~ x + (x || g)", "random slope"),
        ("y ~ I(x^2)", "lower term"), ("y ~ x + x:z", "lower term"), ("y ~ 0 + x", "lower term"),
        ("y ~ x:f", "lower term"), ("y ~ x + dispersion(x:z)", "lower term"),
        ("y ~ x + (x | g)", None), ("y ~ x * z + I(x^2) + I(x^3)", None), ("y ~ f / x", None),
        ("y ~ 0 + f + log(x)", None), ("y ~ poly(x, 2) + I(x^3)", None),
        ("Surv(time, event) ~ x * strata(f)", None),
    ],
)  # fmt: skip
def test_the_notes_say_when_centring_makes_another_model(formula, note, data):
    data = data.assign(x=data.x + 5, y=data.y + data.x * (data.g.factorize()[0] % 3))
    raw, centred = fit(formula, data), fit(formula, data, standardise="sd")
    assert (abs(raw.llf - centred.llf) > 1e-4) == bool(note)
    notes = [text for text in map(str, ar.aictab([centred]).notes) if "another model" in text]
    assert [note in text for text in notes] == [True] * bool(note)
