"""scikit-learn's regressions."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from others import PLAIN, matches, need, scikit

import aicreport as ar

pytestmark = pytest.mark.filterwarnings("ignore")
FREE = {
    "LinearRegression": {},
    "LogisticRegression": {"C": np.inf},
    "PoissonRegressor": {"alpha": 0},
    "GammaRegressor": {"alpha": 0},
}
PAIR = ["x", "z"]


def fitted(name, *data, **options):
    return ar.as_fit(*scikit(name, *data, **FREE[name] | options))


@pytest.mark.parametrize("units", [(1, 0), ([1e6, 1e-3], 0), (10, 2000)])
@pytest.mark.parametrize(
    ("name", "response", "weights", "key"),
    [
        ("LogisticRegression", "binary", None, "logit"),
        ("LogisticRegression", "grade", None, "multinomial"),
        ("PoissonRegressor", "count", None, "poisson"),
        ("PoissonRegressor", "count", "freq", "poisson_frequencies"),
        ("GammaRegressor", "pos", None, "gamma_log"),
        ("GammaRegressor", "pos", "w", "gamma_weights"),
    ],
)
def test_likelihoods_are_rs_in_any_units(name, response, weights, key, units, data):
    x = data[PAIR] * units[0] + units[1]
    assert matches(fitted(name, x, data[response], data.get(weights)), PLAIN[key])


def test_linear_regressions_are_rs(data):
    x = pd.get_dummies(data[["x", "f"]], drop_first=True)
    assert matches(fitted("LinearRegression", x, data[["y"]]), PLAIN["ols"])
    assert matches(fitted("LinearRegression", x.values.tolist(), data.y, data.w), PLAIN["wls"])
    assert matches(
        fitted("LinearRegression", pd.get_dummies(data[["x", "f"]]), data.y), PLAIN["ols"]
    )
    through = fitted("LinearRegression", data[PAIR], data.y, fit_intercept=False)
    assert matches(through, PLAIN["ols_no_intercept"])
    kept = fitted("LinearRegression", x, data.y, np.arange(120) >= 20)
    assert (kept.nobs, kept.loglik) == (
        100,
        pytest.approx(smf.ols("y ~ x + f", data[20:]).fit().llf),
    )


def test_it_is_averaged_and_searched_beside_other_fits(data):
    ours, theirs = fitted("LinearRegression", data[PAIR], data.y), smf.ols("y ~ x + z", data).fit()
    small = smf.ols("y ~ x", data).fit()
    for verb in (ar.modavg, lambda fits: ar.modavg_pred(fits, along="x")):
        pd.testing.assert_frame_equal(
            verb([ours, small]).to_frame(), verb([theirs, small]).to_frame()
        )
    table = ar.dredge(ours)
    assert table.fit("x").loglik == pytest.approx(small.llf)
    assert "scikit-learn" in ar.methods_text(table)


def test_classes_are_predicted_as_scikit_learn_predicts_them(data):
    x = data[PAIR].to_numpy()
    for y, shown in ((data.binary.map({0: "no", 1: "yes"}), slice(1, 2)), (data.f, slice(3))):
        model, given = scikit("LogisticRegression", x, y, C=1e9, tol=1e-9)
        predicted = ar.modavg_pred([ar.as_fit(model, given)], x[:2]).to_frame()["estimate"]
        assert predicted.to_numpy() == pytest.approx(
            model.predict_proba(x[:2])[:, shown].ravel(), 1e-4
        )


def test_different_bare_arrays_are_ranked_but_not_averaged(data):
    table = ar.aictab([fitted("LinearRegression", data[[name]].values, data.y) for name in PAIR])
    with pytest.raises(ar.IncomparableModelsError, match="different values"):
        ar.modavg_pred(table, np.array([[1.0]]))


@pytest.mark.parametrize(
    ("name", "response", "options", "message"),
    [
        ("LogisticRegression", "binary", {}, "C=np.inf"),
        ("PoissonRegressor", "count", {}, "alpha=0"),
        ("GammaRegressor", "pos", {}, "alpha=0"),
        ("LogisticRegression", "binary", {"C": np.inf, "class_weight": "balanced"}, "class_weight"),
        ("PoissonRegressor", "pos", {"alpha": 0}, "not a count"),
        ("LinearRegression", "y", {"positive": True}, "positive"),
        ("LinearRegression", ["y", "pos"], {}, "several responses"),
        ("Ridge", "y", {}, "penalised"),
        ("Lasso", "y", {}, "penalised"),
        ("LogisticRegressionCV", "binary", {"Cs": 1, "cv": 2}, "penalised"),
    ],
)
def test_fits_without_a_likelihood(name, response, options, message, data):
    with pytest.raises(ar.UnsupportedModelError, match=message):
        ar.as_fit(*scikit(name, data[PAIR], data[response], **options))


def test_sampling_weights_and_pipelines(data):
    with pytest.raises(ar.UnsupportedModelError, match="sampling weights"):
        fitted("LogisticRegression", data[PAIR], data.binary, data.w)
    steps = (
        need("sklearn.preprocessing").StandardScaler(),
        need("sklearn.linear_model").PoissonRegressor(alpha=0),
    )
    x, y = data[PAIR], data["count"]
    pipeline = need("sklearn.pipeline").make_pipeline(*steps).fit(x, y)
    with pytest.raises(ar.UnsupportedModelError, match="last step"):
        ar.as_fit(pipeline, (x, y))
    assert matches(ar.as_fit(pipeline[-1], (pipeline[:-1].transform(x), y)), PLAIN["poisson"])


@pytest.mark.parametrize(
    ("name", "response"), list(zip(FREE, ["y", "binary", "count", "pos"], strict=True))
)
def test_other_data_are_refused(name, response, data):
    model, (x, y, _) = scikit(name, data[PAIR], data[response], data.freq, **FREE[name])
    for wrong in ((x, y), (x, y[::-1], data.freq), (x[["x"]], y), x):
        with pytest.raises(ar.AicReportError, match="not the data"):
            ar.as_fit(model, wrong)
