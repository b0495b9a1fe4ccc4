"""Searches over ARIMA and VAR orders."""

import pickle

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy import signal
from statsmodels.tsa.api import ARIMA, VAR
from support import reference

import aicreport as ar

FROM_R = reference("other_models")


def test_arima_grid(data):
    from_r = reference("likelihoods")
    table = ar.dredge_arima(data.walk, p=1, d=1, q=0, P=1, D=1, s=4)
    row = table.to_frame(columns=["K", "n", "loglik"]).loc["ARIMA(1,1,0)(1,1,0)[4]"]
    assert row.to_list() == pytest.approx([3, 115, from_r["sarima"]["loglik"]], abs=1e-3)
    assert len(table) == 4 and "exhaustive" in ar.methods_text(table)
    gaps = ar.dredge_arima(data.ar.mask(data.index.isin([9, 49, 50])), p=[1], q=[1])
    assert gaps.to_frame()["loglik"].iloc[0] == pytest.approx(
        from_r["arma_gaps"]["loglik"], abs=1e-3
    )
    with pytest.raises(ar.AicReportError, match="differencing"):
        ar.dredge_arima(data.walk, d=[0, 1])


@pytest.mark.parametrize(("d", "trend"), [(0, "c"), (1, "t")])
def test_arima_forecasts_with_regressors(d, trend, data):
    table = ar.dredge_arima(data.ar, p=[1], d=d, q=0, exog=data[["x"]], constant=True)
    direct = ARIMA(data.ar, data[["x"]], order=(1, d, 0), trend=trend).fit()
    found = ar.modavg_pred(table, data.head(3)).to_frame()["estimate"]
    assert found.to_list() == pytest.approx(
        direct.forecast(3, exog=data[["x"]].head(3)).to_list(), rel=1e-3
    )
    assert ar.modavg(table).to_frame()["se"].to_list() == pytest.approx(
        direct.bse.iloc[:3].to_list(), rel=1e-2
    )


@pytest.mark.parametrize(("level", "unit"), [(1e6, 1), (0, 1e-5), (0, 1e5)])
def test_an_arima_search_does_not_depend_on_level_or_units(level, unit, data):
    plain, moved = (
        ar.dredge_arima(y, p=1, d=1, q=0, D=1, s=4) for y in (data.walk, level + unit * data.walk)
    )
    expected, found = (ar.modavg_pred(each, 2).to_frame() for each in (plain, moved))
    assert ((found["estimate"] - level) / unit).to_list() == pytest.approx(
        expected["estimate"].to_list(), rel=1e-5
    )
    assert (found["se"] / unit).to_list() == pytest.approx(expected["se"].to_list(), rel=1e-3)
    pd.testing.assert_frame_equal(
        ar.modavg(moved).to_frame(), ar.modavg(plain).to_frame(), rtol=1e-3
    )


def test_the_airline_model_on_a_series_with_gaps():
    co2 = sm.datasets.co2.load().data["co2"].resample("MS").mean()[:120]
    table = ar.dredge_arima(co2, p=0, d=1, q=[1], D=1, Q=[1], s=12)
    plain = ar.as_fit(ARIMA(co2, order=(0, 1, 1), seasonal_order=(0, 1, 1, 12)).fit())
    assert table.to_frame()["loglik"].to_list() == pytest.approx([plain.loglik], abs=0.02)


def test_drift_is_searched(data):
    table = ar.dredge_arima(data.walk + 0.6 * np.arange(1, 121), p=0, d=1, q=[1])
    found = table.to_frame().loc[["ARIMA(0,1,1)", "ARIMA(0,1,1) + drift"]]
    assert found["loglik"].to_list() == pytest.approx(FROM_R["drifting"], abs=1e-3)
    assert found["K"].to_list() == [2, 3] and "drift" in ar.methods_text(table)
    assert ar.modavg(table, "drift").to_frame()["estimate"].iloc[0] == pytest.approx(0.6, abs=0.3)
    for options in ({"constant": False}, {"exog": np.arange(120.0)}):
        assert len(ar.dredge_arima(data.walk, p=0, d=1, q=[1], **options)) == 1


def test_an_arima_search_equals_its_fits(data):
    y = data.walk * 1e3
    table = pickle.loads(pickle.dumps(ar.dredge_arima(y, p=1, d=1, q=1)))
    orders = [(p, 1, q) for p in (0, 1) for q in (0, 1)]
    direct = ar.aictab([ARIMA(y, order=o, trend=t).fit() for o in orders for t in "nt"])
    assert table.names(8) == direct.names(8)
    for verb in (lambda t: t, ar.modavg, lambda t: ar.modavg_pred(t, 3)):
        ours, theirs = (verb(each).to_frame().select_dtypes("number") for each in (table, direct))
        assert ours.sort_index().to_numpy() == pytest.approx(
            theirs.sort_index().to_numpy(), 1e-3, 1e-3
        )


def test_var_orders_share_their_rows_and_match_r(data):
    series = data[["walk", "ar", "y"]].head(39)
    table = ar.dredge_var(series, maxlags=3)
    found = table.to_frame(columns=["+n"]).loc[["VAR(1)", "VAR(2)", "VAR(3)"]]
    assert found["loglik"].to_list() == pytest.approx(FROM_R["orders"])
    assert (found["n"] == 36).all() and len(table) == 4
    # Hurvich and Tsai's own form, n log|S| + nm(n + k) / (n - k - m - 1), with the constants.
    spread = np.linalg.slogdet(VAR(series).fit(3).sigma_u_mle)[1]
    expected = 36 * spread + 36 * 3 * (36 + 10) / (36 - 10 - 4) + 36 * 3 * np.log(2 * np.pi)
    assert found["AICc"].iloc[-1] == pytest.approx(expected)
    assert ar.aictab([VAR(series).fit(3)]).to_frame()["AICc"].iloc[0] == pytest.approx(expected)
    assert "Hurvich and Tsai 1993" in ar.methods_text(table)


@pytest.mark.parametrize("trend", ["n", "c", "ct"])
def test_a_var_search_equals_its_fits(trend, data):
    series, exog = data[["walk", "ar"]] * [1e6, 1], data[["x"]]
    table = ar.dredge_var(series, maxlags=[1, 2], trend=trend, exog=exog)
    fits = [VAR(series[2 - p :], exog[2 - p :]).fit(p, trend=trend) for p in (1, 2)]
    for verb in (lambda t: t, lambda t: ar.modavg_pred(t, exog.head(2))):
        ours, theirs = (
            verb(t).to_frame().select_dtypes("number") for t in (table, ar.aictab(fits))
        )
        assert ours.to_numpy() == pytest.approx(theirs.to_numpy())
    assert table[table.best].nobs == 118


def test_var_without_lags_forecasts_the_means(data):
    series = data[["ar", "y"]]
    found = ar.modavg_pred(ar.dredge_var(series.to_numpy(), maxlags=0), 1).to_frame()
    assert found["estimate"].to_list() == pytest.approx(series.mean().to_list())
    assert found["se"].to_list() == pytest.approx(series.std().to_list())
    trending = ar.modavg_pred(ar.dredge_var(series, maxlags=0, trend="ct"), 1).to_frame()
    lines = np.polyfit(range(120), series, 1)
    assert trending["estimate"].to_numpy() == pytest.approx([120, 1] @ lines)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda d: ar.dredge_var(d[["walk"]]), "two or more"),
        (lambda d: ar.dredge_var(d[["walk", "ar"]].drop(5).reindex(d.index)), "gaps"),
        (lambda d: ar.dredge_var(d[["walk", "f"]]), "numeric"),
        (lambda d: ar.dredge_var(d[["walk", "ar"]], maxlags=119), "Lower maxlags"),
        (lambda d: ar.dredge_var(d[["walk", "ar"]].assign(b=2 * d.ar)), "exact fit"),
        (lambda d: ar.dredge_arima(0.1 * np.arange(50), d=1), "constant"),
        (lambda d: ar.dredge_arima(d.walk, d=1, exog=np.ones(120)), "zero"),
    ],
)
def test_series_that_cannot_be_searched(make, message, data):
    with pytest.raises(ar.AicReportError, match=message):
        make(data)


def test_var_leaves_out_the_gaps_at_either_end(data):
    y, exog = data[["walk", "ar"]].diff(), data[["x"]].shift(-2)
    found, expected = ar.dredge_var(y, exog=exog), ar.dredge_var(y[1:-2], exog=exog[1:-2])
    assert found.to_frame().equals(expected.to_frame())
    assert found[found.best].nobs == expected[expected.best].nobs


@pytest.mark.parametrize("seed", range(25))
def test_no_order_ends_below_one_nested_in_it(seed):
    y = signal.lfilter([1], [1, -0.6], np.random.default_rng(seed).normal(size=100))
    loglik = ar.dredge_arima(y, p=2, q=2).to_frame()["loglik"].sort_index().to_numpy().reshape(3, 3)
    assert min(np.diff(loglik, axis=axis).min() for axis in (0, 1)) > -1e-3


def test_a_root_on_the_unit_circle_gets_a_note():
    noise = np.random.default_rng(0).normal(size=200)
    assert "unit circle" in " ".join(ar.dredge_arima(noise, p=0, d=1, q=1).notes)
    assert "unit circle" not in " ".join(ar.dredge_arima(noise, p=1, q=0).notes)
