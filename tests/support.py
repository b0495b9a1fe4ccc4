"""Data, reference values and outside programs for the tests."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pandas as pd
import pytest

import aicreport as ar

ROOT = Path(__file__).parent.parent
REFERENCE = ROOT / "tests" / "reference"

AWKWARD = [
    r"a_b & 50% #1 $x$ {y} \emph{z}",
    "<script>alert(1)</script> &amp; <b>",
    "*bold* _it_ `code` | [link](x) @key",
    "φ(α) + Ω ~ año + Größe + Łódź",
    "[1] -- \"q\" 'r' x^2 ~t~ ... // c",
    "1. - = + ; {{ 7*7 }} {{< meta title >}}",
]


def reference(name):
    return json.loads((REFERENCE / f"{name}.json").read_text())


CEMENT = reference("cement_ols")["models"]


def load_data(name):
    packaged = getattr(ar.datasets, name.removesuffix(".csv"), None)
    return packaged() if packaged else pd.read_csv(REFERENCE / name)


def awkward_table():
    fits = {name: ar.Fit(loglik=-10.0 - at, k=2, nobs=30) for at, name in enumerate(AWKWARD)}
    return ar.aictab(fits)


def program(name):
    """The path of a program. Without it a test is skipped, except in CI."""
    path = shutil.which(name)
    if path is None:
        (pytest.fail if os.environ.get("AICREPORT_REQUIRE_TOOLS") else pytest.skip)(
            f"{name} is not installed"
        )
    return path


def run(*command, cwd=None, **variables):
    done = subprocess.run(
        [str(part) for part in command],
        cwd=cwd,
        env=os.environ | variables,
        capture_output=True,
        encoding="utf-8",
        errors="replace",
        timeout=900,
    )
    assert done.returncode == 0, done.stdout[-3000:] + done.stderr[-3000:]
    return done.stdout


def pdf_text(path):
    return " ".join(run(program("pdftotext"), "-layout", path, "-").split())


def compile_latex(path):
    """Compile a file with pdflatex, and give its text. Nothing may run into the margin."""
    for _ in range(2):
        log = run(
            program("pdflatex"),
            "-halt-on-error",
            "-interaction=nonstopmode",
            path.name,
            cwd=path.parent,
        )
    assert [line for line in log.splitlines() if "Overfull \\hbox" in line] == []
    return pdf_text(path.with_suffix(".pdf"))
