"""Searches with wide factors, or with few of very many terms, against the models one by one."""

import pickle

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from hypothesis import given
from hypothesis import strategies as st

import aicreport as ar
from aicreport.kernels.least_squares import factored
from aicreport.kernels.linear_subsets import SubsetSolver
from aicreport.search.small import SmallModelEngine

NAMES = [f"x{at}" for at in range(34)]


@given(
    st.integers(0, 10_000),
    st.lists(st.sampled_from([1, 1, 1, 2, 9, 12]), min_size=1, max_size=30),
    st.sampled_from([0.06, 0.5]),
    st.sampled_from([25, 400]),
    st.booleans(),
)
def test_subsets_equal_the_pseudoinverse(seed, widths, share, rows, aliased):
    generator = np.random.default_rng(seed)
    terms = np.repeat(np.arange(len(widths)), widths)
    design, y = generator.normal(size=(rows, len(terms))), generator.normal(size=rows)
    for copy, source in generator.integers(len(terms), size=(len(terms) // 3 * aliased, 2)):
        design[:, copy] = -2 * design[:, source]
    targets = np.vstack([np.eye(len(terms)), 3 * np.eye(len(terms))[:2], design[:2]])
    included = (generator.random((8, len(widths))) < share)[:, terms]
    factor, lengths = factored(design, y)
    fits = SubsetSolver(factor, terms, targets / lengths).solve(included)
    for held, rss, rank, estimate, variance in zip(included, *fits, strict=True):
        inverse = np.linalg.pinv(design[:, held], 1e-10)
        wanted = targets[:, held]
        known = np.isclose(wanted @ inverse @ design[:, held], wanted, atol=1e-7).all(1)
        assert rank == round(np.trace(inverse @ design[:, held]))
        assert rss == pytest.approx(np.sum((y - design[:, held] @ inverse @ y) ** 2), abs=1e-8)
        assert np.array_equal(np.isfinite(estimate), known)
        assert estimate[known] == pytest.approx((wanted @ inverse @ y)[known], abs=1e-7)
        assert variance[known] == pytest.approx(((wanted @ inverse) ** 2).sum(1)[known], abs=1e-7)


@pytest.fixture(scope="module")
def data():
    generator = np.random.default_rng(4)
    frame = pd.DataFrame(generator.normal(size=(240, len(NAMES))), columns=NAMES)
    site = np.arange(240) % 24
    eta = 0.5 * frame.x1 + 0.3 * frame.x20 + generator.normal(size=24)[site] / 2
    return frame.assign(
        x30=frame.x20 + frame.x30 / 1e4,
        x31=1e4 + 100 * frame.x31,
        site=[f"s{each}" for each in site],
        region=[f"r{each // 2}" for each in site],
        plot=[f"p{each}" for each in generator.integers(10, size=240)],
        f=generator.choice(list("abc"), 240),
        y=eta + generator.normal(size=240),
        binary=generator.binomial(1, 1 / (1 + np.exp(-eta))),
        count=generator.poisson(np.exp(1 + eta)),
    )


def assert_same(table, fit, data):
    best = table.head(12)
    plain = ar.aictab({name: fit(name.replace("(null)", "1")) for name in best})
    for verb in (
        lambda t: t.to_frame()[["K", "AICc"]],
        lambda t: ar.modavg(t).to_frame(),
        lambda t: ar.modavg_shrink(t, interval="wald").to_frame(),
        lambda t: ar.modavg_pred(t, data.head(3)).to_frame().select_dtypes("number"),
    ):
        ours, theirs = verb(best), verb(plain)
        assert len(ours) == len(theirs)
        assert ours.to_numpy() == pytest.approx(theirs.loc[ours.index].to_numpy(), 1e-3, 1e-5)


@pytest.mark.parametrize("fixed", [None, "site"])
def test_wide_factors(data, fixed):
    def fit(terms):
        return smf.ols(f"y ~ {terms}", data).fit()

    assert_same(ar.dredge(fit("x1 + plot + x20 + site + f"), fixed=fixed), fit, data)


def test_nested_wide_factors_count_only_what_is_identified(data):
    table = ar.dredge(smf.ols("y ~ region + site + x1", data).fit()).to_frame()
    assert table.loc["region + site + x1", "K"] == table.loc["site + x1", "K"] == 26
    assert table.loc["region + site", "loglik"] == pytest.approx(
        smf.ols("y ~ site", data).fit().llf
    )


def built_in(formula, family):
    return lambda terms, d: ar.fit_models({"m": formula.format(terms)}, d, family=family)["m"]


FITTERS = {
    "linear": lambda terms, d: smf.ols(f"y ~ {terms}", d).fit(),
    "logistic": lambda terms, d: smf.logit(f"binary ~ {terms}", d).fit(disp=0),
    "robust": lambda terms, d: smf.poisson(f"count ~ {terms}", d).fit(disp=0, cov_type="HC0"),
    "negbin": built_in("count ~ {}", "negative_binomial"),
    "mixed": built_in("y ~ {} + (1 | site)", "gaussian"),
}


@pytest.mark.parametrize("kind", FITTERS)
def test_few_of_many_terms(data, kind):
    def fit(terms):
        return FITTERS[kind](terms, data)

    table = ar.dredge(fit(" + ".join([*NAMES, "f"])), max_terms=3, fixed="x5")
    assert len(table) == 1 + 34 + 34 * 33 // 2
    assert isinstance(table.ranking.models.engine, SmallModelEngine) == (kind != "linear")
    assert_same(pickle.loads(pickle.dumps(table)), fit, data)
    for name in ("x5", "x5 + x20 + x30", "x5 + x31 + f"):
        assert table.to_frame().loc[name, "loglik"] == pytest.approx(fit(name).llf, abs=1e-5)


def test_the_best_few_of_many_terms_are_found_when_pruning_gains_nothing():
    generator = np.random.default_rng(1)
    frame = pd.DataFrame(generator.normal(size=(400, 61))).add_prefix("x")
    fits = ar.fit_models([f"x60 ~ {' + '.join(frame.columns[:60])}"], frame)
    every = ar.dredge(fits, max_terms=3)
    best = ar.dredge(fits, max_terms=3, top=200, max_models=len(every))
    assert not best.ranking.search.pruned
    assert list(best) == list(every.head(200))


def test_a_tall_design_is_factored_in_blocks():
    generator = np.random.default_rng(2)
    design, y = generator.normal(size=(20_001, 3)) * [1e-8, 1, 1e8], generator.normal(size=20_001)
    factor, lengths = factored(design, y)
    scaled = np.column_stack([design / np.linalg.norm(design, axis=0), y])
    assert lengths == pytest.approx(np.linalg.norm(design, axis=0))
    assert factor.T @ factor == pytest.approx(scaled.T @ scaled)
