"""Formulas that R and fit_models were both given, unchanged.

See reference/formulas.R and reference/generated_formulas.R.
"""

import pytest
from support import load_data, reference

import aicreport as ar

CASES = reference("formulas")
RENAMED = {
    "bwt": "Birth.Weight", "age": "mother's age", "lwt": "yield", "race": "class",
    "smoke": "is.smoker",
}  # fmt: skip
OPTIMISER = 1e-4  # R's optimisers of mixed models stop this near their maximum


def data_named(name):
    if name == "renamed":
        return ar.datasets.birthwt()[list(RENAMED)].rename(columns=RENAMED)
    return load_data(f"{name}.csv")


@pytest.mark.filterwarnings("ignore:Left out")
@pytest.mark.parametrize("case", CASES, ids=[case["formula"] for case in CASES])
def test_k_and_loglik_are_those_of_r(case):
    options = {
        key: case[key] for key in ("family", "link", "weights") if case.get(key, "cox") != "cox"
    }
    (result,) = ar.fit_models([case["formula"]], data_named(case["data"]), **options).values()
    fit = ar.as_fit(result)
    assert fit.k == case["k"]
    assert fit.loglik == pytest.approx(case["loglik"], abs=OPTIMISER)


GENERATED = list(reference("generated_formulas").items())


@pytest.mark.filterwarnings("ignore:.* in every row")
@pytest.mark.parametrize("part", range(5))
def test_generated_formulas_are_read_as_r_reads_them(part, births):
    for formula, (k, nobs, loglik) in GENERATED[part::5]:
        fit = ar.as_fit(ar.fit_models([formula], births)[formula])
        assert (fit.k, fit.nobs) == (k, nobs), formula
        assert fit.loglik == pytest.approx(loglik, abs=1e-5), formula
