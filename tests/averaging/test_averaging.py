import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from scipy import stats
from support import reference
from zoo import ZOO, F, L, glm

import aicreport as ar

MUMIN = reference("inference")


@pytest.fixture(params=["linear", "logistic"])
def mumin(request, births):
    response, model = ("bwt", smf.ols) if request.param == "linear" else ("low", smf.logit)
    formulas = {name: f"{response} ~ {side}" for name, side in MUMIN["sides"].items()}
    return ar.aictab(ar.fit_models(formulas, births, model=model)), MUMIN[request.param]


def test_importance_and_nesting_match_mumin(mumin):
    table, expected = mumin
    found = ar.importance(table)
    assert found.to_frame()["weight"].to_dict() == pytest.approx(expected["importance"])
    assert found.to_frame()["n_models"].to_dict() == expected["counts"]
    assert "unbalanced" in " ".join(found.notes) and "unbalanced" in ar.results_text(found)
    assert list(table.subset(nesting=True)) == expected["kept_by_nesting"]


@pytest.mark.parametrize("method", ["sd", "partial_sd"])
def test_standardising_matches_mumin(mumin, method):
    table, expected = mumin
    found = ar.modavg_shrink(table, standardise=method).to_frame()
    response = table.fit(table.best).response
    if method == "sd" and response.categorical:  # which MuMIn also divides by the SD of
        found /= response.values.std(ddof=1)
    for column in ("estimate", "se"):
        assert found[column].to_dict() == pytest.approx(expected[method][column], rel=1e-5)


def test_spellings_of_a_term_are_one_term(data, engine):
    fits = ar.fit_models(["y ~ x * f", "y ~ C(f) * x + z"], data)
    found = ar.modavg(fits).to_frame(columns=["n_models"])["n_models"]
    assert sorted(found) == [1] + [2] * 6
    assert len(ar.modavg(fits, "x : F")) == len(ar.modavg(fits, "f:x")) == 2
    assert len(ar.importance(fits).to_frame()) == 4


def arrays(d, *names):
    return sm.OLS(d.y.values, sm.add_constant(d[list(names)].values)).fit()


CHANGED_MEANING = {
    "interaction": ("x", lambda d: ar.fit_models(["y ~ x + w", "y ~ x + x:np.exp(z) + w"], d)),
    "links": ("x", lambda d: [ZOO["logit"](d), glm("binary ~ x + w", F.Binomial(L.Probit()), d)]),
    "scales": ("x", lambda d: ar.fit_models(["pos ~ x", "np.log(pos) ~ x + w"], d)),
    "coded": (
        "x",
        lambda d: ar.fit_models(["binary ~ x", "I(1 - binary) ~ x + w"], d, model=smf.logit),
    ),
    "reference": (
        "f[T.c]",
        lambda d: ar.fit_models(["y ~ f + w", "y ~ C(f, Treatment('b')) + z"], d),
    ),
    "different predictor": ("x1", lambda d: [arrays(d, "x", "w"), arrays(d, "z", "w")]),
    "collinearity": ("x", lambda d: ar.fit_models(["y ~ x + I(2 * x) + w", "y ~ x"], d)),
}


@pytest.mark.parametrize("reason", CHANGED_MEANING)
@pytest.mark.parametrize("verb", [ar.modavg, ar.modavg_shrink])
def test_a_coefficient_with_two_meanings_is_not_averaged(reason, verb, data):
    name, make = CHANGED_MEANING[reason]
    table = ar.aictab(make(data))
    everything = verb(table, interactions="mean")
    assert name not in everything.to_frame().index and reason in " ".join(everything.notes)
    with pytest.raises(ar.IncomparableModelsError, match=reason):
        verb(table, name, interactions="mean")


def test_levels_ratios_and_headings(births):
    fits = ar.fit_models(["low ~ smoke", "low ~ smoke + lwt"], births, model=smf.logit)
    plain, ratios = (
        ar.modavg(fits, "smoke", level=0.85, interval="wald", exponentiate=flag)
        for flag in (False, True)
    )
    estimate, se, *limits = plain.to_frame().iloc[0]
    assert limits == pytest.approx(stats.norm.interval(0.85, estimate, se))
    assert ratios.to_frame().iloc[0].to_list() == pytest.approx(
        [np.exp(estimate), se, *np.exp(limits)]
    )
    assert "odds ratios (conditional average)" in str(ratios) and "full" in str(
        ar.modavg_shrink(fits)
    )
    with pytest.raises(ar.AicReportError, match="not ratios"):
        ar.modavg(ar.fit_models(["bwt ~ smoke"], births), exponentiate=True)
    with pytest.raises(ar.AicReportError, match="between 0 and 1"):
        ar.modavg(fits, level=95)


def test_estimates_from_other_software():
    fits = {
        "a": ar.Fit(loglik=-10, k=2, nobs=50, estimates={"x": 1.0}, se={"x": 0.3}),
        "b": ar.Fit(loglik=-10, k=2, nobs=50, estimates={"x": 3.0}, se={"x": 0.4}),
        "far": ar.Fit(loglik=-9000, k=2, nobs=50, estimates={"z": 7.0}, se={"z": 0.5}),
    }
    found = ar.modavg(fits).to_frame()[["estimate", "se"]]
    assert found.to_numpy() == pytest.approx(np.array([[2, np.sqrt(1.125)], [7, 0.5]]))


@pytest.mark.parametrize("name", ["x1", "x2", "x4"])
def test_tail_area_intervals_solve_their_equation(name, cement):
    def area_below(value):
        areas = {}
        for model in cement:
            result = cement[model]
            if name in result.params:
                areas[model] = stats.t.cdf(
                    value, result.df_resid, result.params[name], result.bse[name]
                )
        return np.average(list(areas.values()), weights=cement.to_frame()["weight"][list(areas)])

    found = ar.modavg(cement, name, interval="mata", level=0.9).to_frame().iloc[0]
    for limit, area in ((found["lower"], 0.05), (found["upper"], 0.95)):
        assert area_below(limit - 1e-7) <= area <= area_below(limit + 1e-7)


@pytest.mark.parametrize(
    ("name", "interval"),
    [("ols", "mata"), ("logit", "mata"), ("logit", "wald"), ("gamma_log", "wald")],
)
def test_one_models_prediction_interval_is_statsmodels_own(name, interval, data):
    result, new = ZOO[name](data), data.head(5).assign(x=[-9, -1, 0, 1, 9])
    found = ar.modavg_pred([result], new, interval=interval).to_frame()
    expected = result.get_prediction(new).summary_frame().iloc[:, :4]
    # statsmodels' covariance is that of its last step but one.
    assert found.to_numpy() == pytest.approx(expected.to_numpy(), rel=1e-4)


def test_predictions_are_averaged_not_coefficients(data, engine):
    formulas = [
        "count ~ bs(x, df=4) + f",
        "count ~ bs(x, df=5)",
        "count ~ center(z) * f + I(x ** 2)",
    ]
    fits = ar.fit_models(formulas, data, model=smf.glm, family=F.Poisson(), exposure="w")
    table, new = ar.aictab(fits), data.iloc[[7, 3, 3]].assign(w=[1.0, 2.0, 5.0])
    weights = table.to_frame()["weight"]
    each = np.array(
        [fits[name].predict(new.reset_index(), exposure=new.w.values) for name in weights.index]
    )
    for scale, values in (("response", each), ("link", np.log(each))):
        found = ar.modavg_pred(table, new, scale=scale).to_frame()
        assert found["estimate"].to_list() == pytest.approx(weights.to_numpy() @ values)
        assert list(found.index) == [7, 3, 3]


def test_delta_method_errors_match_statsmodels_where_it_has_them(data):
    result = ZOO["zinb"](data)
    found = ar.modavg_pred([result], data.head(4)).to_frame()["se"]
    assert found.to_list() == pytest.approx(result.get_prediction().se[:4], rel=1e-4)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda d: d.drop(columns="x"), "no column 'x'"),
        (lambda d: d.drop(columns="f"), "no column 'f'"),
        (lambda d: d.assign(f="q"), "'f'.*level 'q'"),
        (lambda d: d.assign(x=[1, np.nan]), "'x'.*missing value in row '1'"),
        (lambda d: d.assign(x="1,5"), "'x'.*'1,5'"),
        (lambda d: d.drop(columns="w"), "exposure"),
    ],
)
def test_bad_new_data_is_named(change, message, data, engine):
    x = f = np.zeros(2)  # noqa: F841  (a formula must not fall back on these)
    result = glm("count ~ x + f", F.Poisson(), data, exposure=data.w)
    with pytest.raises(ar.AicReportError, match=f"Model 'm'.*{message}"):
        ar.modavg_pred({"m": result}, change(data.head(2)))


def test_typed_new_data_equals_clean(data, engine):
    fits, clean = [ZOO["ols"](data)], pd.DataFrame({"x": [1, 2], "f": ["a", "b"]})
    typed = pd.DataFrame({" X": ["1", "2", None], "f": pd.Categorical([" A", "b ", None])})
    assert ar.modavg_pred(fits, typed).to_frame().equals(ar.modavg_pred(fits, clean).to_frame())


def test_predictions_on_different_scales_are_refused(data):
    with pytest.raises(ar.IncomparableModelsError, match="different scales"):
        ar.modavg_pred(ar.fit_models(["pos ~ x", "np.log(pos) ~ x"], data), data)
    with pytest.raises(ar.IncomparableModelsError, match="different links"):
        ar.modavg_pred([ZOO["logit"](data), ZOO["probit"](data)], data, scale="link")


def test_an_effect_in_linear_models_is_the_shrunken_coefficient(births):
    table = ar.aictab(ar.fit_models(["bwt ~ lwt", "bwt ~ lwt + smoke", "bwt ~ smoke"], births))
    effect = ar.modavg_effect(table, {"smoke": [1, 0], "lwt": 150})
    assert effect.to_frame().to_numpy() == pytest.approx(
        ar.modavg_shrink(table, "smoke").to_frame().to_numpy()
    )
    assert "relative to" in ar.results_text(effect)


def plain_bootstrap(fit_all, data, nsim, seed, groups=None):
    generator, units, wins = (
        np.random.default_rng(seed),
        data[groups].unique() if groups else data.index,
        [],
    )
    for _ in range(nsim):
        picks = generator.integers(len(units), size=len(units))
        parts = (
            data[data[groups] == units[at]].assign(**{groups: new}) for new, at in enumerate(picks)
        )
        wins.append(
            ar.aictab(
                fit_all(pd.concat(parts, ignore_index=True) if groups else data.iloc[picks])
            ).best
        )
    return pd.Series(wins).value_counts(normalize=True).to_dict()


@pytest.mark.parametrize(
    ("formulas", "options", "nsim"),
    [
        (["pos ~ x", "pos ~ x + f", "np.log(pos) ~ x + w", "np.sqrt(pos) ~ x"], {}, 30),
        (["binary ~ x", "binary ~ x + z", "binary ~ x + f"], {"model": smf.logit}, 30),
        (
            ["pos ~ x", "pos ~ x + z"],
            {"model": smf.glm, "family": F.Gamma(), "var_weights": "w"},
            20,
        ),
        (["time ~ x", "time ~ x + z"], {"model": smf.phreg, "status": "event"}, 8),
        (["y ~ x", "y ~ x + w"], {"model": smf.mixedlm, "groups": "g"}, 6),
    ],
)
def test_boot_wt_equals_refitting_each_resample(formulas, options, nsim, data):
    def fit_all(d):
        return ar.fit_models(formulas, d, **options)

    found = ar.boot_wt(fit_all(data), nsim=nsim, seed=3).to_frame()["frequency"]
    expected = plain_bootstrap(fit_all, data, nsim, 3, options.get("groups"))
    assert found[found > 0].to_dict() == pytest.approx(expected)


def test_boot_wt_refits_inverse_gaussian_resamples_that_newton_steps_miss():
    generator = np.random.default_rng(0)
    skewed = pd.DataFrame(generator.uniform(size=(30, 2)), columns=["a", "b"])
    skewed["y"] = generator.wald(np.exp(0.3 + 0.8 * skewed["a"]), 1.0)

    def fit_all(d):
        formulas = ["y ~ 1", "y ~ a", "y ~ b", "y ~ a + b"]
        return ar.fit_models(formulas, d, model=smf.glm, family=F.InverseGaussian(L.Log()))

    expected = sorted(plain_bootstrap(fit_all, skewed, 30, 3).values())
    for table in (fit_all(skewed), ar.dredge(fit_all(skewed)["y ~ a + b"])):
        found = ar.boot_wt(table, nsim=30, seed=3)
        assert found.failed == 0
        assert sorted(found.frequency[found.frequency > 0]) == pytest.approx(expected)


def test_boot_wt_ignores_processes_and_row_order(data):
    fits = ar.fit_models(["y ~ x", "y ~ x + z", "y ~ x + f"], data)
    expected = ar.boot_wt(fits, nsim=600, seed=5).to_frame()["frequency"]
    assert ar.boot_wt(fits, nsim=600, seed=5, n_jobs=2).to_frame()["frequency"].equals(expected)
    fits["y ~ x + z"] = smf.ols("y ~ x + z", data.sample(frac=1, random_state=0)).fit()
    assert ar.boot_wt(fits, nsim=600, seed=5).to_frame()["frequency"].equals(expected)


def test_boot_wt_refuses_time_series(data):
    with pytest.raises(ar.UnsupportedModelError, match="time series"):
        ar.boot_wt([ZOO["autoreg"](data)], nsim=5)


def test_side_by_side(cement):
    frame = ar.coef_table(cement, top=2).to_frame()
    assert frame.loc[["x4", "x4 SE"], "b"].to_list() == pytest.approx(
        [cement["b"].params["x4"], cement["b"].bse["x4"]]
    )
    assert np.isnan(frame.loc["x4", "a"])
    assert frame["a"].tail(4).to_list() == pytest.approx([4, 69.3123927622, 0, 0.56981571257])


def test_predictions_from_binned_and_ordered_factors(data, engine):
    data = data.assign(bins=pd.cut(data.x, 3), f=pd.Categorical(data.f, ["c", "a", "b"]))
    result = smf.ols("y ~ bins * z + f", data).fit()
    found = ar.modavg_pred([result], data.head(2)).to_frame()["estimate"]
    assert found.to_list() == pytest.approx(result.fittedvalues.head(2).to_list())


@pytest.mark.parametrize(
    "term", ["I(x - x.mean())", "I(w / w.max())", "I(x / np.std(x))", "I(g - g.min())"]
)
def test_a_term_that_depends_on_other_rows_is_refused(term, data, engine):
    with pytest.raises(ar.AicReportError, match="center"), np.errstate(all="ignore"):
        ar.modavg_pred([smf.ols(f"y ~ {term}", data.set_index("f")).fit()], data.head(3))


def test_a_row_of_means_as_new_data(data):
    found = ar.modavg_pred(ar.fit_models(["y ~ x + z"], data), data.describe().loc["mean"])
    assert found.to_frame()["estimate"].to_list() == pytest.approx([data.y.mean()])


def test_predictions_survive_later_changes_to_the_data(data, engine):
    result, new = (
        smf.ols("y ~ np.tanh(w)", data).fit(),
        pd.Series([1.0, 2.0], ["low", "high"], name="w"),
    )
    data.index += 1
    data["w"] *= 2
    found = ar.modavg_pred([result], new).to_frame()["estimate"]
    assert found.to_dict() == pytest.approx(result.predict(new.to_frame()).to_dict())
