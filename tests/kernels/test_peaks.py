"""No model ends below one nested in it, and a search equals its single fits."""

import itertools

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.special import expit
from simulated import left_side, simulate
from support import REFERENCE, reference

import aicreport as ar
from aicreport.families import BY_NAME
from aicreport.families.beta_binomial import BetaBinomial

pytestmark = pytest.mark.filterwarnings("ignore::aicreport.AicReportWarning")

R = reference("peaks")
SUBSETS = [(), ("a",), ("b",), ("a", "b")]
CLOSE = 1e-4
PLAIN_ONLY = ("cox", "multinomial")


def fit(data, family, terms=("a", "b"), second=None, random=(), part="zi", **options):
    """``second`` has the terms of the second ``part``, if there is one."""
    formula = f"{left_side(family)} ~ {' + '.join([*terms, *random]) or 1}"
    if second is not None:
        options[part] = f"~ {' + '.join(second) or 1}"
    return ar.fit_models({"m": formula}, data, family=family, **options)["m"]


def checked_fits(data, family, second=None, random=(), part="zi"):
    """The log-likelihood of each submodel, once both properties are known to hold among them."""
    seconds = [None] if second is None else [each for each in SUBSETS if set(each) <= set(second)]
    single = {
        key: fit(data, family, *key, random, part).llf
        for key in itertools.product(SUBSETS, seconds)
    }
    table = ar.dredge(fit(data, family, second=second, random=random, part=part), progress=False)
    searched = table.to_frame()["loglik"]
    np.testing.assert_allclose(np.sort(searched), sorted(single.values()), rtol=0, atol=CLOSE)
    for small, large in itertools.permutations(single, 2):
        if all(set(few or ()) <= set(many or ()) for few, many in zip(small, large, strict=True)):
            assert single[large] > single[small] - CLOSE, (small, large)
    return single


@pytest.mark.parametrize("family", BY_NAME)
def test_small_samples_of_every_family(family):
    for seed in range(2):
        checked_fits(simulate(family, seed, rows=20), family)


@pytest.mark.parametrize("family", [name for name in BY_NAME if name not in PLAIN_ONLY])
def test_mixed_models_of_every_family_with_little_or_no_variance(family):
    for seed, sd in enumerate([0.0, 0.4]):
        data = simulate(family, seed, sd=sd)
        for key, loglik in checked_fits(data, family, random=["(1 | g)"]).items():
            assert loglik > fit(data, family, *key).llf - CLOSE


# In these sets, the first peak that is reached is not the highest.
@pytest.mark.parametrize(
    ("family", "seed", "sizes"),
    [("gaussian", 88, {}), ("gaussian", 146, {}), ("binomial", 204, {"rows": 50, "groups": 12})],
)
def test_a_variance_with_two_peaks(family, seed, sizes):
    data = simulate(family, seed, sd=0.5, **sizes)
    for key, loglik in checked_fits(data, family, random=["(1 | g)"]).items():
        assert loglik > fit(data, family, *key).llf - CLOSE


@pytest.mark.parametrize("random", [["(a | g)"], ["(1 | g)", "(1 | h)"]])
@pytest.mark.parametrize("family", ["gaussian", "poisson"])
def test_more_random_effects_never_lower_the_likelihood(family, random):
    for seed in range(2):
        data = simulate(family, seed, rows=40, sd=0.4)
        for key, loglik in checked_fits(data, family, random=random).items():
            assert loglik > fit(data, family, *key, ["(1 | g)"]).llf - CLOSE


def test_a_higher_peak_at_zero_variance_is_found():
    data = pd.read_csv(REFERENCE / "two_peaks.csv")
    model = ar.fit_models({"m": "y ~ x + (1 | g)"}, data)["m"]
    assert model.llf == pytest.approx(R["two_peaks"], abs=1e-6)


@pytest.mark.parametrize(
    ("family", "seed", "zeros"),
    [
        ("poisson", 0, 0.25),
        ("poisson", 13, 0.1),
        ("poisson", 32, 0.1),
        ("negative_binomial", 3, 0.2),
    ],
)
def test_zero_inflated_models(family, seed, zeros):
    data = simulate(family, seed, zeros=zeros)
    for (terms, _), loglik in checked_fits(data, family, second=("a", "b")).items():
        assert loglik > fit(data, family, terms).llf - CLOSE


@pytest.mark.parametrize("seed", [13, 25])
def test_a_dispersion_that_vanishes_in_some_rows(seed):
    checked_fits(
        simulate("negative_binomial", seed, rows=40),
        "negative_binomial",
        ("a", "b"),
        part="dispersion",
    )


def test_a_tweedie_power_with_two_peaks():
    checked_fits(simulate("tweedie", 19, rows=15), "tweedie")


def test_a_zero_inflated_mixed_model():
    data = simulate("poisson", 1, sd=0.3, zeros=0.15)
    for key, loglik in checked_fits(data, "poisson", ("a",), ["(1 | g)"]).items():
        assert loglik > fit(data, "poisson", *key).llf - CLOSE


def test_a_zero_part_is_finite_where_pscls_is_unless_a_nested_model_is_higher():
    for recorded in R["zero_inflated"]:
        data = pd.DataFrame(recorded["data"])
        model = fit(data, "poisson", second=("a", "b"))
        assert model.llf > recorded["loglik"] - CLOSE
        if max(map(abs, recorded["zero"])) < 10 and model.params.isna().any():
            nested = sorted(checked_fits(data, "poisson", second=("a", "b")).values())[-2]
            assert nested > recorded["loglik"] + CLOSE


@pytest.mark.parametrize("case", R["hard"], ids=lambda case: f"{case['family']} {case['formula']}")
def test_hard_data_match_r(case):
    options = {"family": case["family"], "dispersion": case["dispersion"]}
    model = ar.fit_models({"m": case["formula"]}, pd.DataFrame(R["data"]), **options)["m"]
    assert model.llf == pytest.approx(case["loglik"], abs=1e-3)


def test_a_likelihood_without_a_maximum_is_refused_with_its_cause():
    counts = simulate("poisson", 0, rows=80)
    with pytest.raises(ar.AicReportError, match="Tweedie power falls to 1"):
        ar.aictab({"m": fit(counts, "tweedie")})
    data = simulate("gaussian", 0).assign(f=["alone", *["rest"] * 29])
    with pytest.raises(ar.AicReportError, match="dispersion falls to zero"):
        ar.aictab({"m": fit(data, "gaussian", ["f"], dispersion="~ f")})


def test_the_beta_binomials_cdf_is_scipys():
    rng = np.random.default_rng(0)
    trials, eta = rng.integers(1, 60, 50), rng.normal(size=50)
    hits, mean = rng.binomial(trials, rng.random(50)), expit(eta)
    cdf = BetaBinomial().cdf(np.column_stack([hits, trials - hits]), [eta, np.log([4.0])])
    expected = stats.betabinom(trials, 4 * mean, 4 * (1 - mean)).cdf([hits - 1, hits])
    np.testing.assert_allclose(cdf, expected, atol=1e-10)


def test_a_term_with_many_effects_matches_the_closed_form():
    """With every cell filled equally, the covariance of the cell means is estimated freely."""
    rng, (groups, levels, repeats) = np.random.default_rng(0), (40, 7, 3)
    y = 2 * rng.normal(size=(groups, levels, 1)) + rng.normal(size=(groups, levels, repeats))
    g, f, _ = np.indices(y.shape).reshape(3, -1)
    data = pd.DataFrame({"y": y.ravel(), "f": f.astype(str), "g": g})
    model = ar.fit_models({"m": "y ~ f + (f | g)"}, data)["m"]
    between = np.linalg.slogdet(repeats * np.cov(y.mean(2).T, bias=True))[1]
    within = levels * (repeats - 1) * np.log(y.var(2, ddof=1).mean())
    expected = -(groups * (between + within) + y.size * (1 + np.log(2 * np.pi))) / 2
    assert model.llf == pytest.approx(expected, abs=1e-5)
