"""Occupancy and N-mixture models against unmarked, and under every verb."""

import pickle
import warnings
from functools import cache

import numpy as np
import pandas as pd
import pytest
from support import load_data, reference

import aicreport as ar
from aicreport.errors import FailedFitError

R = reference("surveys")
SETS = [key for key in R if key != "versions"]
PREFIXES = {"psi": "", "lam": "", "p": "detection_"}


def three(name):
    return [f"{name}{visit}" for visit in (1, 2, 3)]


def fitted(key, formulas):
    """In the units of the recording script."""
    name, _, family = key.partition("_")
    data = load_data(f"{name}.csv")
    y, visits = {
        "crossbill": ("seen", {"day": 100}),
        "frogs": ("heard", {"minutes": 100, "temperature": 10}),
        "mallard": ("count", {"ivel": 1, "date": 1}),
    }[name]
    for variable, unit in visits.items():
        data[three(variable)] /= unit
    if name == "crossbill":
        data[["elevation", "forest"]] /= [1000, 100]
    options = {"y": three(y), "visits": {variable: three(variable) for variable in visits}}
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Left out")
        if family:
            return ar.fit_n_mixture(formulas, data, family=family, **options)
        return ar.fit_occupancy(formulas, data, **options)


@cache
def recorded(key):
    return fitted(key, list(R[key]["models"]))


def sole(key, formula):
    # A model of every visit's covariates leaves out the visits that the recording script does.
    return fitted(key, [formula, list(R[key]["models"])[-1]])[formula]


def ours(name):
    """A coefficient's name, from unmarked's."""
    part, term = name.removesuffix(")").split("(", 1)
    term = "Intercept" if term == "Int" else term.replace("^", " ** ")
    return "inflate_Intercept" if term == "psi" else PREFIXES[part] + term


def at_boundary(model):
    return max(model["se"].values()) > 10


@pytest.mark.parametrize("key", SETS)
def test_fits_are_unmarkeds(key):
    table = ar.aictab(recorded(key)).to_frame()
    for name, model in R[key]["models"].items():
        fit = recorded(key)[name]
        assert isinstance(fit, ar.FittedModel)
        assert (fit.df_modelwc, fit.nobs) == (model["k"], model["n"])
        assert fit.llf == pytest.approx(model["loglik"], abs=1e-5)
        assert table.loc[name, "AICc"] == pytest.approx(model["aicc"], abs=1e-4)
        for theirs, estimate in model["estimates"].items():
            se = model["se"][theirs]
            if theirs == "alpha(alpha)":  # which is log θ
                assert np.log(fit.sigma) == pytest.approx(estimate, abs=1e-4)
            elif se > 10:
                assert np.isnan(fit.params[ours(theirs)])
                assert "on the boundary" in str(fit)
            else:
                assert fit.params[ours(theirs)] == pytest.approx(estimate, abs=2e-3 * se)
                assert fit.bse[ours(theirs)] == pytest.approx(se, rel=5e-3)


@pytest.mark.parametrize("part", ["state", "detection"])
@pytest.mark.parametrize("key", SETS)
def test_predictions_are_unmarkeds_and_need_only_their_own_covariates(key, part):
    new, of_visits = pd.DataFrame(R[key]["new"]), ["day", "ivel", "date", "minutes", "temperature"]
    for name, model in R[key]["models"].items():
        typed = name.split("~")[1 if part == "detection" else 2]
        rows = new[[column for column in new if column in typed]].assign(row=[0, 1])
        assert part == "detection" or not set(rows) & set(of_visits)
        options = {"part": "detection"} if part == "detection" else {}
        fit, expected = recorded(key)[name], model[part]
        assert fit.predict(rows, **options).tolist() == pytest.approx(expected["Predicted"], 1e-3)
        if not at_boundary(model):
            frame = ar.modavg_pred(fit, rows, **options).to_frame()
            assert frame["estimate"].tolist() == pytest.approx(expected["Predicted"], 1e-3)
            assert (frame["lower"] >= 0).all()
            assert (frame["upper"] <= 1).all() or (part == "state" and "mallard" in key)
            # unmarked leaves the error of the zero part out of that of abundance.
            if (key, part) != ("mallard_ZIP", "state"):
                assert frame["se"].tolist() == pytest.approx(expected["SE"], 5e-3)


@pytest.mark.parametrize(
    ("key", "formula"),
    [("crossbill", "~ day + forest ~ elevation + forest"), ("mallard_P", "~ date ~ elev + forest")],
)
def test_a_search_of_both_parts_gives_rs_averages(key, formula):
    table, expected = ar.dredge(sole(key, formula)), R[key]["search"]
    assert table.to_frame()["AICc"].tolist() == pytest.approx(expected["aicc"], abs=1e-4)
    weights = ar.importance(table).to_frame().iloc[:, 0].to_dict()
    assert weights == pytest.approx(expected["importance"], abs=1e-4)
    averages = ar.modavg_shrink(table).to_frame()
    for name, row in expected["averages"].items():
        pair = averages.loc[ours(name), ["estimate", "se"]].tolist()
        assert pair == pytest.approx(list(row.values()), rel=2e-3, abs=1e-3)
    best = table[table.best]
    assert sole(key, best.formula).llf == pytest.approx(best.llf)


@pytest.mark.parametrize(
    ("key", "formula"), [("crossbill", "~ day ~ forest"), ("mallard_P", "~ date ~ elev + forest")]
)
def test_the_bootstrap_is_parboots(key, formula):
    fit, expected = sole(key, formula), R[key]["test"]
    c_hat = ar.c_hat(fit, seed=1)
    error = expected["sd"] * (1 / expected["nsim"] + 1 / 1000) ** 0.5
    assert c_hat.statistic == pytest.approx(expected["statistic"], 1e-4)
    assert c_hat.statistic / c_hat == pytest.approx(expected["mean"], abs=3 * error)
    assert c_hat.pvalue < 0.02
    row = ar.check(fit, seed=1).to_frame().iloc[0]
    assert (row["statistic"], row["pvalue"] < 0.02) == (c_hat.statistic, True)
    quasi = ar.aictab({"m": fit}, c_hat=pickle.loads(pickle.dumps(c_hat))).to_frame()
    k, n = fit.df_modelwc + 1, fit.nobs
    assert quasi["QAICc"].iloc[0] == pytest.approx(-2 * fit.llf / c_hat + 2 * k * n / (n - k - 1))


@pytest.mark.parametrize("n_visits", [3, 7])
def test_the_bootstrap_keeps_its_level(n_visits):
    """With seven visits there are more possible histories than sites."""
    generator, pvalues = np.random.default_rng(0), []
    for seed in range(60):
        y = pd.DataFrame(generator.random((60, n_visits)) < 0.4) & (generator.random((60, 1)) < 0.6)
        fits = ar.fit_occupancy("~ 1 ~ 1", y, y=list(y))
        pvalues.append(ar.c_hat(fits, nsim=39, seed=seed).pvalue)
    assert 0.4 < np.mean(pvalues) < 0.62
    assert np.mean(np.array(pvalues) <= 0.05) < 0.15


def test_many_visits_give_the_statistic_of_every_history():
    generator = np.random.default_rng(3)
    y = (generator.random((30, 6)) < 0.4) & (generator.random((30, 1)) < 0.6)
    (fit,) = ar.fit_occupancy("~ 1 ~ 1", pd.DataFrame(y), y=list(range(6))).values()
    psi, p = fit.predict().iloc[0], fit.predict(part="detection").iloc[0]
    detections = np.array([history.bit_count() for history in range(64)])
    expected = 30 * (
        psi * p**detections * (1 - p) ** (6 - detections) + (1 - psi) * (detections == 0)
    )
    observed = np.bincount(y @ 2 ** np.arange(6), minlength=64)
    statistic = np.sum((observed - expected) ** 2 / expected)
    assert ar.c_hat(fit, nsim=10, seed=1).statistic == pytest.approx(statistic)


def test_resamples_draw_whole_sites():
    data = ar.datasets.crossbill().dropna(subset="seen1")
    counts = np.random.default_rng(0).poisson(1, len(data))

    def fit(rows):
        visits = {"day": three("day")}
        return ar.fit_occupancy({"m": "~ day + forest ~ 1"}, rows, y=three("seen"), visits=visits)[
            "m"
        ]

    resampled = ar.as_fit(fit(data)).refitter.fit(None, counts[None] * 1.0)
    assert resampled.loglik[0] == pytest.approx(fit(data.loc[data.index.repeat(counts)]).llf)
    frequencies = ar.boot_wt(recorded("mallard_P"), nsim=20, seed=1)
    assert "resamples of sites" in str(frequencies)
    assert "resamples of the sites" in str(ar.methods_text(frequencies))


def test_nested_models_are_tested_and_other_data_are_refused():
    fits, (null, middle, large, _) = R["crossbill"]["models"], recorded("crossbill").values()
    ratio = 2 * (fits[large.formula]["loglik"] - fits[middle.formula]["loglik"])
    assert ar.lrtest(middle, large).statistic == pytest.approx(ratio)
    with pytest.raises(ar.IncomparableModelsError, match="not nested"):
        ar.lrtest(sole("crossbill", "~ log(day) ~ 1"), large)
    poisson, dispersed = (recorded(key)["~ 1 ~ 1"] for key in ("mallard_P", "mallard_NB"))
    assert ar.lrtest(poisson, dispersed).df == 1
    data = ar.datasets.crossbill()
    others = (
        ar.fit_occupancy("~ 1 ~ 1", data.assign(seen3=np.nan), y=three("seen")),
        ar.fit_n_mixture("~ 1 ~ 1", data, y=three("seen")),
    )
    for other in others:
        with pytest.raises(ar.IncomparableModelsError):
            ar.aictab({"a": null, "b": other["~ 1 ~ 1"]})


@pytest.mark.parametrize("key", ["crossbill", "mallard_NB", "mallard_ZIP"])
def test_visits_have_fitted_values_residuals_and_simulations(key):
    fit = pickle.loads(pickle.dumps(list(recorded(key).values())[2]))
    sites = fit.fittedvalues.index.get_level_values("site")
    expected = fit.predict()[sites].to_numpy() * fit.predict(part="detection")
    assert fit.fittedvalues.to_numpy() == pytest.approx(expected.to_numpy())
    drawn = fit.simulate(2000, seed=1)
    assert drawn.index.equals(expected.index)
    assert drawn.mean().mean() == pytest.approx(expected.mean(), 0.02)
    variance = (fit.residuals() / fit.residuals("pearson")) ** 2
    assert drawn.var(axis=1).mean() == pytest.approx(variance.mean(), 0.05)
    assert 0.9 < fit.residuals("quantile").std() < 1.1


def test_infinite_abundance_is_refused():
    """A site's counts are less alike than those of different sites."""
    counts = {"a": [0, 3, 1, 4, 0, 2], "b": [3, 0, 2, 0, 4, 1]}
    with pytest.raises(FailedFitError, match="'~ 1 ~ 1'.*abundance is infinite"):
        ar.fit_n_mixture("~ 1 ~ 1", counts, y=["a", "b"])
    sound = pd.DataFrame({"a": [2, 0, 5, 1, 3, 7], "b": [3, 0, 4, 1, 1, 6], "wood": "old"})
    both = pd.concat([sound, pd.DataFrame(counts).assign(wood="young")])
    with pytest.warns(ar.AicReportWarning, match="abundance is infinite"):
        table = ar.dredge(ar.fit_n_mixture("~ wood ~ wood", both, y=["a", "b"]))
    assert "an infinite abundance" in str(table)


def test_the_text_speaks_of_occupancy_detection_and_the_survey():
    labels = {"forest": "Forest cover", "day": "Day"}
    fits = {name: recorded("crossbill")[name] for name in ("~ 1 ~ 1", "~ day ~ forest")}
    table = ar.aictab(fits, labels=labels, c_hat=ar.c_hat(fits["~ day ~ forest"], nsim=50, seed=1))
    y = ar.datasets.crossbill()[three("seen")].dropna(how="all")
    seen, averages = y.max(axis=1), ar.modavg(table)
    methods, results = str(ar.methods_text(averages)), str(ar.results_text(averages))
    assert "ψ(Forest cover) p(Day)" in str(table)
    for text in (methods, str(fits["~ 1 ~ 1"])):
        assert f"{y.count().sum()} visits" in text
        assert f"{len(y)} sites" in text
        assert f"{seen.mean():.2f}" in text.partition("naive occupancy")[2][:10]
    for words in ("MacKenzie et al. 2002", "MacKenzie and Bailey 2004", "number of sites"):
        assert words in methods
    assert "trials" not in methods
    assert "occupancy" in results
    assert "odds of detection" in results
    assert "Royle 2004" in str(ar.methods_text(ar.aictab(recorded("mallard_NB"))))
