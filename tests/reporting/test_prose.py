import re

import pytest
import statsmodels
from zoo import ZOO

import aicreport as ar
from aicreport.reporting.citations import works


def results(**values):
    return str(ar.results_text(ar.ictab(values, criterion="AIC")))


@pytest.mark.parametrize(
    ("values", "phrases"),
    [
        ({"a": 1}, ["Only one model, “a”"]),
        ({"a": 1, "b": 1}, ["“a” and “b” tied", "0.50"]),
        ({"a": 0, "b": 9, "c": 30}, ["“a” was clearly the best", "= 0.99", "was 90.0"]),
        ({"a": 0, "b": 1, "c": 1.5}, ["No single model", "competitors", "“b”", "“c”", "ratio 1.6"]),
        ({"a": 0, "b": 30.98, "c": 5000}, ["weight > 0.99", "All other models had ΔAIC > 30."]),
        (dict.fromkeys("abcdefghijkl", 1) | {"z": 0}, ["and seven others"]),
    ],
)
def test_each_outcome_has_its_own_words(values, phrases):
    text = results(**values)
    assert all(phrase in text for phrase in phrases), text
    assert not re.search(r"signific|fits? well|good fit|  | [,.;]|\bnan\b|\binf\b", text)


def test_an_uninformative_extension_is_no_competitor(births):
    table = ar.aictab(ar.fit_models({"base": "bwt ~ ui", "extra": "bwt ~ ui + ftv"}, births))
    text = ar.results_text(table)
    assert table.to_frame()["delta"].iloc[1] < 2
    assert "uninformative (Arnold 2010)" in text and "competitor" not in text
    assert table.to_frame(columns=["uninformative"])["uninformative"].to_list() == [False, True]


def test_methods_state_what_was_done(cement, data):
    text = ar.methods_text(cement)
    for fact in ("eight linear regression models", "AICc", "13 observations", "residual variance"):
        assert fact in text
    assert "statsmodels" not in text and "ĉ" not in text
    assert f"statsmodels {statsmodels.__version__}" in ar.methods_text([ZOO["mixed"](data)])
    assert "number of events" in ar.methods_text([ZOO["cox_efron"](data)])
    assert "REML" in ar.methods_text([ZOO["mixed_reml"](data)])
    assert "set to n = 20" in ar.methods_text(ar.aictab([ZOO["mixed"](data)], nobs=20))


def test_methods_claim_nothing_about_supplied_values():
    text = str(ar.methods_text(ar.bictab([ar.Fit(loglik=-k, k=k, nobs=30) for k in (1, 2)])))
    assert "as supplied" in text and not re.search("statsmodels|maximum likelihood|Akaike", text)


def test_citation_styles_share_their_keys_with_the_bibtex(cement):
    text = ar.methods_text(cement, ar.modavg(cement, interval="mata"))
    exported = set(re.findall(r"@\w+\{(\w+),", text.to_bibtex()))
    pandoc = set(re.findall(r"@(\w+)", text.to_markdown(citations="pandoc")))
    natbib = set(
        ",".join(re.findall(r"\\citep\{(.*?)\}", text.to_latex(citations="natbib"))).split(",")
    )
    assert exported == pandoc == natbib and "turek2012" in exported
    assert "(Turek and Fletcher 2012)" in text.to_latex()
    assert len(re.findall("^@", ar.bibtex(), re.MULTILINE)) == len(works())
    with pytest.raises(ar.AicReportError, match="cannot hold"):
        text.to_html(citations="natbib")
