"""Marginal means, contrasts and slopes, against emmeans on unbalanced data."""

import itertools
import pickle

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from support import load_data, reference

import aicreport as ar

R = reference("quantities")
DATA = load_data("quantities.csv")
GAP = DATA[~((DATA["a"] == "a2") & (DATA["b"] == "b3"))]
LINEAR = "y ~ a * b + c * x + s"
MIXED = "y ~ treated + a * c + x + (1 | g)"
ZEROS = ("count ~ a + b + offset(log(hours))", {"family": "negative_binomial", "zi": "~ c + s"})
COLUMNS = ["estimate", "se", "lower", "upper", "pvalue"]
WALD = {"interval": "wald"}
RATIOS = {"exponentiate": True}

# The formula, the options of the fit, the factor, the options of both verbs, and of contrasts.
CASES = {
    "linear": (LINEAR, {}, "a", {}, {}),
    "by": (LINEAR, {}, "a", {"by": "b"}, {}),
    "two": (LINEAR, {}, ["b", "c"], {}, {}),
    "at": (LINEAR, {}, "c", {"at": {"x": 70, "b": ["b1", "b3"]}}, {}),
    "indicator": (LINEAR, {}, "s", {}, {}),
    "empty": ("y ~ a * b + x", {"data": GAP}, "a", {}, {}),
    "empty_by": ("y ~ a * b + x", {"data": GAP}, "a", {"by": "b"}, {}),
    "beside_empty": ("y ~ a * b + c", {"data": GAP}, "c", {}, {}),
    "nested": ("y ~ treated / g + a", {}, "treated", {}, {}),
    "beside_nested": ("y ~ treated + g + a", {}, "a", {}, {}),
    "curved": ("y ~ a + poly(x, 2) + log(hours)", {}, "a", {}, {}),
    "logged": ("log(y) ~ a + b", {}, "a", {"scale": "original"}, RATIOS),
    "root": ("sqrt(y) ~ a + b", {}, "a", {"scale": "original"}, {"scale": "link"}),
    "logistic": ("event ~ a + b + x", {"family": "binomial"}, "a", WALD, RATIOS),
    "probit": ("event ~ a + b + x", {"family": "binomial", "link": "probit"}, "a", WALD, {}),
    "poisson": (
        "count ~ b * c + offset(log(hours))", {"family": "poisson"}, "b",
        {"by": "c", **WALD}, RATIOS,
    ),
    "gamma": ("y ~ a + b", {"family": "gamma", "link": "inverse"}, "a", WALD, {}),
    "glmm": ("count ~ a + b + (1 | g)", {"family": "poisson"}, "a", WALD, RATIOS),
    "counts": (*ZEROS, "a", {"scale": "link", **WALD}, {}),
    "zero": (*ZEROS, "c", {"part": "zero", **WALD}, RATIOS),
    "dispersion": (
        "y ~ a", {"dispersion": "~ c + b"}, "c",
        {"part": "dispersion", "scale": "link", **WALD}, {},
    ),
    "weibull": ("Surv(time, status) ~ a + b + x", {"family": "weibull"}, "a", WALD, RATIOS),
    "cox": ("Surv(time, status) ~ a + b + x", {}, "a", WALD, RATIOS),
    "ordinal": ("grade ~ a + b + x", {"family": "ordinal"}, "a", WALD, {}),
}  # fmt: skip


def fitted(formula, data=DATA, **options):
    return ar.fit_models({"m": formula}, data, **options)["m"]


def assert_as_r(result, expected, columns=COLUMNS, rtol=2e-4):
    frame = result.to_frame()
    if result.are_ratios:  # emmeans gives the SE of a ratio, and we give that of its logarithm
        frame["se"] *= frame["estimate"]
    for column in frame.columns.intersection(columns):
        tolerance = 10 * rtol if column == "pvalue" else rtol
        np.testing.assert_allclose(frame[column], expected[column], tolerance, rtol / 10, column)


@pytest.mark.filterwarnings("ignore::aicreport.AicReportWarning")
@pytest.mark.parametrize("name", CASES)
def test_means_and_contrasts_are_those_of_emmeans(name):
    formula, options, factor, both, of_pairs = CASES[name]
    fit = fitted(formula, **options)
    if "means" in R[name]:
        assert_as_r(ar.marginal_means(fit, factor, **both), R[name]["means"])
    pairs = ar.contrasts(fit, factor, **both | of_pairs)
    assert list(pairs.to_frame()) == COLUMNS
    assert_as_r(pairs, R[name]["pairs"])


@pytest.mark.parametrize("reml", [False, True])
@pytest.mark.parametrize(
    ("name", "factor", "by"), [("mixed", "a", "c"), ("between", "treated", None)]
)
def test_a_linear_mixed_model_has_satterthwaites_limits_and_tests(name, factor, by, reml):
    fit, columns = fitted(MIXED, reml=reml), COLUMNS if reml else COLUMNS[2:]
    assert_as_r(ar.marginal_means(fit, factor, by=by), R[name]["means"], columns, 1e-3)
    assert_as_r(ar.contrasts(fit, factor, by=by), R[name]["pairs"], columns, 1e-3)


def test_a_users_own_fit_gives_the_same(engine):
    fit = smf.ols(LINEAR, DATA).fit()
    assert_as_r(ar.marginal_means(fit, "a"), R["linear"]["means"])
    assert_as_r(ar.contrasts(fit, "a", by="b"), R["by"]["pairs"])
    counts = smf.poisson("count ~ b * c", DATA, exposure=DATA["hours"]).fit(disp=False)
    assert_as_r(ar.marginal_means(counts, "b", by="c", **WALD), R["poisson"]["means"])


def test_coding_and_standardising_change_nothing():
    for fit in (
        fitted(LINEAR, standardise="sd"),
        smf.ols("y ~ C(a, Sum) * b + c * x + s", DATA).fit(),
    ):
        assert_as_r(ar.contrasts(fit, "a"), R["linear"]["pairs"])


@pytest.mark.parametrize("method", R["adjusted"])
def test_other_adjustments(method):
    assert_as_r(ar.contrasts(fitted(LINEAR), "a", adjust=method), R["adjusted"][method])


def test_each_level_against_a_reference():
    fit = fitted(LINEAR)
    against = ar.contrasts(fit, "a", reference=" A2", adjust="none")
    assert list(against.to_frame().index) == ["a1 - a2", "a3 - a2", "a4 - a2"]
    assert_as_r(against, R["reference"])
    tukey = ar.contrasts(fit, "a", reference="a1").to_frame()["pvalue"]
    np.testing.assert_allclose(tukey, R["linear"]["pairs"]["pvalue"][:3], 1e-3, 1e-9)


def test_slopes_are_those_of_emtrends():
    for options in ({}, {"standardise": "2sd"}):
        fit = fitted("y ~ a * x + b * x + c", **options)
        assert_as_r(ar.slopes(fit, "x", by="a"), R["slopes"], rtol=1e-5)
        assert_as_r(ar.contrasts(fit, "a", slope="x"), R["slope_pairs"], rtol=1e-5)
    curved = fitted("event ~ c * x + I(x^2)", family="binomial")
    tangents = ar.slopes(curved, "x", by="c", scale="response", **WALD)
    assert_as_r(tangents, R["tangents"])
    assert "x = " in " ".join(tangents.notes)


def test_tangents_at_chosen_values():
    fit = fitted("y ~ log(x)")
    frame = ar.slopes(fit, "x", by={"x": [0.01, 30, 60]}).to_frame()
    np.testing.assert_allclose(frame["estimate"], fit.params.iloc[1] / frame.index, 1e-6)


@pytest.mark.parametrize("family", ["gaussian", "poisson"])
def test_a_set_and_a_search_average_each_models_own(family):
    formula = f"{'y' if family == 'gaussian' else 'event'} ~ a + c * x"
    search = ar.dredge(fitted(formula, family=family))
    table = ar.aictab({name: search[name] for name in search})
    grid = pd.DataFrame(
        itertools.product(["a1", "a2", "a3", "a4"], ["c1", "c2"]), columns=["a", "c"]
    ).assign(x=DATA["x"].mean())
    linear = np.array([table[name].predict(grid, which="linear") for name in table])
    linear = linear.reshape(len(table), 4, 2).mean(2)
    means = table.weight @ (linear if family == "gaussian" else np.exp(linear))
    for models in (search, table):
        np.testing.assert_allclose(ar.marginal_means(models, "a").to_frame()["estimate"], means)
        pairs = ar.contrasts(models, "a", reference="a1").to_frame()
        np.testing.assert_allclose(
            pairs["estimate"], table.weight @ (linear - linear[:, :1])[:, 1:]
        )
        assert "pvalue" not in pairs
    for verb, name in ((ar.contrasts, "c"), (ar.slopes, "x")):
        np.testing.assert_allclose(
            verb(search, name).to_frame(), verb(table, name).to_frame(), 1e-5
        )
    wide = ar.contrasts(table, "a", reference="a1", adjust="bonferroni").to_frame()
    each = ar.contrasts(table, "a", reference="a1", level=1 - 0.05 / 3).to_frame()
    np.testing.assert_allclose(wide, each, 1e-6)


def test_a_zero_inflated_mean_is_the_overall_mean():
    fit = fitted(ZEROS[0], **ZEROS[1])
    counts = ar.marginal_means(fit, "a", scale="link").to_frame()["estimate"]
    zero = ar.marginal_means(fit, part="zero").to_frame()["estimate"].item()
    overall = ar.marginal_means(fit, "a").to_frame()["estimate"]
    np.testing.assert_allclose(overall, (1 - zero) * np.exp(counts))


@pytest.mark.parametrize("family", ["ordinal", "multinomial"])
def test_categories_have_probabilities(family):
    fit = fitted("grade ~ a + x", family=family)
    frame = ar.marginal_means(fit, "a").to_frame()
    rows = pd.DataFrame({"a": ["a1", "a2", "a3", "a4"], "x": DATA["x"].mean()})
    chances = fit.predict(rows).to_numpy()
    np.testing.assert_allclose(frame["estimate"], chances.ravel())
    if family == "multinomial":
        odds = chances[:, 1:] / chances[:, :1]
        ratios = ar.contrasts(fit, "a", reference="a1", **RATIOS).to_frame()["estimate"]
        np.testing.assert_allclose(ratios, (odds[1:] / odds[0]).ravel())


def test_many_factors_need_no_full_grid():
    generator = np.random.default_rng(1)
    names = [f"f{i}" for i in range(14)]
    data = pd.DataFrame(
        {n: generator.choice(list("abcde")[: 3 + i % 3], 300) for i, n in enumerate(names)}
    )
    data["y"] = generator.normal(size=300)
    coded = smf.ols("y ~ " + " + ".join(f"C({name}, Sum)" for name in names), data).fit()
    overall = ar.marginal_means(fitted("y ~ " + " + ".join(names), data)).to_frame()
    np.testing.assert_allclose(overall.iloc[0, :2], [coded.params.iloc[0], coded.bse.iloc[0]])


@pytest.mark.filterwarnings("ignore::aicreport.AicReportWarning")
def test_what_cannot_be_estimated_is_named():
    fit = fitted("y ~ a * b + c", GAP)
    means = ar.marginal_means(fit, "a")
    assert list(means.to_frame().index) == ["a1", "a3", "a4"]
    assert any("Left out" in note and "a = a2" in note for note in means.notes)
    assert any("a1 − a2 for b = b3" in note for note in ar.contrasts(fit, "a", by="b").notes)
    with pytest.raises(ar.AicReportError, match="None of these can be estimated"):
        ar.marginal_means(fit, "c")
    assert len(ar.marginal_means(ar.dredge(fit), ["a", "b"])) == 11


def test_an_infinite_ratio_is_left_out():
    data = DATA.assign(count=DATA["count"] * (DATA["b"] != "b3"))
    ratios = ar.contrasts(fitted("count ~ b", data, family="poisson"), "b", **RATIOS)
    means = data.groupby("b")["count"].mean()
    assert ratios.to_frame()["estimate"].to_dict() == pytest.approx(
        {"b1 / b2": means["b1"] / means["b2"]}
    )
    assert any("b1 / b3; b2 / b3" in note for note in ratios.notes)


def test_strata_are_compared_within_and_not_between():
    fit = fitted("Surv(time, status) ~ a + strata(c)")
    with pytest.raises(ar.AicReportError, match="between strata cannot be estimated"):
        ar.contrasts(fit, "c")
    ratio = ar.contrasts(fit, "a", by="c", reference="a1", **RATIOS).to_frame()["estimate"]
    np.testing.assert_allclose(ratio, np.tile(np.exp(fit.params), 2))


@pytest.mark.parametrize(
    ("verb", "name", "options", "message"),
    [
        (ar.marginal_means, "x", {}, "is a number, not a factor"),
        (ar.marginal_means, "hours", {}, "No model has 'hours'"),
        (ar.marginal_means, "a", {"by": "a"}, "in by= too"),
        (ar.marginal_means, "a", {"at": {"b": "b9"}}, "b9"),
        (ar.marginal_means, "a", {"part": "zero"}, "No model has a formula for a zero part"),
        (ar.marginal_means, "a", {"scale": "original"}, "no transformation"),
        (ar.contrasts, "a", {"reference": "a9"}, "not a level of 'a'"),
        (ar.contrasts, "a", {"adjust": "tuckey"}, "tukey"),
        (ar.contrasts, "a", RATIOS, "not ratios"),
        (ar.slopes, "a", {}, "has no slope"),
    ],
)
def test_refusals(verb, name, options, message):
    with pytest.raises(ar.AicReportError, match=message):
        verb(fitted(LINEAR), name, **options)


def test_a_factor_of_another_part_is_not_given_a_contrast_of_zero():
    fit = fitted(ZEROS[0], **ZEROS[1])
    with pytest.raises(ar.AicReportError, match="only in another part"):
        ar.contrasts(fit, "c")
    zeros = ar.marginal_means(fit, "c", part="zero").to_frame()["estimate"]
    ratio = ar.contrasts(fit, "c", scale="response", **RATIOS).to_frame()["estimate"].item()
    assert ratio == pytest.approx((1 - zeros["c1"]) / (1 - zeros["c2"]))


def test_results_pickle_and_come_in_panels():
    fits = ar.fit_models(["y ~ a * x"], DATA, by="c")
    for verb, name in ((ar.marginal_means, "a"), (ar.contrasts, "a"), (ar.slopes, "x")):
        panels = pickle.loads(pickle.dumps(verb(fits, name)))
        alone = verb(fitted("y ~ a * x", DATA[DATA["c"] == "c2"]), name)
        np.testing.assert_allclose(panels["c2"].to_frame(), alone.to_frame())
        assert "c2" in str(panels)
