"""The tables, sentences and plots of predictions, marginal means, contrasts and slopes."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from support import load_data, reference

import aicreport as ar

Figure = pytest.importorskip("matplotlib.figure").Figure
R, DATA = reference("quantities"), load_data("quantities.csv")


def drawn(result, **options):
    return ar.plot_predictions(result, ax=Figure().subplots(), **options)


def points(ax):
    return [line for line in ax.lines if line.get_alpha()]


@pytest.fixture(scope="module")
def linear():
    return ar.fit_models(["y ~ a * b + c * x + s"], DATA)


def test_a_contrasts_sentence_has_its_direction_and_emmeans_numbers(linear):
    result, pair = ar.contrasts(linear, "s"), R["indicator"]["pairs"]
    estimate, lower, upper = (
        f"{pair[key][0]:.1f}".replace("-", "−") for key in ("estimate", "lower", "upper")
    )
    text = ar.results_text(result.style(digits=1)).to_text()
    assert f"was {estimate} (95% CI {lower} to {upper}; P = {pair['pvalue'][0]:.3f})" in text
    assert "for s = 0 minus s = 1" in text
    assert "averaged over the levels of “a”, “b” and “c”" in text


def test_the_methods_name_the_weights_and_the_adjustment(linear):
    text = ar.methods_text(ar.contrasts(linear, "a", by="b")).to_text()
    for words in (
        "Searle et al. 1980",
        "equal weight",
        "Tukey’s method",
        "within each level of “b”",
    ):
        assert words in text
    assert "averaged the results" not in text
    averaged = ar.contrasts(ar.fit_models(["y ~ a + x", "y ~ x"], DATA), "a")
    text = ar.methods_text(averaged).to_text()
    assert "zero in a model that lacks it" in text
    assert "do not allow for multiple comparisons" in text


def test_labels_reach_tables_and_text(linear):
    labels = {"y": "mass (g)", "x": "age (days)", "c": {"c1": "wild birds", "c2": "captive birds"}}
    pairs, trends = ar.contrasts(linear, "c"), ar.slopes(linear, "x", by="c")
    assert "wild birds − captive birds" in pairs.to_text(labels=labels)
    assert "wild birds minus captive birds" in ar.results_text(pairs, labels=labels)
    assert "per day of age" in ar.results_text(trends, labels=labels)


def test_every_result_goes_into_a_report(linear):
    results = [
        ar.marginal_means(linear, "a", by="c"),
        ar.contrasts(linear, "a", by="c"),
        ar.slopes(linear, "x", by="c"),
        ar.modavg_function(linear, lambda p: {"per decade": 10 * p["x"]}),
    ]
    page = ar.report(*results).to_html()
    for words in ("Marginal means", "a1 − a2", "per decade"):
        assert words in page


def test_a_reference_has_no_row_in_the_table(linear):
    effect = ar.modavg_effect(linear, along="a")
    assert len(effect.to_frame()) == 4
    assert effect.describe().n_rows == 3


def test_contrasts_are_drawn_in_rows_and_with_data_as_their_means(linear):
    pairs = ar.contrasts(linear, "a", by="b")
    ax = drawn(pairs)
    assert [tick.get_text() for tick in ax.get_yticklabels()][:2] == ["a1 − a2", "a1 − a3"]
    estimates = np.concatenate([line.get_xdata() for line in ax.lines[:3]])
    np.testing.assert_allclose(estimates, R["by"]["pairs"]["estimate"])
    ax = drawn(pairs, data=True)
    observed = np.concatenate([line.get_ydata() for line in points(ax)])
    np.testing.assert_allclose(np.sort(observed), np.sort(DATA["y"]))
    means = [line for line in ax.lines if not line.get_alpha()]
    assert [line.get_marker() for line in means] == [line.get_marker() for line in points(ax)]


def test_slopes_are_drawn_with_data_as_their_lines(linear):
    trends = ar.slopes(linear, "x", by="c")
    lines = [line for line in drawn(trends, data=True).lines if not line.get_alpha()]
    slopes = [np.polyfit(*line.get_data(), 1)[0] for line in lines]
    np.testing.assert_allclose(slopes, trends.to_frame()["estimate"])


def test_observations_are_on_the_scale_of_the_means():
    medians = ar.marginal_means(ar.fit_models(["log(y) ~ a"], DATA), "a", scale="original")
    np.testing.assert_allclose(points(drawn(medians, data=True))[0].get_ydata(), DATA["y"])
    chances = ar.marginal_means(ar.fit_models(["grade ~ c"], DATA, family="multinomial"), "c")
    shares = [line.get_ydata() for line in points(drawn(chances, data=True))]
    np.testing.assert_allclose(shares, pd.crosstab(DATA["grade"], DATA["c"], normalize="columns"))


def test_a_factor_of_numbers_is_drawn_as_points():
    data = DATA.assign(year=95 + DATA.index % 4)
    effect = ar.modavg_effect(ar.fit_models(["y ~ factor(year)"], data), along="year")
    ax = drawn(effect)
    assert [tick.get_text() for tick in ax.get_xticklabels()] == ["95", "96", "97", "98"]
    assert ax.lines[0].get_linestyle() == "None"


@pytest.mark.parametrize("control", [[], [0.0]])
def test_doses_over_decades_have_a_log_grid(control):
    dose = np.repeat([*control, *np.logspace(-11, -5, 7)], 4)
    noise = np.random.default_rng(0).normal(0, 0.05, len(dose))
    data = pd.DataFrame({"dose": dose, "y": dose / (dose + 1e-8) + noise})
    curve = ar.modavg_pred(ar.fit_models(["y ~ I(dose / (dose + 1e-8))"], data), along="dose")
    grid = curve.to_frame()["dose"].to_numpy()
    np.testing.assert_allclose(grid, [*control, *np.logspace(-11, -5, 50 - len(control))])
    assert "1.0\u00a0×\u00a010⁻¹¹" in curve.to_markdown()
    assert drawn(curve, data=True).get_xscale() == ("symlog" if control else "log")


@pytest.mark.parametrize("dated", [False, True])
def test_a_forecast_shows_its_history(dated):
    series = pd.Series(np.random.default_rng(0).normal(size=80).cumsum(), name="level")
    if dated:
        series.index = pd.date_range("2001-01-01", periods=80, freq="MS")
    forecast = ar.modavg_pred(sm.tsa.ARIMA(series, order=(1, 1, 0)).fit(), 6)
    x, y = drawn(forecast, data=True).lines[-1].get_data()
    np.testing.assert_allclose(y, series[-50:])
    assert list(x) == list(series.index[-50:] if dated else range(-49, 1))
