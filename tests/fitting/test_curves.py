import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from scipy import stats
from support import reference

import aicreport as ar

FROM_R = reference("other_models")["curves"]
X, Y = pd.Series(FROM_R["x"], name="conc"), pd.Series(FROM_R["y"], name="density")


def saturating(x, top, half):
    return top * x / (half + x)


def hill(x, top, half, slope):
    return top / (1 + (half / x) ** slope)


def line(x, a, b):
    return a + b * x


@pytest.mark.parametrize("bounds", [None, (0, np.inf)])
@pytest.mark.parametrize(("x_unit", "y_unit"), [(1, 1), (1e-9, 1e6), (1e5, 1e-7)])
@pytest.mark.parametrize(
    ("key", "function", "sigma"),
    [("saturating", saturating, None), ("hill", hill, None), ("weighted", saturating, X**0.5)],
)
def test_curves_match_nls_without_starts_in_any_units(key, function, sigma, x_unit, y_unit, bounds):
    (fit,) = ar.fit_curves(function, X * x_unit, Y * y_unit, sigma=sigma, bounds=bounds).values()
    expected, units = FROM_R[key], [y_unit, x_unit, 1][: len(fit.params)]
    assert fit.loglik + 16 * np.log(y_unit) == pytest.approx(expected["loglik"], abs=1e-6)
    assert (fit.k, fit.nobs, fit.notes) == (expected["k"], 16, ())
    assert (fit.params / units).to_dict() == pytest.approx(expected["estimate"], rel=1e-4)
    assert (fit.bse / units).to_dict() == pytest.approx(expected["se"], rel=1e-4)
    found = ar.modavg_pred([fit], {"conc": np.array([1, 5]) * x_unit}).to_frame()
    assert (found["estimate"] / y_unit).to_list() == pytest.approx(expected["at"], rel=1e-5)


SHAPES = [
    (lambda x, a, k, c: a * np.exp(-k * x) + c, (500, 0.004, 80), (0, 1000)),
    (lambda x, k, mid, s: k / (1 + np.exp((mid - x) / s)), (3e4, 1985, 7), (1950, 2020)),
    (lambda x, a, m, s, c: a * np.exp(-(((x - m) / s) ** 2) / 2) + c, (9, 640, 6, 2), (500, 700)),
    (lambda x, size, k, t0: size * (1 - np.exp(-k * (x - t0))), (820, 0.25, -0.7), (1, 15)),
    (lambda x, a, b, c: a * np.exp(-b * np.exp(-c * x)), (200, 5, 0.08), (0, 80)),
    (lambda x, a, b: a * x**b, (1e-5, 3.1), (100, 900)),
    (lambda x, a, h: a * x / (1 + a * h * x), (0.6, 0.02), (5, 300)),
    (lambda x, a, b: a * x * np.exp(-b * x), (4, 2e-5), (1e3, 2e5)),
    (
        lambda x, lo, hi, e, n: lo + (hi - lo) / (1 + 10 ** ((e - x) * n)),
        (5, 95, -7, -1.3),
        (-10, -4),
    ),
    (lambda x, a, k, b, m: a * np.exp(-k * x) + b * np.exp(-m * x), (40, 1.5, 12, 0.1), (0, 20)),
]


@pytest.mark.parametrize(("function", "truth", "span"), SHAPES)
def test_our_starts_do_as_well_as_the_truth(function, truth, span):
    x = np.linspace(*span, 60)
    for seed in range(3):
        mean = function(x, *truth)
        y = np.random.default_rng(seed).normal(mean, 0.04 * np.ptp(mean))
        found, guided = (ar.fit_curves({"f": function}, x, y, p0=p0)["f"] for p0 in (None, truth))
        assert found.loglik > guided.loglik - 1e-5


def test_a_straight_line_is_least_squares(data):
    fit, ols = ar.fit_curves(line, data.x, data.y)["line"], smf.ols("y ~ x", data).fit()
    ours, theirs = (ar.modavg_pred([each], along="x").to_frame() for each in (fit, ols))
    assert ours.to_numpy() == pytest.approx(theirs.to_numpy())
    for criterion in ("AICc", "TIC"):
        ours, theirs = (ar.aictab([each], criterion=criterion).to_frame() for each in (fit, ols))
        assert ours[criterion].iloc[0] == pytest.approx(theirs[criterion].iloc[0], abs=1e-3)
    curves = ar.fit_curves({"a": lambda x, m: m, "b": line}, data.z, data.y)
    plain = ar.fit_models({"a": "y ~ 1", "b": "y ~ z"}, data)
    for verb in (
        lambda f: ar.boot_wt(f, nsim=40, seed=1),
        lambda f: ar.aictab(f, weights="jackknife"),
    ):
        ours, theirs = (verb(each).to_frame().select_dtypes("number") for each in (curves, plain))
        assert ours.to_numpy() == pytest.approx(theirs.to_numpy(), abs=1e-5, nan_ok=True)


def test_known_errors_count_no_variance(data):
    sigma = np.diag(data.w**2) + 0.2
    design = np.column_stack([np.ones(120), data.x])
    for given, covariance in ((data.w, np.diag(data.w**2)), (sigma, sigma)):
        fit = ar.fit_curves(line, data.x, data.y, sigma=given, absolute_sigma=True)["line"]
        spread = np.linalg.inv(design.T @ np.linalg.solve(covariance, design))
        mean = design @ spread @ design.T @ np.linalg.solve(covariance, data.y)
        assert fit.loglik == pytest.approx(
            stats.multivariate_normal.logpdf(data.y, mean, covariance)
        )
        assert fit.k == 2 and fit.bse.to_numpy() == pytest.approx(np.sqrt(np.diag(spread)))


def test_parameters_are_averaged_by_name():
    table = ar.aictab(ar.fit_curves([saturating, hill], X, Y))
    weights, found = table.to_frame()["weight"], ar.modavg(table).to_frame()["estimate"]
    tops = {name: FROM_R[name]["estimate"]["top"] for name in weights.index}
    assert found["top"] == pytest.approx(weights @ pd.Series(tops), rel=1e-5)
    assert found["slope"] == pytest.approx(FROM_R["hill"]["estimate"]["slope"], rel=1e-5)
    assert "slope" not in ar.modavg_shrink(table).to_frame().index
    pytest.importorskip("matplotlib")
    assert ar.plot_predictions(ar.modavg_pred(table, along="conc")).get_xlabel() == "conc"


@pytest.mark.parametrize(
    "options",
    [
        {"p0": {"saturating": [2, 3], "hill": {"slope": 1}}},
        {"p0": {"half": 3}, "bounds": {"half": (0, None), "slope": (0.1, 10)}},
        {"p0": {"top": 0, "half": 1e30, "slope": 50}, "bounds": {"hill": (0, np.inf)}},
    ],
)
def test_starts_and_bounds_in_every_form(options):
    for name, fit in ar.fit_curves([saturating, hill], X, Y, **options).items():
        assert fit.loglik == pytest.approx(FROM_R[name]["loglik"], abs=1e-6)


def test_several_predictors_and_missing_rows(data):
    data.loc[3, "x"] = np.nan
    expected = smf.ols("y ~ x + z", data).fit()
    planes = [
        (lambda v, a, b, c: a + b * v["x"] + c * v["z"], data[["x", "z"]]),
        (lambda v, a, b, c: a + b * v[0] + c * v[1], data[["x", "z"]].to_numpy().T),
    ]
    for plane, x in planes:
        with pytest.warns(ar.AicReportWarning, match="1 of 120"):
            fits = ar.fit_curves({"plane": plane}, x, data.y)
        assert fits["plane"].loglik == pytest.approx(expected.llf)
        found = ar.modavg_pred(fits, np.array([[1.0, 2.0]])).to_frame()["estimate"]
        assert found.iloc[0] == pytest.approx(expected.params @ [1, 1, 2])


def test_notes_on_bounds_and_lost_parameters():
    held = ar.aictab(ar.fit_curves(saturating, X, Y, bounds={"top": (0, 2)}))
    assert "top at a bound" in " ".join(held.notes)
    twice = ar.aictab(ar.fit_curves({"twice": lambda x, a, b: a * b * x}, X, Y))
    assert "cannot tell apart" in " ".join(twice.notes)


@pytest.mark.parametrize(
    ("functions", "options", "message"),
    [
        ({"bad": lambda x, a: np.log(-x * a * a)}, {}, "'bad'.*did not converge.*p0="),
        ({"bad": lambda x, *p: p[0] * x}, {}, "'bad'.*no names"),
        ({"bad": lambda x, a: a * undefined}, {}, "'bad'.*undefined"),  # noqa: F821
        ([saturating, hill], {"p0": [1, 1]}, "'hill'.*p0 has 2"),
        ([saturating], {"p0": {"tpo": 1}}, "'tpo'"),
        ([saturating], {"bounds": (1, 0)}, "lower bound"),
        ([saturating], {"absolute_sigma": True}, "sigma="),
        ([saturating], {"sigma": 0 * X}, "positive"),
        ([saturating], {"y": Y[:5]}, "16 values"),
        ([saturating], {"y": ["n/a", *Y[1:]]}, "'n/a'"),
        ([saturating], {"y": saturating(X, 2, 3)}, "exactly"),
        ([], {}, "empty"),
    ],
)
def test_refusals(functions, options, message):
    with pytest.raises(ar.AicReportError, match=message):
        ar.fit_curves(functions, **{"x": X, "y": Y} | options)


def test_a_function_of_single_numbers_finds_its_starts_too():
    def careful(x, top, half):
        return saturating(x, float(top), half) if half > 0 else np.full(len(x), np.nan)

    fit = ar.fit_curves(careful, X * 1e4, Y)["careful"]
    assert fit.loglik == pytest.approx(FROM_R["saturating"]["loglik"])


def bell(x, place, width):
    return np.exp(-(((x - place) / width) ** 2) / 2)


PEAKED = {
    "decay": (lambda x, m, s, a, b, k: a * bell(x, m, s) + b * np.exp(-k * x), (8, 500, 0.02)),
    "dip": (lambda x, m, s, a, c, d: a / (1 + ((x - m) / s) ** 2) + c + d * x, (-8, 90, -0.5)),
    "power": (lambda x, m, s, a, b, k: a * bell(x, m, s) + b * x**k, (8, 5e5, -2)),
    "two": (lambda x, m, s, a, n, t, b: a * bell(x, m, s) + b * bell(x, n, t), (8, 141, 3, 5)),
}


@pytest.mark.parametrize("name", PEAKED)
@pytest.mark.parametrize(("place", "width", "rows"), [(104, 2, 61), (125, 2, 61), (153, 0.2, 900)])
def test_a_peak_is_found_wherever_it_lies(name, place, width, rows):
    (function, rest), x = PEAKED[name], np.linspace(100, 160, rows)
    truth = (place, width, *rest)
    y = np.random.default_rng(rows).normal(function(x, *truth))
    found, guided = (ar.fit_curves({"f": function}, x, y, p0=p0)["f"] for p0 in (None, truth))
    assert found.loglik > guided.loglik - 1e-4
    leftmost = min(place, 141) if name == "two" else place
    assert found.params["s"] > 0 and found.params["m"] == pytest.approx(leftmost, abs=1)


def biexponential(t, a, fast, b, slow):
    return a * np.exp(-fast * t) + b * np.exp(-slow * t)


def indometh():
    subjects = reference("curves")["indometh"]
    frames = [
        pd.DataFrame({"subject": name, "time": rows["time"], "conc": rows["conc"]})
        for name, rows in subjects.items()
    ]
    return subjects, pd.concat(frames, ignore_index=True).sample(frac=1, random_state=0)


def test_each_subjects_biexponential_matches_nls_with_the_fast_phase_first():
    subjects, rows = indometh()
    fits = ar.fit_curves(biexponential, rows.time, rows.conc, by=rows.subject.sort_index())
    assert list(fits) == list(subjects) and list(ar.aictab(fits)) == list(subjects)
    for name, expected in subjects.items():
        fit = fits[name]["biexponential"]
        assert fit.loglik == pytest.approx(expected["loglik"], abs=1e-5)
        assert fit.params.to_list() == pytest.approx(expected["estimate"], rel=2e-3)
        life = ar.modavg_function(fit, lambda model: np.log(2) / model["slow"]).to_frame()
        assert life[["estimate", "se"]].iloc[0].to_list() == pytest.approx(
            expected["half_life"], 2e-3
        )


@pytest.mark.parametrize(
    ("function", "p0", "order"),
    [
        (lambda t, a, b, k, m: biexponential(t, a, 1 / k, b, 1 / m), None, "k < m"),
        (lambda t, c, f, k, m: biexponential(t, c * f, k, c * (1 - f), m), None, "k > m"),
        (lambda t, a, k, b, m: biexponential(t, a, k, b, m), {"k": 0.2, "m": 2}, "k < m"),
        (lambda t, a, k, b, m: biexponential(t, a, k, b, m), [1, 0.2, 1, 2], "k < m"),
    ],
)
def test_phases_have_one_order_however_they_are_written(function, p0, order):
    _, rows = indometh()
    fits = ar.fit_curves({"f": function}, rows.time, rows.conc, p0=p0, by=rows.subject)
    assert pd.DataFrame([group["f"].params for group in fits.values()]).eval(order).all()


def test_groups_may_be_columns_of_x_and_carry_their_errors(data):
    data["half"] = np.where(data.index == 0, None, np.where(data.index < 60, "a", "b"))
    with pytest.warns(ar.AicReportWarning, match="1 of 120"):
        fits = ar.fit_curves(
            {"line": lambda v, a, b: a + b * v["x"]}, data[["x", "half"]], data.y, by="half",
            sigma=data.w**-0.5,
        )  # fmt: skip
    rows = data[1:60]
    assert fits["a"]["line"].loglik == pytest.approx(
        smf.wls("y ~ x", rows, weights=rows.w).fit().llf
    )
    with pytest.raises(ar.AicReportError, match=r"Where group is 0.*2 parameters for 2 rows"):
        ar.fit_curves(line, data.x, data.y, by=np.arange(120) // 2)
    with pytest.raises(ar.AicReportError, match="value for each row"):
        ar.fit_curves(line, data.x, data.y, by="half")


def oral(t, ka, ke, volume, dose=4.02):
    return dose * ka / (volume * (ka - ke)) * (np.exp(-ke * t) - np.exp(-ka * t))


def test_a_default_is_a_start_and_a_keyword_is_a_constant():
    expected = reference("curves")["theoph"]
    x, y = expected["time"], expected["conc"]
    with pytest.raises(ar.AicReportError, match=r"'oral'.*'dose'.*\*, dose=4.02"):
        ar.fit_curves(oral, x, y)
    fits = ar.fit_curves({"f": lambda t, ka, ke, v, *, dose=4.02: oral(t, ka, ke, v, dose)}, x, y)
    assert (fits["f"].k, fits["f"].loglik) == (4, pytest.approx(expected["loglik"]))
    assert fits["f"].params[:2].to_list() == pytest.approx([expected["ka"], expected["ke"]], 1e-3)
    assert "ka and ke exchanged" in " ".join(ar.aictab(fits).notes)
    fit = ar.fit_curves({"f": lambda x, top, half=3: saturating(x, top, half)}, X, Y)["f"]
    assert fit.params.to_dict() == pytest.approx(FROM_R["saturating"]["estimate"], rel=1e-4)


def test_known_errors_give_a_column_of_chi_squared(data):
    fits = ar.fit_curves(line, data.x, data.y, sigma=data.w**-0.5, absolute_sigma=True)
    table, expected = ar.aictab(fits), smf.wls("y ~ x", data, weights=data.w).fit().ssr
    assert table.to_frame()["chi2"].iloc[0] == pytest.approx(expected) and "Chi2" in str(table)
    reduced = table.to_frame(columns=["reduced_chi2"])["reduced_chi2"]
    assert reduced.iloc[0] == pytest.approx(expected / 118)
    assert "chi2" not in ar.aictab(ar.fit_curves(line, data.x, data.y, sigma=data.w)).to_frame()


def test_an_ec50_and_a_return_level_match_the_delta_method_in_r():
    assay, maxima = (reference("curves")[key] for key in ("dnase", "gev"))
    curves = {"f": lambda x, low, top, half, slope: low + hill(x, top - low, half, slope)}
    ec50 = ar.modavg_function(
        ar.fit_curves(curves, assay["conc"], assay["density"]), lambda p: p["half"]
    )
    level = ar.modavg_function(
        ar.fit_distributions(maxima["x"], "genextreme"), lambda d: d.isf(0.01)
    )
    for ours, theirs in ((ec50, assay["ec50"]), (level, maxima["level"])):
        assert ours.to_frame()[["estimate", "se"]].iloc[0].to_list() == pytest.approx(theirs, 2e-3)


def test_the_methods_give_equations_that_are_labels():
    powers = {f"p{k}": lambda x, a, *, k=k: a * x ** (1 / k) for k in range(1, 10)}
    equations = {name: f"y = a·x^(1/{name[1]})" for name in powers}
    text = str(ar.methods_text(ar.aictab(ar.fit_curves(powers, X, Y), labels=equations)))
    assert all(equation in text for equation in equations.values())
