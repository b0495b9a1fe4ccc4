"""fit_models and aictab on 20 formulas, against R's fits and MuMIn's model.sel.

python benchmarks/fitting.py [ROWS ...]
"""

import json
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import common
import numpy as np

import aicreport as ar

KINDS = {  # the response, the family, R's function, and the target at 1,000 rows
    "linear": ("y", None, "lm", 5),
    "logistic": ("binary", "binomial", "glm", 5),
    "negative binomial": ("clumped", "negative_binomial", "glm.nb", 2),
    "Cox": ("Surv(time, status)", None, "coxph", 2),
}
EXTRAS = ("", " + level", " + I(x1^2)", " + log(size)", " + x1 * level")
SAME_AICC = 0.01


def simulate(rows):
    data, generator = common.simulate(rows, 8), np.random.default_rng(common.SEED + 1)
    rate = np.exp(0.3 * data.x1 + 0.2 * data.x4)
    return data.assign(
        size=generator.lognormal(size=rows),
        clumped=generator.negative_binomial(2, 2 / (2 + 3 * rate)),
        time=np.ceil(generator.exponential(365 / rate)),  # whole days, so that some tie
        status=generator.binomial(1, 0.7, rows),
    )


def formulas(response):
    plain = common.candidates(20, 8, response)
    return [formula + EXTRAS[at % len(EXTRAS)] for at, formula in enumerate(plain)]


def in_r(data):
    with tempfile.TemporaryDirectory() as folder:
        data.to_csv(Path(folder, "data.csv"), index=False)
        sets = {kind: formulas(response) for kind, (response, *_) in KINDS.items()}
        Path(folder, "formulas.json").write_text(json.dumps(sets))
        command = ["Rscript", Path(__file__).with_suffix(".R"), folder]
        return json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)


def ranked(texts, family, data):
    return ar.aictab(ar.fit_models(texts, data, family=family))


def main(sizes):
    common.section("Fitting and ranking 20 formulas")
    for rows in sizes:
        data = simulate(rows)
        theirs = in_r(data)
        for kind, (response, family, function, target) in KINDS.items():
            job, (seconds, lowest) = partial(ranked, formulas(response), family, data), theirs[kind]
            assert abs(job().to_frame()["AICc"].min() - lowest) < SAME_AICC, kind
            peer = f"`{function}` and `model.sel`"
            common.versus(
                f"{kind}, {rows:,} rows",
                common.seconds(job),
                peer,
                seconds,
                target if rows == 1_000 else 2,
            )


if __name__ == "__main__":
    main([int(rows) for rows in sys.argv[1:]] or [1_000, 100_000])
    sys.exit(bool(common.missed))
