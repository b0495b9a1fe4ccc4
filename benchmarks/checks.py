"""The false alarms, power and speed of `check`, beside DHARMa's.

python benchmarks/checks.py [alarms] [power] [speed]. SETS=1000 draws more data sets.
DHARMa needs about twenty minutes for its rates, so they are kept in checks_dharma.json;
`python benchmarks/checks.py record [CASE...]` measures them again, on the first of the same sets.
"""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from common import duration, memory, row, run, seconds, versus
from scipy.special import expit

import aicreport as ar

SETS, DHARMA_SETS = int(os.environ.get("SETS", "200")), 100
LEVEL, MOST_ALARMS = 0.05, 0.075
RECORD = Path(__file__).with_name("checks_dharma.json")
TRIALS = 10


class Case(NamedTuple):
    family: str
    group_size: int = 0  # of a random intercept
    fault: str = ""
    test: str = ""  # that should find it
    rows: int = 200

    @property
    def formula(self):
        response = "cbind(y, failures)" if self.family == "binomial" else "y"
        return f"{response} ~ x + z" + " + (1 | group)" * bool(self.group_size)


TRUE = {
    "Gaussian, 25 rows": Case("gaussian", rows=25),
    "Poisson": Case("poisson"),
    "Negative binomial": Case("negative_binomial"),
    "Gaussian mixed": Case("gaussian", 10),
    "Poisson mixed": Case("poisson", 5),
    "Binomial mixed, 60 rows": Case("binomial", 6, rows=60),
}
FAULTS = {
    "Heavy tails, Gaussian mixed": Case("gaussian", 10, "tails", "uniformity"),
    "Skew, Gaussian, 50 rows": Case("gaussian", 0, "skew", "uniformity", 50),
    "Overdispersion, Poisson": Case("poisson", 0, "extra", "dispersion"),
    "Overdispersion, Poisson mixed": Case("poisson", 10, "extra", "dispersion"),
    "Overdispersion, binomial mixed": Case("binomial", 10, "extra", "dispersion"),
    "Extra zeros, Poisson mixed": Case("poisson", 10, "zeros", "zeros"),
    "Extra zeros, negative binomial": Case("negative_binomial", 0, "zeros", "zeros"),
    "Missing curve, Gaussian": Case("gaussian", 0, "curve", "pattern"),
    "Missing curve, Poisson mixed": Case("poisson", 10, "curve", "pattern"),
    "Unequal variance, Gaussian": Case("gaussian", 0, "spread", "pattern"),
    "AR(1), Gaussian": Case("gaussian", 0, "serial", "autocorrelation"),
    "AR(1), Poisson": Case("poisson", 0, "serial", "autocorrelation"),
    "Spatial field, Gaussian": Case("gaussian", 0, "field", "spatial"),
    "Spatial field, Poisson": Case("poisson", 0, "field", "spatial"),
}


def simulated(case, index):
    """Each fault is mild, so that neither package finds it every time."""
    generator, size = np.random.default_rng([index, case.rows]), case.rows
    data = pd.DataFrame(generator.normal(size=(size, 2)), columns=["x", "z"])
    data[["east", "north"]] = generator.random((size, 2))
    data["time"], data["group"] = data.index, data.index // (case.group_size or size)
    eta, noise = 1 + 0.5 * data.x - 0.2 * data.z, generator.normal(size=size)
    if case.group_size:
        eta += 0.7 * generator.normal(size=size)[data.group]
    gaussian = case.family == "gaussian"
    if case.fault == "curve":
        eta += (0.15 if gaussian else 0.07) * (data.x**2 - 1)
    elif case.fault == "extra":
        eta += (0.45 if case.family == "binomial" else 0.25) * noise
    elif case.fault == "serial":
        series = np.linalg.cholesky(0.7 ** np.abs(data.time.values - data.time.values[:, None]))
        eta += (0.55 if gaussian else 0.3) * series @ generator.normal(size=size)
    elif case.fault == "field":
        places = data.east.values + 1j * data.north.values
        field = np.linalg.cholesky(np.exp(-np.abs(places - places[:, None]) / 0.15))
        eta += (0.45 if gaussian else 0.25) * field @ generator.normal(size=size)
    if gaussian:
        errors = {
            "tails": generator.standard_t(5, size),
            "skew": generator.gamma(3, size=size),
            "spread": noise * np.exp(0.17 * data.x),
        }
        return data.assign(y=eta + errors.get(case.fault, noise))
    if case.family == "binomial":
        y = generator.binomial(TRIALS, expit(eta - 1))
        return data.assign(y=y, failures=TRIALS - y)
    mean = np.exp(eta) * (1 if case.family == "poisson" else generator.gamma(4, 1 / 4, size))
    lost = (0.05 if case.family == "poisson" else 0.12) * (case.fault == "zeros")
    return data.assign(y=generator.poisson(mean) * (generator.random(size) >= lost))


def fitted(case, data):
    return ar.fit_models([case.formula], data, family=case.family)


def checked(case, index):
    options = {"time": "time"} if case.test in ("", "autocorrelation") else {}
    options |= {"coords": ["east", "north"]} if case.test in ("", "spatial") else {}
    checks = ar.check(fitted(case, simulated(case, index)), **options)
    return {test.key: test.pvalue < LEVEL for test in checks.tests} | {"any": checks.failed}


def dharma(case, data, tests, *mode):
    with tempfile.TemporaryDirectory() as folder:
        data.to_csv(path := Path(folder, "data.csv"), index=False)
        command = ["Rscript", Path(__file__).with_name("checks.R"), path, case.family, case.formula]
        done = subprocess.run([*command, ",".join(tests), *mode], check=True, capture_output=True)
    return json.loads(done.stdout.splitlines()[-1])


def record(names):
    rates = json.loads(RECORD.read_text()) if RECORD.exists() else {}
    for name in names or TRUE | FAULTS:
        case = (TRUE | FAULTS)[name]
        tests = [case.test] if case.test else [key for key in checked(case, 0) if key != "any"]
        data = pd.concat(simulated(case, i).assign(set=i) for i in range(DHARMA_SETS))
        alarms = pd.DataFrame(dharma(case, data, tests)).astype(float) < LEVEL
        rates[name] = alarms.assign(any=alarms.any(axis=1)).mean().to_dict()
        RECORD.write_text(json.dumps(rates, indent=1) + "\n")


def alarms():
    """A rate misses its target when it is above it by more than chance, among so many rates."""
    theirs = json.loads(RECORD.read_text())
    slack = 2 * (MOST_ALARMS * (1 - MOST_ALARMS) / SETS) ** 0.5 * (SETS < 1000)
    for name, case in TRUE.items():
        for test, rate in pd.DataFrame([checked(case, i) for i in range(SETS)]).mean().items():
            job = f"{name}: {test}"
            other = f"DHARMa, {theirs[name][test]:.0%}" if name in theirs else ""
            target = f"at most {MOST_ALARMS:.1%}" + f" + {slack:.1%} for chance" * bool(slack)
            row(job, f"{rate:.1%}", other, f"{SETS} sets", target, rate <= MOST_ALARMS + slack)


def power():
    theirs = json.loads(RECORD.read_text())
    for name, case in FAULTS.items():
        rate = np.mean([checked(case, i)[case.test] for i in range(DHARMA_SETS)])
        other, sets = theirs[name][case.test], f"the same {DHARMA_SETS} sets"
        row(name, f"{rate:.0%}", f"DHARMa, {other:.0%}", sets, "as often", rate >= other)


def speed():
    tests = ["uniformity", "dispersion", "zeros", "pattern"]
    for name in ("Poisson", "Negative binomial", "Poisson mixed"):
        case = TRUE[name]._replace(rows=1000)
        fit = fitted(case, data := simulated(case, 0))
        ours = seconds(lambda fit=fit: str(ar.check(fit)))
        versus(f"{name}, 1,000 rows", ours, "DHARMa", dharma(case, data, tests, "timed"), 5)
    case = TRUE["Poisson mixed"]._replace(rows=100_000)
    fit, name = fitted(case, simulated(case, 0)), "Poisson mixed, 100,000 rows, in time and space"

    def job():
        return ar.check(fit, time="time", coords=["east", "north"])

    taken = seconds(job)
    row(name, duration(taken), "", "", "10 s", taken < 10)
    memory(name, job)


if __name__ == "__main__":
    if sys.argv[1:2] == ["record"]:
        record(sys.argv[2:])
    else:
        run(alarms, power, speed)
