"""The default intervals: against their equations, lmerTest, closed forms and simulation."""

import numpy as np
import pandas as pd
import pytest
from scipy import optimize, stats
from support import load_data, reference

import aicreport as ar
from aicreport.averaging import moments
from aicreport.kernels.tail_areas import Mixtures, mixture_limits

FROM_R = reference("small_samples")["mixed"]
DATA = load_data("unbalanced.csv")
LIMITS = ["lower", "upper"]


def fit(formula, data=DATA, **options):
    return ar.fit_models({"m": formula}, data, **options)["m"]


def limits(result):
    return result.to_frame()[LIMITS].to_numpy()


@pytest.mark.parametrize("seed", range(5))
def test_a_mixtures_limits_leave_the_right_areas(seed):
    """Components are of very different widths, and far apart."""
    rng, sizes = np.random.default_rng(seed), np.array([1, 2, 3, 8, 40])
    weight = np.concatenate([rng.dirichlet(np.full(size, 0.3)) for size in sizes])
    centre, scale = rng.normal(0, 5, len(weight)), np.exp(rng.normal(0, 2, len(weight)))
    df = rng.choice([1, 2.5, 30, 1e12] if seed % 2 else [8, 30, 1e12], len(weight))
    ends = mixture_limits(Mixtures(weight, centre, scale, df, sizes), 0.025)
    areas = weight * stats.t.cdf(ends.repeat(sizes, axis=1), df, centre, scale)
    areas = np.add.reduceat(areas, sizes.cumsum() - sizes, axis=1)
    assert areas == pytest.approx(np.array([[0.025] * 5, [0.975] * 5]), abs=1e-5)


def test_one_linear_model_has_its_exact_intervals():
    model = fit("y ~ t + x", DATA[::7])
    expected = model.to_statsmodels().conf_int().to_numpy()
    assert limits(ar.modavg(model)) == pytest.approx(expected)


def test_a_full_average_has_the_conditional_interval_extended_to_zero(births):
    table = ar.dredge(fit("bwt ~ lwt + smoke + ui + age", births))
    conditional = ar.modavg(table).to_frame(columns=["+weight"])
    expected, absent = conditional[LIMITS].to_numpy().copy(), conditional["weight"] < 0.975
    expected[absent] = np.c_[expected[:, 0].clip(max=0), expected[:, 1].clip(min=0)][absent]
    assert limits(ar.modavg_shrink(table)) == pytest.approx(expected)
    assert (expected == 0).any() and not absent.all()


def test_a_sample_of_the_light_models_gives_the_limits_of_them_all(monkeypatch):
    rng = np.random.default_rng(1)
    data = pd.DataFrame(rng.normal(size=(60, 14)) + rng.normal(size=(60, 1))).add_prefix("x")
    table = ar.dredge(fit("x0 ~ " + " + ".join(data.columns[1:]), data))
    sampled = ar.modavg(table)
    monkeypatch.setattr(moments, "EXACT_MODELS", len(table))
    errors = (limits(sampled) - limits(ar.modavg(table))) / sampled.values.se[:, None]
    assert 0 < np.abs(errors).max() < 0.03


@pytest.mark.parametrize("reml", [False, True])
@pytest.mark.parametrize("formula", FROM_R)
def test_a_linear_mixed_models_tests_and_intervals_are_lmertests(formula, reml):
    model = fit(formula, reml=reml)
    table = model.summary().to_frame()
    rows = {name.strip("()"): row for name, row in FROM_R[formula]["coefficients"].items()}
    spelt = [name.replace("[T.", "").replace("]", "") for name in model.params.index]
    estimate, se, df, t, p = np.array([rows[name] for name in spelt]).T
    assert table["df"].dropna().to_numpy() == pytest.approx(df, rel=1e-3)
    assert model.tvalues.to_numpy() == pytest.approx(t, rel=1e-3)
    assert model.pvalues.to_numpy() == pytest.approx(p, rel=1e-3)
    expected = np.transpose(stats.t.interval(0.95, df, estimate, se))
    assert model.conf_int().to_numpy() == pytest.approx(expected, abs=2e-3)

    centre, _, _, *ends = np.array(FROM_R[formula]["differences"]).T
    differences = ar.contrasts(model, "t", adjust="none")
    assert limits(differences) == pytest.approx(np.transpose(ends), abs=2e-3)


def test_wald_intervals_are_normal_about_the_estimates():
    model = fit("y ~ t + x + (1 | g)")
    expected = np.transpose(stats.norm.interval(0.95, model.params, model.bse))
    assert model.conf_int(interval="wald").to_numpy() == pytest.approx(expected)
    assert limits(ar.modavg(model, interval="wald")) == pytest.approx(expected)


def test_unequal_variances_give_welchs_interval():
    data = DATA[DATA.f != "w"]
    welch = stats.ttest_ind(*(data.y[data.f == level] for level in "vu"), equal_var=False)
    average = ar.modavg(fit("y ~ f", data, dispersion="~ f"), "f[T.v]")
    assert limits(average)[0] == pytest.approx(welch.confidence_interval(), rel=1e-4)


@pytest.mark.parametrize(
    ("formula", "expected"),
    [
        ("t + x + (1 | g)", {"Intercept": (6, 9), "t[T.b]": (6, 9), "x": (60, 60)}),
        ("0 + f + (1 | g)", {"f[u]": (8, 9), "f[w]": (8, 9)}),
        ("t + z + x + (z | g)", {"t[T.c]": (6, 9), "z": (8, 9), "x": (51, 51)}),
        ("level + x + (1 | g)", {"level": (7, 9)}),
        ("t + half + x + (1 | g/half)", {"t[T.b]": (6, 9), "half": (8, 9), "x": (51, 51)}),
    ],
)
def test_between_within_degrees_of_freedom(formula, expected):
    """Each pair is the df and the number of units. ``level`` is all but constant in a group."""
    data = DATA.assign(level=DATA.g.str[1].astype(int) + DATA.z / 10, half=DATA.index % 2)
    model = fit(f"count ~ {formula}", data, family="poisson")
    for name, (df, units) in expected.items():
        se = model.bse[name] * (units / df) ** 0.5
        assert model.conf_int().loc[name].to_list() == pytest.approx(
            stats.t.interval(0.95, df, model.params[name], se)
        )


def test_thresholds_count_as_an_intercept_of_the_groups():
    data = DATA.assign(grade=pd.qcut(DATA.y, 3, labels=False))
    table = fit("grade ~ t + x + (1 | g)", data, family="ordinal").summary().to_frame()
    assert table["df"][["t[T.b]", "x"]].to_list() == [9 - 3, 70 - 9 - 1]


@pytest.mark.parametrize(
    ("formula", "options"),
    [
        ("y ~ {} + (z | g)", {}),
        ("y ~ {}", {"correlation": ar.cor_ar1(group="g")}),
        ("count ~ {} + (1 | g)", {"family": "poisson"}),
    ],
)
def test_a_searchs_intervals_are_those_of_its_fits(formula, options):
    data = DATA.assign(x=DATA.x + 1e5)
    search = ar.dredge(fit(formula.format("t + x"), data, **options))
    fits = ar.fit_models([formula.format(s) for s in ("1", "t", "x", "t + x")], data, **options)
    for verb in (
        lambda models: ar.modavg(models, ["t", "x"]),
        lambda m: ar.modavg_pred(m, data[:3]),
    ):
        assert limits(verb(search)) == pytest.approx(limits(verb(fits)), abs=1e-3)


@pytest.mark.parametrize("between", [0.0, 1.5])
def test_an_sds_limits_are_on_the_profile_of_the_restricted_likelihood(between):
    """In a balanced design that likelihood is of two independent sums of squares."""
    rng, groups = np.random.default_rng(3), np.arange(30) // 5
    y = rng.normal(size=30)
    y += between * rng.normal(size=6)[groups] - 0.7 * pd.Series(y).groupby(groups).transform("mean")
    means = y.groupby(groups).transform("mean")
    among, within = ((means - y.mean()) ** 2).sum(), ((y - means) ** 2).sum()

    def deviance(sd):
        def at(log_variance):
            residual = np.exp(log_variance)
            total = residual + 5 * sd**2
            return 5 * np.log(total) + among / total + 24 * log_variance + within / residual

        return optimize.minimize_scalar(at, bounds=(-5, 5)).fun

    least = optimize.minimize_scalar(deviance, bounds=(0, 10)).fun
    components = fit("y ~ (1 | g)", pd.DataFrame({"y": y, "g": groups})).variance_components()
    lower, upper = components[LIMITS].iloc[0]
    assert deviance(upper) - least == pytest.approx(stats.chi2.ppf(0.95, 1), abs=0.01)
    assert deviance(lower) - least == pytest.approx(3.841 if between else 0, abs=0.01)
    assert (lower > 0) == bool(between)


def test_a_treatment_of_six_groups_that_does_nothing_is_seldom_found():
    rng, groups = np.random.default_rng(0), np.arange(48) // 8
    excluded = []
    for _ in range(150):
        y = rng.normal(size=6)[groups] + rng.normal(size=48)
        model = fit("y ~ t + (1 | g)", pd.DataFrame({"y": y, "t": groups % 2, "g": groups}))
        excluded.append([model.conf_int(interval=i).loc["t"].prod() > 0 for i in ("mata", "wald")])
    default, wald = np.mean(excluded, axis=0)
    assert 0.01 < default < 0.09 and wald > 0.12
