"""Every number and direction in the results text, found again from the fits' own predictions.

The text is read as a reader would read it: the settings come from its words, and the rows that
are predicted are built here.
"""

import re
from itertools import product
from typing import NamedTuple

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from scipy.special import expit, logit

import aicreport as ar

N_ROWS, N_MODELS = 240, 84
LEVELS = {"f": ["a", "b", "c"], "t": [0, 1]}
LABELS = {
    "x": "depth (cm)", "z": "slope angle", "e": "effort (h)", "f": "soil",
    "t": {0: "control plots", 1: "burnt plots"},
}  # fmt: skip
# What each label reads as in a sentence, and the setting that it stands for.
SPOKEN = {
    "control plots": "t = 0", "burnt plots": "t = 1", "depth": "x", "slope angle": "z",
    "effort": "e", "soil": "f", " cm": "", " h\\b": "", "[“”]": "", "−": "-", r"(?<=\d),(?=\d)": "",
}  # fmt: skip
NUMBER = r"-?\d+(?:\.\d+)?"
SETTING = rf"\b([xzeft]) = ([abc]|{NUMBER})"
ESTIMATE = re.compile(rf"\((?:[a-z ]+ )?({NUMBER}), (?:95% CI )?({NUMBER}) to ({NUMBER})\)")
CHANGE = re.compile(rf"by ({NUMBER}) \((?:95% CI )?({NUMBER}) to ({NUMBER})\) (.*?)(?= and by|$)")
SIZE = re.compile(rf"({NUMBER})(%| times as)? (higher|lower|longer|shorter|high|long)\b")
KINDS = [
    *(("gaussian", link) for link in ("identity", "identity", "log")),
    *(("binomial", link) for link in ("logit", "probit", "cloglog")),
    *((family, "log") for family in ("poisson", "negative_binomial", "gamma", "tweedie")),
    ("poisson", "sqrt"), ("gamma", "inverse"), ("beta", "logit"), ("beta_binomial", "logit"),
    ("truncated_poisson", "log"), ("ordinal", "logit"), ("ordinal", "probit"),
    ("multinomial", None), ("cox", None), ("weibull", None), ("logged", None),
]  # fmt: skip


def simulated(generator):
    data = pd.DataFrame(
        {
            "x": generator.uniform(35, 65, N_ROWS),
            "z": generator.lognormal(1, 0.5, N_ROWS),
            "e": generator.uniform(1, 3, N_ROWS),
            "f": generator.choice(LEVELS["f"], N_ROWS),
            "t": generator.integers(0, 2, N_ROWS),
        }
    )
    x, z = (data.x - 50) / 9, np.log(data.z) - 1
    parts = [x, x * x - 1, z, data.t - 0.5, data.f == "b", x * (data.t - 0.5), x * z]
    eta = sum(generator.normal(0, 0.35) * part for part in parts).to_numpy(float)
    mean, latent = np.exp(1.2 + eta / 2), 1.5 * eta + generator.logistic(size=N_ROWS)
    counts = generator.poisson(mean * generator.gamma(4, 1 / 4, N_ROWS))
    ranks = np.digitize(latent, np.quantile(latent, [0.35, 0.7]))
    return data.assign(
        amount=generator.gamma(8, mean / 8),
        count=counts,
        patchy=counts * (generator.random(N_ROWS) > expit(data.t - 1 + z)),
        fate=np.where(latent > 0, "lived", "died"),
        share=expit(eta + generator.normal(0, 0.5, N_ROWS)),
        won=(won := generator.binomial(9, expit(latent / 2))),
        lost=9 - won,
        rank=pd.Categorical.from_codes(ranks, ["low", "mid", "top"], ordered=True),
        status=(generator.random(N_ROWS) < 0.8) * 1,
    )


def drawn_model(seed):
    """A fit, its family, its data, and the variables of its mean."""
    generator = np.random.default_rng(seed)
    data, (family, link) = simulated(generator), KINDS[seed % len(KINDS)]

    def pick(*options):
        return options[generator.integers(len(options))]

    x = pick("x", "x", "scale(x)", "I(x / -10)", "poly(x, 2)", "(x + I(x^2))", "ns(x, 3)", "log(x)")
    z, t = pick("z", "log(z)", "log10(z)", "sqrt(z)"), pick("t", "factor(t)", "C(t, Sum)")
    f = pick("f", "C(f, Sum)", "C(f, Helmert)", "C(f, Treatment('b'))")
    terms = pick(
        f"{x} + {t}", f"{x} * {t}", f"{t} * {x} + {z}", f"{f} * {x}", f"{x} * {z}", f"{f} * {t}",
        f"{z} + {f}", f"{t} * ({x} + {z})", f"{z} * {t} + {z} * {f}",
    )  # fmt: skip
    options = {"family": family, "link": link}
    if link in ("identity", "log"):
        terms += pick("", "", " + offset(log(e))", " + offset(log(z))", " + offset(x / 50)")
    elif family != "multinomial":
        options["standardise"] = pick(None, None, "sd", "2sd") if x == "x" else None
    response = {
        "binomial": "fate", "beta": "share", "beta_binomial": "cbind(won, lost)", "ordinal": "rank",
        "multinomial": "rank", "cox": "Surv(amount, status)", "weibull": "Surv(amount, status)",
        "logged": pick("log(amount)", "log10(amount)"), "poisson": "count", "tweedie": "patchy",
        "negative_binomial": "count",
    }.get(family, "amount")  # fmt: skip
    if family == "truncated_poisson" or (response == "count" and link == "log" and pick(0, 1)):
        response, options["zi"] = "patchy", pick("~ t", "~ t * z", "~ log(z)")
    if family == "logged":
        options["family"] = "gaussian"
    if family in ("gaussian", "gamma") and link != "inverse":
        options["standardise"] = pick(None, "sd") if x == "x" else None
    fit = ar.fit_models({"m": f"{response} ~ {terms}"}, data, **options)["m"]
    return fit, data, set(re.findall(r"\b[xzft]\b", terms.split(" + offset")[0]))


class Reader(NamedTuple):
    """Works out what a sentence claims, from ``predict``."""

    fit: object
    data: pd.DataFrame
    held: dict  # what the text says of the other predictors

    def outcome(self, words, measure, settings):
        """The quantity that the words name, at those settings; its log, if they give a ratio."""
        # Whatever the text does not mention must not matter, so it is set far from its mean.
        rows = pd.DataFrame(
            [{"x": 38.0, "z": 6.0, "e": 2.9, "f": "c", "t": 1} | self.held | settings]
        )
        mean = np.asarray(self.fit.predict(rows))[0]
        if "a structural zero" in words or "of a zero" in words:
            counts = np.exp(np.asarray(self.fit.predict(rows, which="linear"))[0])
            positive = counts if "structural" in words else counts / -np.expm1(-counts)
            return logit(1 - mean / positive)
        if "count part" in words or "untruncated" in words:
            return np.asarray(self.fit.predict(rows, which="linear"))[0]
        if "highest category" in words:
            return mean[-1]
        if "a higher category" in words:
            return logit(mean[-1])
        if match := re.search(r"odds of (mid|top) against low", words):
            return np.log(mean[("low", "mid", "top").index(match[1])] / mean[0])
        if "fate = " in words:
            assert "fate = lived" in words
        if "hazard of" in words:
            return np.log(-np.log1p(-mean))
        if "the hazard" in words.lower():
            return mean
        if "geometric" in measure:
            return mean * np.log(10) if "log10(amount)" in self.fit.formula else mean
        return logit(mean) if "odds" in words else np.log(mean) if "ratio" in measure else mean

    def value(self, text):
        return text if text.isalpha() else float(text)

    def settings(self, words):
        means = re.findall(rf"the mean ([xze]) of ({NUMBER})", words)
        for name, stated in means:
            assert_rounds_to(self.data[name].mean(), stated)
        stated = {name: self.value(value) for name, value in re.findall(SETTING, words)}
        return stated | {name: self.data[name].mean() for name, _ in means}

    def pairs(self, words):
        """The variable and pairs of its values. A slope must hold at both ends of the data."""
        joints = "than (?:for|at)|as (?:for|at)|compared with|against"
        if match := re.search(rf"{SETTING} (?:{joints}) {SETTING}", words):
            return match[1], [(self.value(match[2]), self.value(match[4]))], match[0]
        match = re.search(r"(?:doubling of|increase of (.+?) in) ([xze])\b", words)
        step, name = match[1], match[2]
        starts = self.data[name].quantile([0.02, 0.6]).tolist()
        if step is None:
            return name, [(2 * start, start) for start in starts], match[0]
        if stated := re.search(rf"(one|two) standard deviations? \(({NUMBER})\)", step):
            size = self.data[name].std() * (1 + (stated[1] == "two"))
            assert_rounds_to(size, stated[2])
        else:
            size = 1.0 if step == "one unit" else float(step)
        return name, [(start + size, start) for start in starts], match[0]

    def contrasts(self, subject, measure, words):
        name, pairs, used = self.pairs(words)
        others = self.settings(words.replace(used, ""))
        pooled = re.search(r"over the levels of ([ft])(?: and ([ft]))?", words)
        factors = [each for each in pooled.groups() if each] if pooled else []
        cells = [dict(zip(factors, c, strict=True)) for c in product(*map(LEVELS.get, factors))]

        def mean_at(value):
            settings = (others | cell | {name: value} for cell in cells)
            return np.mean([self.outcome(subject, measure, each) for each in settings])

        return name, np.array([mean_at(high) - mean_at(low) for high, low in pairs])


def assert_rounds_to(actual, written):
    half_unit = 0.5 * 10.0 ** -len(written.partition(".")[2])
    assert np.all(np.abs(actual - float(written)) <= 1.02 * half_unit), (actual, written)


def assert_direction(words, contrast, is_ratio):
    size, form, direction = SIZE.search(words).groups()
    if form == " times as":
        return assert_rounds_to(np.exp(contrast), size)
    assert np.all((contrast > 0) == (direction in ("higher", "longer"))), words
    assert (form == "%") == is_ratio
    assert_rounds_to(np.abs(100 * np.expm1(contrast) if is_ratio else contrast), size)


def sentences_of(text):
    for spoken, setting in SPOKEN.items():
        text = re.sub(spoken, setting, text)
    return re.split(r"\.(?: |$)", text)


def checked_variables(fit, data, text):
    """Check each estimate in the text, and give the variables that have one."""
    sentences, held = sentences_of(text), {}
    for sentence in (each for each in sentences if each.startswith("Unless otherwise")):
        words = sentence.replace("at its mean of", "of")
        held = Reader(fit, data, {}).settings(re.sub(r"\b([xze]) of", r"the mean \1 of", words))
    reader, variables, subject, measure, lead = Reader(fit, data, held), set(), "", "", ""
    for sentence in sentences:
        if sentence.startswith("Relative to its value"):
            first = sentence.partition(", that")[0]
            for value, _, _, cell in CHANGE.findall(sentence):
                ends = [reader.contrasts(subject, measure, f"{lead} {c}")[1] for c in (cell, first)]
                change = ends[0] - ends[1]
                assert_rounds_to(np.exp(change) if "ratio" in measure else change, value)
            continue
        *pieces, tail = ESTIMATE.split(sentence)
        if not pieces:
            assert not SIZE.search(sentence) and "coefficient was" not in sentence, sentence
            continue
        pronoun = re.search("^It was|^They were|(^T|, t)he direction was", sentence)
        subject = subject if pronoun else pieces[0]
        measure = re.search(rf"\(([a-z ]+) {NUMBER}, 95% CI", sentence)[1]
        reference = re.match(rf"Compared with ({SETTING})(.*?), (?!at the mean|averaged)", sentence)
        within = re.match(r"((?:For|At) .*?), (?!at the mean|averaged)", sentence)
        lead, uncertain = within[1] if within else "", False
        for words, value, lower, upper in zip(*[iter(pieces)] * 4, strict=True):
            words = words.removeprefix(lead).removeprefix(reference[0] if reference else "")
            uncertain |= "uncertain" in words
            if reference:
                words += f"against {reference[1]}{reference[4]}"
            name, contrast = reader.contrasts(subject, measure, f"{lead}; {words}{tail}")
            is_ratio = "ratio" in measure
            assert_rounds_to(np.exp(contrast) if is_ratio else contrast, value)
            assert float(lower) <= float(value) <= float(upper)
            null = float(is_ratio)
            if uncertain:
                assert float(lower) <= null <= float(upper)
            else:
                assert not float(lower) < null < float(upper)
                assert_direction(words, contrast, is_ratio)
            variables.add(name)
    return variables


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("seed", range(N_MODELS))
def test_every_number_and_direction_is_that_of_the_predictions(seed):
    fit, data, used = drawn_model(seed)
    text = str(ar.results_text(fit, labels=LABELS if seed % 2 else None))
    checked = checked_variables(fit, data, text)
    listed = (s for s in sentences_of(text) if "whose intervals included" in s)
    assert checked | set(re.findall(r"\b[xzft]\b", " ".join(listed))) >= used, text


@pytest.mark.parametrize("seed", range(12))
def test_so_are_those_of_fits_made_with_statsmodels(seed):
    data = simulated(np.random.default_rng(seed))
    terms = ["x * C(t, Sum) + np.log(z)", "x + I(x**2) + f", "center(x) * z", "f * t"][seed % 4]
    fit = [
        smf.ols(f"amount ~ {terms}", data),
        smf.glm(f"count ~ {terms}", data, family=sm.families.Poisson()),
        smf.glm(f"count ~ {terms}", data, family=sm.families.Poisson(sm.families.links.Sqrt())),
    ][seed % 3].fit()
    assert checked_variables(fit, data, str(ar.results_text(fit)))


class Average(NamedTuple):
    table: object
    formula: str = ""

    def predict(self, rows):
        weights = self.table.to_frame()["weight"]
        return sum(weight * self.table[name].predict(rows) for name, weight in weights.items())


@pytest.mark.parametrize("seed", range(6))
def test_so_are_those_of_a_full_average(seed):
    data = simulated(np.random.default_rng(seed))
    terms = ["x * t + I(x^2) + f", "log(z) * f + x * t", "x * z + C(t, Sum) * z"][seed % 3]
    table = ar.dredge(ar.fit_models({"m": f"amount ~ {terms}"}, data)["m"])
    text = str(ar.results_text(ar.modavg_shrink(table)))
    text = re.sub("^In the full average, (.)", lambda match: match[1].upper(), text)
    assert checked_variables(Average(table), data, text)


def test_the_reader_of_these_tests_notices_a_false_sentence():
    data = simulated(np.random.default_rng(3)).eval("amount = amount + 3 * t + x / 5")
    fit = smf.ols("amount ~ t + x", data).fit()
    text = str(ar.results_text(fit))
    assert checked_variables(fit, data, text) == {"t", "x"}
    for true, false in [
        ("higher", "lower"),
        ("one unit", "10"),
        ("= 1 than for t = 0", "= 0 than for t = 1"),
    ]:
        with pytest.raises(AssertionError):
            checked_variables(fit, data, text.replace(true, false))
