"""What every adapter must do, whichever library it reads."""

import pickle
import sys

import joblib
import numpy as np
import pandas as pd
import pytest
from others import OTHERS, PLAIN, matches
from support import reference, run
from zoo import REGRESSIONS, ZOO

import aicreport as ar

IN_R = PLAIN | reference("distributions")
CASES = OTHERS | {f"statsmodels {k}": (make, IN_R[k.split()[0]]) for k, make in ZOO.items()}
ESTIMATES = ("params", "params_", "param_vals", "means_", "weights_", "coef_")

VERBS = ("modavg", "modavg_shrink", "importance", "modavg_pred", "boot_wt", "dredge")
# What each adapter is able to do. Every other verb must be refused.
ABILITIES = {
    #                                  average  importance  predict  resample  search
    "curve":                           "yes     yes         yes      yes       no",
    "lmfit":                           "yes     yes         yes      yes       no",
    "lmfit minimize":                  "yes     yes         no       no        no",
    "distribution":                    "no      no          no       yes       no",
    "scipy":                           "no      no          no       yes       no",
    "semopy":                          "no      no          no       no        no",
    "factor":                          "no      no          no       no        no",
    "sklearn":                         "no      no          no       no        no",
    "sklearn poisson":                 "yes     yes         yes      yes       yes",
    "stepmix":                         "no      no          no       no        no",
    "arch":                            "no      no          yes      no        no",
    "pygam":                           "no      yes         yes      no        no",
    "cox":                             "yes     yes         no       no        no",
    "cox strata":                      "yes     yes         no       no        no",
    "changing cox":                    "yes     yes         no       no        no",
    "cox with data":                   "yes     yes         link     yes       yes",
    "cox strata with data":            "yes     yes         link     yes       yes",
    "changing cox with data":          "yes     yes         link     yes       yes",
    "weibull":                         "yes     yes         yes      no        no",
    "var":                             "yes     yes         yes      no        no",
    "statsmodels regression":          "yes     yes         yes      yes       yes",
    "statsmodels series":              "yes     yes         yes      no        no",
    # The exceptions among statsmodels' fits.
    "statsmodels ols generic":         "yes     yes         no       yes       yes",
    "statsmodels ols_no_intercept arrays": "yes yes         array    yes       yes",
    "statsmodels poisson arrays":      "yes     yes         array    yes       yes",
    "statsmodels gls":                 "yes     yes         yes      no        yes",
    "statsmodels poisson_constrained": "yes     yes         yes      yes       no",
    "statsmodels poisson_constrained discrete": "yes yes    yes      yes       no",
    "statsmodels logit_constrained":   "yes     yes         yes      yes       no",
    "statsmodels conditional_logit":   "yes     yes         link     yes       yes",
    "statsmodels cox_breslow":         "yes     yes         link     yes       yes",
    "statsmodels cox_efron":           "yes     yes         link     yes       yes",
    "statsmodels cox_strata":          "yes     yes         link     yes       yes",
    "statsmodels arima local level":   "no      no          yes      no        no",
}  # fmt: skip


def abilities_of(name):
    if name not in ABILITIES and name not in OTHERS:
        is_regression = name.removeprefix("statsmodels ") in REGRESSIONS
        name = "statsmodels regression" if is_regression else "statsmodels series"
    average, *others = ABILITIES[name].split()
    return dict(zip(VERBS, (average, average, *others), strict=True))


def applied(verb, ability, table, result, given, data):
    if verb == "modavg_pred":
        new = (given[0] if given and isinstance(given[0], pd.DataFrame) else data).head(2)
        new = pd.DataFrame(result.model.exog[:2]) if ability == "array" else new
        return ar.modavg_pred(table, new, **{"scale": "link"} if ability == "link" else {})
    if verb == "boot_wt":
        return ar.boot_wt(table, nsim=2, seed=0)
    return ar.dredge(ar.as_fit(result, *given)) if verb == "dredge" else getattr(ar, verb)(table)


def estimates_in(result):
    return joblib.hash([repr(getattr(result, name, None)) for name in ESTIMATES])


@pytest.mark.parametrize("name", CASES)
def test_every_adapter_meets_the_contract(name, data):
    make, expected = CASES[name]
    made, untouched = make(data), data.copy()
    result, *given = made if type(made) is tuple else (made,)
    before = estimates_in(result)
    fit = ar.as_fit(result, *given)

    assert matches(fit, expected)
    assert sum(fit.k_parts.values()) == pytest.approx(fit.k)
    assert fit.kind and fit.software and fit.spec.likelihood.value
    if estimates := fit.estimates:
        assert len(estimates.root) == len(estimates.parameters) >= len(estimates.columns)
        assert len({column.key for column in estimates.columns}) == len(estimates.columns)

    table = ar.aictab({"mine": fit})
    assert table["mine"] is result and "AICc" in ar.methods_text(table)
    assert pickle.loads(pickle.dumps(table)).to_frame().equals(table.to_frame())
    for verb, ability in abilities_of(name).items():
        if ability == "no":
            with pytest.raises(ar.AicReportError):
                applied(verb, ability, table, result, given, data)
        else:
            answer = applied(verb, ability, table, result, given, data)
            numbers = answer.to_frame().select_dtypes("number")
            assert str(answer) and np.isfinite(numbers).to_numpy().any(), verb
    assert estimates_in(result) == before and data.equals(untouched)


def test_each_row_of_abilities_is_that_of_an_adapter():
    assert ABILITIES.keys() - CASES.keys() == {"statsmodels regression", "statsmodels series"}


@pytest.mark.parametrize(
    "name", ["sklearn", "sklearn poisson", "stepmix", "pygam", "cox with data"]
)
def test_data_must_be_those_that_were_fitted(name, data):
    result, given = OTHERS[name][0](data)
    with pytest.raises(ar.AicReportError, match=r"as_fit\(model, "):
        ar.dredge(result) if name.startswith("cox") else ar.aictab([result])
    halved = tuple(part[::2] for part in given) if type(given) is tuple else given[::2]
    for wrong in (halved, np.zeros((3, 7))):
        with pytest.raises(ar.AicReportError, match="not the data"):
            ar.as_fit(result, wrong)


def test_no_other_library_is_imported_until_it_is_needed():
    script = """import sys, aicreport as ar
[getattr(ar, name) for name in ar.__all__]
ar.aictab(ar.fit_distributions([1, 2, 4, 8], "norm"))
print(*sys.modules)"""
    others = {"arch", "arviz", "lifelines", "lmfit", "pygam", "semopy", "sklearn", "stepmix"}
    assert not others & set(run(sys.executable, "-c", script).split())
