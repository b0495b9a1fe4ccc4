"""Every value that R gave for the reference sets. See reference/candidate_sets.R."""

import re
from functools import cache

import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from support import REFERENCE, load_data, reference

import aicreport as ar

RECORDED = {path.stem: reference(path.stem) for path in sorted(REFERENCE.glob("*_*.json"))}
CASES = {name: case for name, case in RECORDED.items() if "expected" in case}


def having(key):
    return pytest.mark.parametrize("case", [k for k, v in CASES.items() if key in v["expected"]])


@cache
def fits(case):
    spec = CASES[case]
    options = {
        "ols": {},
        "binomial": {"model": smf.glm, "family": sm.families.Binomial()},
        "poisson": {"model": smf.glm, "family": sm.families.Poisson()},
        "gamma_log": {"model": smf.glm, "family": sm.families.Gamma(sm.families.links.Log())},
        "negbin": {"model": smf.negativebinomial},
        "zip": {"model": sm.ZeroInflatedPoisson},
        "mixed_ml": {"model": smf.mixedlm},
        "cox_efron": {"model": smf.phreg, "ties": "efron"},
    }[spec["fit"]]
    options |= {key: spec[key] for key in ("groups", "re_formula", "status") if key in spec}
    return ar.fit_models(spec["models"], load_data(spec["data"]), **options)


def table(case, verb=ar.aictab):
    return verb(fits(case), c_hat=CASES[case].get("c_hat", 1))


def expected(case, key):
    return CASES[case]["expected"][key]


def assert_table(case, found, rows):
    tolerance = 1e-6 if CASES[case]["fit"] in ("ols", "binomial", "poisson", "gamma_log") else 1e-3
    wanted, frame = pd.DataFrame(rows), found.to_frame().head(len(rows))
    frame = frame.rename(columns={frame.columns[1]: "ic"}).reset_index()
    for column in wanted:
        assert frame[column].to_list() == pytest.approx(wanted[column].to_list(), abs=tolerance)


def assert_estimates(case, found, rows):
    wanted = pd.DataFrame(rows)
    wanted = wanted.set_index(wanted.columns[0])
    frame = found.to_frame().loc[wanted.index, wanted.columns]
    exact = CASES[case]["fit"] == "ols"
    assert frame["estimate"].to_list() == pytest.approx(wanted["estimate"].to_list(), rel=1e-6)
    assert frame["se"].to_list() == pytest.approx(
        wanted["se"].to_list(), rel=1e-8 if exact else 1e-3
    )
    assert frame.to_numpy() == pytest.approx(wanted.to_numpy(), abs=1e-7 if exact else 1e-3)


@having("table")
def test_table(case):
    assert_table(case, table(case), expected(case, "table"))


@having("bic_table")
def test_bic_table(case):
    assert_table(case, table(case, ar.bictab), expected(case, "bic_table"))


@having("evidence_ratio")
def test_evidence_and_confidence_set(case):
    assert ar.evidence(table(case)).ratio == pytest.approx(expected(case, "evidence_ratio"))
    assert list(ar.confset(table(case))) == expected(case, "confset_95")


@having("modavg")
@pytest.mark.parametrize("verb", ["modavg", "modavg_shrink"])
def test_averaged_coefficients(case, verb):
    assert_estimates(case, getattr(ar, verb)(table(case), interval="wald"), expected(case, verb))


@having("modavg_pred")
def test_averaged_predictions(case):
    rows = expected(case, "modavg_pred")
    new = load_data(CASES[case]["data"]).iloc[[row["row"] for row in rows]]
    assert_estimates(case, ar.modavg_pred(table(case), new, interval="wald"), rows)


@having("dredge_count")
def test_dredge(case):
    found = ar.dredge(fits(case)["global"])
    assert len(found) == expected(case, "dredge_count")
    assert_table(case, found, expected(case, "dredge_top"))


@having("dredge_shrink")
def test_inference_over_a_search(case):
    found = ar.dredge(fits(case)["global"])
    weights = ar.importance(found).to_frame()["weight"].to_dict()
    assert weights == pytest.approx(expected(case, "dredge_importance"))
    assert_estimates(
        case, ar.modavg_shrink(found, interval="wald"), expected(case, "dredge_shrink")
    )


def test_every_reference_file_is_named_by_the_script_that_writes_it():
    """In the comment that opens a script in its own folder."""
    named = set()
    for script in [*REFERENCE.rglob("*.R"), *REFERENCE.rglob("*.py")]:
        opening = re.match(r'(#.*\n)*("""[^"]*""")?', script.read_text(encoding="utf-8"))[0]
        named |= {script.parent / name for name in re.findall(r"[\w/]+\.\w+", opening)}
    files = {path for path in REFERENCE.rglob("*.*") if path.suffix not in (".R", ".py", ".md")}
    assert sorted(str(path.relative_to(REFERENCE)) for path in files - named) == []
