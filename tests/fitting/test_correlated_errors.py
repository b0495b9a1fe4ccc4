"""Correlated errors against explicit covariance matrices, and through every verb."""

import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from statsmodels.tsa.arima_process import arma_acf
from support import load_data, reference

import aicreport as ar

OVARY = load_data("correlation/ovary.csv")
CYCLE, PLACE = "follicles ~ s + c", ["east", "north"]
DAYS = ar.cor_ar1(time="day", group="Mare")


def fit(formula, data, correlation, **options):
    return ar.fit_models({"m": formula}, data, correlation=correlation, **options)["m"]


@pytest.fixture(scope="module")
def plots():
    """Shuffled rows of unequal groups, whose errors are correlated in time and space."""
    generator, size = np.random.default_rng(4), 70
    site = np.repeat(np.arange(6), [1, 2, 7, 7, 23, 30])
    east, north = np.arange(size) + generator.random(size), 3 * generator.random(size)
    field = np.linalg.cholesky(np.exp(-abs(east - east[:, None]) / 4)) @ generator.normal(size=size)
    x, observer = generator.normal(size=size), generator.integers(4, size=size)
    data = pd.DataFrame({"site": site, "east": east, "north": north, "x": x, "observer": observer})
    return data.assign(
        step=np.arange(size),
        year=np.cumsum(generator.integers(1, 4, size)),
        w=generator.uniform(20, 50, size),
        y=x + 2 * field + generator.normal(size=size) + np.array([-2, 0, 1, 2])[observer],
    ).sample(frac=1, random_state=1)


def apart(data, *columns):
    values = data[list(columns)].to_numpy(float)
    return np.linalg.norm(values - values[:, None], axis=2)


def arma(time, p):
    def matrix(data, *values):
        polynomials = np.append(1, np.negative(values[:p])), np.append(1, values[p:])
        return arma_acf(*polynomials, 200)[apart(data, time).astype(int)]

    return matrix


def spherical(data, reach, nugget):
    scaled = np.minimum(apart(data, *PLACE) / reach, 1)
    return np.where(scaled > 0, (1 - nugget) * (1 - 1.5 * scaled + 0.5 * scaled**3), 1)


STRUCTURES = {
    "gaps": (ar.cor_ar1(time="year", group="site"), lambda d, rho: rho ** apart(d, "year")),
    "uneven": (ar.cor_ar1(time="east", group="site"), lambda d, rho: rho ** apart(d, "east")),
    "arma": (ar.cor_arma(2, 1, time="step", group="site"), arma("step", 2)),
    "ma": (ar.cor_arma(0, 3, time="step", group="site"), arma("step", 0)),
    "arma with gaps": (ar.cor_arma(1, 1, time="year", group="site"), arma("year", 1)),
    "spherical": (ar.cor_spatial(PLACE, kind="Spherical", nugget=True, group="site"), spherical),
}


@pytest.mark.parametrize("random", ["", " + (1|observer)"], ids=["plain", "crossed"])
@pytest.mark.parametrize("name", STRUCTURES)
def test_the_likelihood_residuals_and_draws_are_those_of_the_whole_matrix(plots, name, random):
    structure, matrix = STRUCTURES[name]
    fitted = fit(f"y ~ x + offset(north){random}", plots, structure, weights="w", dispersion="~ x")
    values, params = fitted.variance_components()["estimate"].tolist(), fitted.params
    sds = np.exp(params["dispersion_Intercept"] + params["dispersion_x"] * plots.x) / plots.w**0.5
    errors = (
        matrix(plots, *values[bool(random) :]) * (apart(plots, "site") == 0) * np.outer(sds, sds)
    )
    effects = bool(random) * values[0] ** 2 * (apart(plots, "observer") == 0)
    normal = stats.multivariate_normal(fitted.predict(), errors + effects)
    assert fitted.llf == pytest.approx(normal.logpdf(plots.y), abs=1e-6)
    modes = effects @ np.linalg.solve(errors + effects, plots.y - normal.mean)
    np.testing.assert_allclose(fitted.fittedvalues, normal.mean + modes, atol=1e-6)
    np.testing.assert_allclose(fitted.residuals("pearson"), fitted.resid / sds, rtol=1e-6)
    squares = fitted.resid @ np.linalg.solve(errors, fitted.resid)
    assert (fitted.residuals("normalised") ** 2).sum() == pytest.approx(squares)
    assert_drawn_from(fitted, errors + effects)


def assert_drawn_from(fitted, covariance):
    draws = fitted.simulate(6000, seed=1).sub(fitted.predict(), axis=0)
    white = np.linalg.solve(np.linalg.cholesky(covariance), draws)
    assert np.abs(white @ white.T / 6000 - np.eye(len(white))).max() < 0.08


def test_a_correlation_can_be_negative():
    noise = np.random.default_rng(2).normal(size=2001)
    data = {"y": noise[1:] - noise[:-1]}  # whose first autocorrelation is -1/2
    assert fit("y ~ 1", data, ar.cor_ar1()).components()[-1].value == pytest.approx(-0.5, abs=0.04)


# Trees


def caterpillar(size):
    """The deepest tree of that size, with uneven tips, and its covariance under Brownian motion."""
    lengths = 1 + np.arange(size) % 3
    text = "".join(f"(t{tip}:{length}," for tip, length in enumerate(lengths[:-1]))
    text += f"t{size - 1}:{lengths[-1]})" + ":1)" * (size - 2) + ";"
    joins = np.minimum(np.arange(size), size - 2)
    names = [f"t{tip}" for tip in range(size)]
    return text, pd.DataFrame(np.minimum.outer(joins, joins) + np.diag(lengths), names, names)


def evolved(shared, noise):
    draws = np.random.default_rng(3).normal(size=(3, len(shared)))
    y = np.linalg.cholesky(shared) @ draws[0] + noise * draws[1] + draws[2]
    return pd.DataFrame({"y": y, "x": draws[2]}, shared.index).sample(frac=1, random_state=2)


@pytest.mark.parametrize("kind", ["brownian", "lambda", "ou", "ou_fixed_root"])
def test_a_tree_and_its_matrix_give_the_likelihood_of_the_textbook_covariance(kind):
    pytest.importorskip("Bio")
    text, shared = caterpillar(50)
    data = evolved(shared, 1.0)
    s = shared.loc[data.index, data.index].to_numpy(float)
    depths = s.diagonal()
    distances = depths + depths[:, None] - 2 * s
    for tree in (text, shared.iloc[:, ::-1]):
        fitted = fit("y ~ x", data, ar.cor_phylo(tree, kind=kind))
        value = fitted.components()[-1].value
        matrix = {
            "brownian": lambda _: s / depths.mean(),
            "lambda": lambda v: (v * s + (1 - v) * np.diag(depths)) / depths.mean(),
            "ou": lambda v: np.exp(-v * distances),
            "ou_fixed_root": lambda v: (
                np.exp(-v * distances) * np.expm1(-2 * v * s) / np.expm1(-2 * v * depths.mean())
            ),
        }[kind](value) * fitted.sigma**2
        assert fitted.llf == pytest.approx(
            stats.multivariate_normal(fitted.predict(), matrix).logpdf(data.y)
        )
        np.testing.assert_allclose(
            fitted.residuals("pearson"), fitted.resid / matrix.diagonal() ** 0.5
        )
        assert_drawn_from(fitted, matrix)


def test_a_tree_deeper_than_the_stack_is_pruned_to_the_same_lambda():
    pytest.importorskip("Bio")
    text, shared = caterpillar(1500)
    kept = shared.index[:450]
    data = evolved(shared.loc[kept, kept], 3.0)
    by_tree, by_matrix = (
        fit("y ~ x", data, ar.cor_phylo(t, kind="lambda")) for t in (text, shared)
    )
    assert by_tree.llf == pytest.approx(by_matrix.llf, abs=1e-6)


def test_the_limits_of_lambda_cost_the_likelihood_half_of_chi_squared():
    shared = caterpillar(150)[1]
    data = evolved(shared, 4.0)
    free = fit("y ~ x", data, ar.cor_phylo(shared, kind="lambda"))
    for limit in free.variance_components().loc["Pagel’s λ", ["lower", "upper"]]:
        held = fit(
            "y ~ x", data, ar.cor_phylo(limit * shared + (1 - limit) * np.diag(np.diag(shared)))
        )
        assert 2 * (free.llf - held.llf) == pytest.approx(stats.chi2.ppf(0.95, 1), abs=5e-3)


def test_species_are_matched_as_people_type_them():
    pytest.importorskip("Bio")
    tree = (
        "((Parus_major:1,'Parus  ater':1)90:2,(Pica_pica:2[&x=1],Spare:2):1,Sitta:3,\nÆgithalos:3);"
    )
    clean = ["Parus_major", "Parus  ater", "Pica_pica", "Sitta", "Ægithalos"]
    typed = ["parus major ", "Parus_ater", "Pica pica", "SITTA", "ægithalos"]
    fits = [
        fit("y ~ 1", {"y": [1, 2, 4, 7, 3], "name": names}, ar.cor_phylo(tree, species="name"))
        for names in (clean, typed)
    ]
    assert fits[0].llf == fits[1].llf


@pytest.mark.parametrize(
    ("tree", "names", "message"),
    [
        ("((a:1,b:1):1,c:2);", "abd", "Model 'm': the tree lacks 'd'"),
        ("((a:1,b:1):1,c:2);", "aba", "several rows for 'a'"),
        ("((a:1,b:1):1,(c:1,c:1):1);", "abc", "several tips for 'c'"),
        ("((a:0,d:1,b:0):1,c:2);", "abc", "no distance between 'a' and 'b'"),
        ("((a,b),c);", "abc", "has no length"),
        ("((a:1,b:1):1,c:2;", "abc", "cannot be read"),
        ("(a:1,b:1);\n(a:1,c:1);", "abc", "holds 2 trees"),
        ("birds.nwk", "abc", "Newick text"),
        (pd.DataFrame(1 - np.eye(3), [*"abc"], [*"abc"]), "abc", "not distances"),
        (pd.DataFrame(np.ones((3, 3)), [*"abc"], [*"abc"]), "abc", "not positive definite"),
    ],
)
def test_a_tree_that_does_not_suit_the_data_is_refused(tree, names, message):
    pytest.importorskip("Bio")
    with pytest.raises(ar.AicReportError, match=message):
        fit("y ~ 1", {"y": [1, 2, 4], "name": [*names]}, ar.cor_phylo(tree, species="name"))


# Times and refusals

START = pd.Timestamp("2023-03-20")
CALENDARS = {
    "day": lambda day: START + pd.to_timedelta(day, "D"),
    "week": lambda day: (START + pd.to_timedelta(7 * day, "D")).dt.date,
    "hour": lambda day: pd.to_timedelta(day, "h"),
    "month": lambda day: day.map(lambda n: pd.Period("2020-01", "M") + n),
    "year": lambda day: day.map(lambda n: f" {1990 + n}-06-15"),
}


@pytest.mark.parametrize("unit", CALENDARS)
def test_dates_are_steps_of_their_own_unit(unit):
    data = OVARY[OVARY.kept]
    dated = fit(CYCLE, data.assign(day=CALENDARS[unit](data.day)), DAYS)
    assert dated.llf == pytest.approx(fit(CYCLE, data, DAYS).llf)
    assert f"with a lag of one {unit}" in " ".join(str(dated).split())


def test_days_stay_whole_across_a_change_of_clock():
    local = CALENDARS["day"](OVARY.day).dt.tz_localize("Europe/London")
    assert fit(CYCLE, OVARY.assign(day=local), DAYS).llf == pytest.approx(
        fit(CYCLE, OVARY, DAYS).llf
    )


@pytest.mark.parametrize("stretch", [2, 365, 86_400, 0.1])
def test_the_unit_of_time_does_not_change_the_likelihood(stretch):
    stretched = fit(CYCLE, OVARY.assign(day=OVARY.day * stretch + 1e6), DAYS)
    assert stretched.llf == pytest.approx(fit(CYCLE, OVARY, DAYS).llf, abs=1e-5)


def test_a_missing_time_or_group_loses_its_row_in_every_model():
    data = OVARY.assign(day=OVARY.day.where(OVARY.kept), Mare=OVARY.Mare.astype(str) + " ")
    data.loc[::2, "Mare"] = data.Mare.str.strip()
    with pytest.warns(ar.AicReportWarning, match="missing values, in 'day'"):
        fits = ar.fit_models({"a": CYCLE, "b": CYCLE}, data, correlation={"a": DAYS})
    assert fits["b"].nobs == OVARY.kept.sum()
    assert fits["a"].llf == pytest.approx(fit(CYCLE, OVARY[OVARY.kept], DAYS).llf)


@pytest.mark.parametrize(
    ("correlation", "options", "message"),
    [
        (ar.cor_ar1(time="day"), {}, "Model 'm': several rows have the time where day is 1,"),
        (ar.cor_spatial("w", group="Mare"), {}, "the place where w is 1 and Mare is 1,"),
        (ar.cor_ar1(time="Day"), {}, "Did you mean 'day'"),
        (ar.cor_ar1(group=["Mare", "day"]), {}, "has two rows"),
        (ar.cor_arma(1, 1, time="Time", group="Mare"), {}, "needs whole numbers"),
        (DAYS, {"family": "poisson"}, "is for Gaussian models"),
        (DAYS, {"link": "log"}, "identity link"),
        (DAYS, {"fit_options": {"cov_type": "HC1"}}, "correlated errors takes no cov_type"),
        (DAYS, {"freq_weights": "w"}, "correlated errors takes no freq_weights"),
        ("ar1", {}, "takes what cor_ar1"),
        ({"other": DAYS}, {}, "correlation= names 'other'"),
    ],
)
def test_what_cannot_be_fitted_is_refused(correlation, options, message):
    with pytest.raises(ar.AicReportError, match=message):
        fit(CYCLE, OVARY, correlation, **options)


def test_a_matrix_past_the_limit_is_refused_before_it_is_made():
    data = {"y": np.sin(np.arange(50_000.0)), "east": np.arange(50_000)}
    with pytest.raises(ar.AicReportError, match="one group of 5,000 rows"):
        fit("y ~ 1", data, ar.cor_spatial("east"))


def test_an_exact_fit_is_refused():
    with pytest.raises(ar.AicReportError, match="fits the response exactly"):
        fit("I(2 * s) ~ s", OVARY, DAYS)


# Verbs


@pytest.mark.parametrize(
    ("formula", "name", "options"),
    [
        ("y ~ x + north + (1|site)", "gaps", {}),
        ("y ~ x + north", "arma with gaps", {}),
        ("y ~ x + north", "spherical", {}),
        ("y ~ x", "uneven", {"dispersion": "~ w"}),
    ],
)
def test_a_search_reaches_the_peaks_of_single_fits(plots, formula, name, options):
    table = ar.dredge(fit(formula, plots, STRUCTURES[name][0], **options))
    for model, loglik in table.to_frame()["loglik"].items():
        assert table[model].llf == pytest.approx(loglik, abs=1e-5)


def test_a_set_of_formulas_has_the_fits_of_each_alone():
    formulas = [CYCLE, "follicles ~ s", "follicles ~ c + Time"]
    for reml in (False, True):
        for formula, together in ar.fit_models(
            formulas, OVARY, correlation=DAYS, reml=reml
        ).items():
            alone = fit(formula, OVARY, DAYS, reml=reml)
            assert together.llf == pytest.approx(alone.llf)
            np.testing.assert_allclose(together.bse, alone.bse, rtol=1e-4)


@pytest.mark.parametrize("random", ["", " + (1|Mare)"])
def test_a_resample_is_of_whole_groups(random):
    drawn = [1, 1, 1, 4, 5, 5, 8, 9]
    copies = pd.concat(
        [OVARY[OVARY.Mare == mare].assign(Mare=new) for new, mare in enumerate(drawn)]
    )
    counts = OVARY.Mare.map(drawn.count).to_numpy(float)
    refitted = ar.as_fit(fit(CYCLE + random, OVARY, DAYS)).refitter.fit(counts=counts[None])
    assert refitted.loglik[0] == pytest.approx(fit(CYCLE + random, copies, DAYS).llf)


def test_one_series_cannot_be_resampled():
    fits = ar.fit_models([CYCLE, "follicles ~ s"], OVARY, correlation=ar.cor_ar1())
    with pytest.raises(ar.AicReportError, match="independent rows or groups"):
        ar.boot_wt(fits, nsim=2)


@pytest.fixture(scope="module")
def structures():
    errors = {
        "ar1": DAYS,
        "arma": ar.cor_arma(1, 1, time="day", group="Mare"),
        "ma2": ar.cor_arma(0, 2, time="day", group="Mare"),
        "ungrouped": ar.cor_arma(1, 1),
        "line": ar.cor_spatial("Time", group="Mare"),
        "nugget": ar.cor_spatial("Time", group="Mare", nugget=True),
    }
    return ar.fit_models(dict.fromkeys(["none", *errors], CYCLE), OVARY, correlation=errors)


@pytest.mark.parametrize(
    ("small", "large", "at_edge"),
    [("none", "ar1", False), ("ar1", "arma", False), ("line", "nugget", True)],
)
def test_special_cases_are_nested(structures, small, large, at_edge):
    test = ar.lrtest(structures[small], structures[large])
    gain = structures[large].llf - structures[small].llf
    assert test.pvalue == pytest.approx(stats.chi2.sf(2 * gain, 1))
    assert ("boundary" in str(test)) == at_edge


@pytest.mark.parametrize("large", ["ma2", "ungrouped", "nugget"])
def test_other_structures_are_not_nested(structures, large):
    with pytest.raises(ar.AicReportError, match="not nested"):
        ar.lrtest(structures["ar1"], structures[large])


def test_independent_errors_are_not_brownian_ones():
    shared = caterpillar(20)[1]
    data = evolved(shared, 1.0)
    with pytest.raises(ar.AicReportError, match="not nested"):
        ar.lrtest(fit("y ~ 1", data, None), fit("y ~ x", data, ar.cor_phylo(shared)))


def test_structures_rank_in_one_table_that_pickles(structures):
    table = pickle.loads(pickle.dumps(ar.aictab(structures)))
    assert table.to_frame()["K"].to_dict() == {
        "none": 4, "ar1": 5, "line": 5, "arma": 6, "ma2": 6, "ungrouped": 6, "nugget": 6,
    }  # fmt: skip
    assert table["arma"].variance_components().equals(structures["arma"].variance_components())
    unnamed = ar.aictab([structures["ar1"], structures["arma"]])
    assert unnamed.best == f"{CYCLE}, ARMA(1, 1) errors"


def test_the_text_gives_the_structure_and_its_parameter(structures):
    table = ar.aictab({name: structures[name] for name in ("none", "ar1")})
    assert "Model “ar1” had AR(1) errors in “day” within groups of “Mare” (11 groups)" in str(
        ar.methods_text(table)
    )
    rho, lower, upper = reference("correlation/fits")["ML"]["ar1"]["correlation"][0]
    expected = f"one unit of “day” apart was {rho:.2f} (95% CI {lower:.2f} to {upper:.2f})"
    assert expected in str(ar.results_text(table))


@pytest.mark.parametrize("kind", ["exponential", "gaussian"])
def test_a_search_large_enough_to_interpolate_keeps_the_exact_likelihoods(plots, kind):
    errors = ar.cor_spatial(PLACE, kind=kind, nugget=True)
    table = ar.dredge(fit("y ~ x + north + w + observer + I(x^2)", plots, errors))
    for model, loglik in table.to_frame()["loglik"][::6].items():
        fitted = table[model]
        sigma, reach, nugget = fitted.variance_components()["estimate"]
        near = np.exp(-((apart(plots, *PLACE) / reach) ** (1 + (kind == "gaussian"))))
        covariance = sigma**2 * ((1 - nugget) * near + nugget * np.eye(len(plots)))
        exact = stats.multivariate_normal(fitted.predict(), covariance).logpdf(plots.y)
        assert loglik == pytest.approx(exact, abs=1e-6)


def test_a_likelihood_that_a_perfect_correlation_makes_infinite_is_refused():
    with pytest.raises(ar.AicReportError, match="fits the response exactly"):
        fit("y ~ 1", {"y": [1.0, 3.0] * 10}, ar.cor_ar1())


def test_a_correlation_that_runs_to_one_is_noted():
    trend = {"y": np.arange(40.0) + np.sin(np.arange(40))}
    assert "perfectly correlated" in str(
        fit("y ~ 1", trend, ar.cor_ar1(), reml=True).as_fit().notes[0]
    )


def test_reml_compares_models_of_the_dispersion():
    formulas = dict.fromkeys(["equal", "unequal"], "distance ~ age * Sex")
    data = load_data("correlation/orthodont.csv")
    fits = ar.fit_models(formulas, data, dispersion={"unequal": "~ Sex"}, reml=True)
    expected = reference("correlation/fits")["REML"]["by_sex"]["loglik"]
    assert ar.aictab(fits).to_frame()["loglik"]["unequal"] == pytest.approx(expected)
