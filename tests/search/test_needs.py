import itertools
import pickle

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from hypothesis import given
from hypothesis import strategies as st
from support import load_data, reference

import aicreport as ar
from aicreport.model.names import spelling

MUMIN = reference("needs")
CHAIN = {"I(age^2)": "age", "I(age^3)": "I(age^2)"}
OPTIONS = {
    "one": {"needs": {"I(age ** 2)": " Age"}},
    "chain": {"needs": CHAIN},
    "several": {"needs": {"age": ["lwt", "smoke:race"]}},
    "mutual": {"needs": {"age": "lwt", "lwt": ("age",)}},
    "fixed": {"needs": CHAIN, "fixed": "I(age^2)"},
    "sized": {"needs": {"age": "I(age^2)", "I(age^2)": "I(age^3)"}, "min_terms": 2, "max_terms": 4},
}


@pytest.fixture(scope="module")
def curved():
    formula = "bwt ~ age + I(age^2) + I(age^3) + lwt + race * smoke"
    return ar.fit_models([formula], ar.datasets.birthwt())


def by_terms(models, values):
    keys = [frozenset(spelling(term) for term in terms if term != "(null)") for terms in models]
    return dict(zip(keys, values, strict=True))


def scores(table):
    return by_terms((name.split(" + ") for name in table), table.to_frame()["AICc"])


@pytest.mark.parametrize("case", OPTIONS)
def test_candidates_are_those_of_dc(curved, case):
    table, theirs = ar.dredge(curved, **OPTIONS[case]), by_terms(*MUMIN[case].values())
    assert scores(table) == pytest.approx(theirs, abs=1e-6)
    with pytest.raises(ar.AicReportError, match=f"has {len(theirs)} models"):
        ar.dredge(curved, **OPTIONS[case], max_models=2)


def test_terms_of_a_zero_part():
    data = load_data("biochemists.csv")
    fits = ar.fit_models(["art ~ ment + kid5 | ment + kid5"], data, family="poisson")
    table = ar.dredge(fits, needs={"inflate_ment": "ment", "kid5": "inflate_kid5"})
    assert scores(table) == pytest.approx(by_terms(*MUMIN["zero"].values()), abs=1e-4)
    assert "ment (zero" in str(ar.methods_text(table)).split("We included")[1]


def noise(terms, seed):
    names = [f"x{at}" for at in range(terms)]
    data = pd.DataFrame(np.random.default_rng(seed).normal(size=(80, terms)), columns=names)
    data["y"] = data.x1 + data.x4 / 2 + np.random.default_rng(seed + 1).normal(size=80)
    return ar.fit_models([f"y ~ {' + '.join(names)}"], data), names


@given(st.lists(st.tuples(st.integers(0, 6), st.integers(0, 6)), max_size=6), st.integers(3, 7))
def test_any_needs_give_the_subsets_that_meet_them(pairs, most):
    fits, names = noise(7, 1)
    needs = {names[a]: [names[b] for first, b in pairs if first == a] for a, _ in pairs}
    expected = {
        frozenset(terms)
        for size in range(most + 1)
        for terms in itertools.combinations(names, size)
        if all(set(needs.get(term, ())) <= set(terms) for term in terms)
    }
    table = ar.dredge(fits, needs=needs, max_terms=most)
    assert {frozenset(name.split(" + ")) - {"(null)"} for name in table} == expected
    assert table.ranking.models.space.count == len(table) == len(expected)


@pytest.mark.parametrize("most", [None, 6])
def test_pruning_keeps_the_best_that_meet_the_needs(most):
    fits, _ = noise(17, 2)
    needs = {"x1": ["x9", "x16"], "x16": "x3", "x4": "x5", "x5": "x4"}
    every = ar.dredge(fits, needs=needs, max_terms=most)
    best = ar.dredge(fits, needs=needs, max_terms=most, top=12, max_models=len(every) - 1)
    assert best.ranking.search.pruned
    assert best.ranking.search.candidates == len(every)
    assert list(best) == list(every.head(12))


def test_the_notes_and_methods_say_it(curved):
    labels = {"age": "age", "lwt": "mass"}
    table = pickle.loads(pickle.dumps(ar.dredge(curved, needs=CHAIN, labels=labels)))
    assert "The search included age² only with age and age³ only with age²." in str(table)
    assert "We included age² only with age and age³ only with age²." in str(ar.methods_text(table))
    plain = ar.dredge(curved, needs={"race:smoke": "race", "age": "Intercept"})
    assert "included" not in str(plain) + str(ar.methods_text(plain))


def test_a_limit_on_correlation_spares_only_what_a_term_is_made_from():
    cement = ar.datasets.cement()
    fit = smf.ols("y ~ x1 + I(x1 ** 2) + x2 + x4", cement).fit()
    table = ar.dredge(fit, needs={"I(x1^2)": "x1", "x2": "x4"}, subset=0.7)
    assert any("I(" in name for name in table)
    assert not any("x2" in name for name in table)  # it needs x4, with which r is -0.97
    assert "apart from a term and those from which it is made" in str(ar.methods_text(table))


def test_a_coefficient_stands_for_its_term(curved):
    level = next(name for name in ar.modavg(curved).to_frame().index if name.startswith("race["))
    assert list(ar.dredge(curved, needs={"lwt": level})) == list(
        ar.dredge(curved, needs={"lwt": "race"})
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"needs": {"height": "age"}}, "called 'height'"),
        ({"needs": {"age": ["lwt", "height"]}}, "called 'height'"),
        ({"needs": ["age", "lwt"]}, "needs must map"),
        ({"needs": {"age": None}}, "needs must map"),
        ({"needs": CHAIN, "fixed": "I(age^3)", "max_terms": 2}, "already break max_terms"),
    ],
)
def test_refusals(curved, options, message):
    with pytest.raises(ar.AicReportError, match=message):
        ar.dredge(curved, **options)


def test_terms_of_dispersion_and_detection():
    births, crossbill = ar.datasets.birthwt(), ar.datasets.crossbill()
    spread = ar.fit_models(["bwt ~ age"], births, dispersion="~ age")
    assert set(ar.dredge(spread, needs={"dispersion_age": "age"})) == {
        "(null)",
        "age",
        "age + dispersion_age",
    }
    survey = ar.fit_occupancy(["~ forest ~ forest"], crossbill, y=["seen1", "seen2", "seen3"])
    (detection,) = set(ar.importance(ar.dredge(survey)).to_frame().index) - {"forest"}
    table = ar.dredge(survey, needs={detection: "forest"})
    assert set(table) == {"(null)", "forest", f"forest + {detection}"}
