"""The options of lmfit and of scipy.stats.fit that change the likelihood, n or K."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from others import need
from scipy import stats

import aicreport as ar


def line(x, a=1.0, b=1.0):
    return a + b * x


def numbers(result):
    fit = ar.as_fit(result)
    return fit.loglik, fit.k, fit.nobs


@pytest.mark.parametrize(
    ("gaps", "kind"), [("y", pd.Series), *((gaps, np.array) for gaps in ("y", "x", "w", "yxw"))]
)
def test_omitted_rows_are_not_counted(gaps, kind, data):
    for row, column in enumerate(gaps):
        data.loc[row, column] = np.nan
    model = need("lmfit").Model(line, nan_policy="omit")
    result = model.fit(kind(data.y), x=kind(data.x), weights=kind(data.w**0.5))
    rows = data.dropna(subset=list(gaps))
    plain = smf.wls("y ~ x", rows, weights=rows.w).fit()
    assert numbers(result) == pytest.approx((plain.llf, 3, len(rows)))
    predicted = ar.modavg_pred(result, {"x": [0.0]}).to_frame()["estimate"]
    assert predicted.iloc[0] == pytest.approx(plain.params["Intercept"])


def test_rows_where_the_function_is_undefined_are_refused(data):
    model = need("lmfit").Model(lambda x, a=1.0: a * np.sqrt(x - 1), nan_policy="omit")
    with np.errstate(invalid="ignore"):
        result = model.fit(data.y.to_numpy(), x=np.arange(120.0))
    with pytest.raises(ar.UnsupportedModelError, match="undefined in 1 of its rows"):
        ar.as_fit(result)


def test_rows_without_weight_are_not_counted_whatever_the_shape_of_x(data):
    weights, x = (data.index >= 10).astype(float), data[["x", "z"]].to_numpy().T
    model = need("lmfit").Model(lambda x, a=0.0, b=0.0, c=0.0: a + b * x[0] + c * x[1])
    result = model.fit(data.y.to_numpy(), x=x, weights=weights)
    assert numbers(result) == pytest.approx((smf.ols("y ~ x + z", data[10:]).fit().llf, 4, 110))


@pytest.mark.parametrize(
    ("slope", "formula", "k"),
    [
        ({"value": 2, "vary": False}, "I(y - 2 * x) ~ 1", 2),
        ({"expr": "2 * a"}, "y ~ 0 + I(1 + 2 * x)", 2),
        ({"value": 51, "min": 50}, "I(y - 50 * x) ~ 1", 3),
    ],
)
def test_fixed_tied_and_bounded_parameters(slope, formula, k, data):
    model = need("lmfit").Model(line)
    result = model.fit(data.y.to_numpy(), model.make_params(b=slope), x=data.x.to_numpy())
    assert numbers(result) == pytest.approx((smf.ols(formula, data).fit().llf, k, 120))


@pytest.mark.parametrize(
    "options",
    [
        {"method": "least_squares"}, {"method": "nelder"}, {"method": "powell"},
        {"method": "lbfgsb"}, {"method": "cobyla"}, {"calc_covar": False}, {"scale_covar": False},
        {"iter_cb": lambda params, step, *rest, **more: step > 2}, {"weights": 3.0},
    ],
)  # fmt: skip
def test_options_that_change_nothing(options, data):
    result = need("lmfit").Model(line).fit(data.y.to_numpy(), x=data.x.to_numpy(), **options)
    assert numbers(result) == pytest.approx((smf.ols("y ~ x", data).fit().llf, 3, 120))


def test_a_model_with_residuals_of_its_own_is_refused(data):
    class Relative(need("lmfit").Model):
        def _residual(self, params, data, weights, **variables):
            return 1 - self.eval(params, **variables) / data

    with pytest.raises(ar.UnsupportedModelError, match="data − model"):
        ar.as_fit(Relative(line).fit(data.pos.to_numpy(), x=data.x.to_numpy()))


def test_complex_data_are_refused(data):
    result = need("lmfit").Model(line).fit(data.y.to_numpy(), x=data.x.to_numpy())
    result.data = result.data + 1j
    with pytest.raises(ar.UnsupportedModelError, match="real and imaginary"):
        ar.as_fit(result)


def test_minimize_counts_only_the_residuals_that_it_kept(data):
    lmfit = need("lmfit")
    data.loc[:4, "y"] = np.nan
    x, y = data.x.to_numpy(), data.y.to_numpy()
    for method in ("leastsq", "least_squares", "nelder"):
        result = lmfit.minimize(
            lambda p: y - line(x, p["a"], p["b"]), lmfit.create_params(a=1, b=1), method,
            nan_policy="omit",
        )  # fmt: skip
        assert numbers(result) == pytest.approx((smf.ols("y ~ x", data).fit().llf, 3, 115))


@pytest.mark.parametrize(
    "options", [{"method": "mse"}, {"guess": {"loc": 1, "scale": 2}}, {"optimizer": "lazy"}]
)
def test_scipys_fit_is_taken_to_the_maximum_likelihood(options, data):
    from scipy.optimize import differential_evolution

    def optimizer(*arguments, **more):
        lazy = {"maxiter": 1, "polish": False} if "optimizer" in options else {}
        return differential_evolution(*arguments, seed=0, **more, **lazy)

    bounds = {"loc": (-9, 9), "scale": (0.1, 9)}
    result = stats.fit(stats.norm, data.pos, bounds, **options | {"optimizer": optimizer})
    assert numbers(result) == pytest.approx((smf.ols("pos ~ 1", data).fit().llf, 2, 120))


def test_an_estimate_on_a_round_bound_is_said_to_be_fixed(data):
    result = stats.fit(stats.norm, data.pos, {"loc": (50, 60), "scale": (1, 99)})
    sd = np.sqrt(np.mean((data.pos - 50) ** 2))
    assert numbers(result) == pytest.approx((stats.norm.logpdf(data.pos, 50, sd).sum(), 1, 120))
    assert "loc = 50 fixed" in " ".join(ar.aictab([result]).notes)
