"""The package as users get it: installed, documented and quick to import."""

import ast
import re
import shutil
import sys
import tomllib
from pathlib import Path

import pytest
from support import ROOT, program, run

import aicreport as ar

PACKAGE = Path(ar.__file__).parent
# Each imports only those before it. render and the single modules import none of them.
LAYERS = (
    "kernels families model design refit regression adapters fitting surveys selection "
    "averaging search inference checking reporting"
).split()


def test_importing_loads_no_heavy_library():
    code = "import sys; from aicreport import *; print(*sys.modules)"
    loaded = set(run(sys.executable, "-c", code).split())
    assert not loaded & {"statsmodels", "scipy", "matplotlib", "arviz", "docx", "jinja2", "joblib"}


def test_the_stub_and_the_reference_list_the_public_names():
    assert set(re.findall(r" as (\w+)", (PACKAGE / "__init__.pyi").read_text())) == set(ar.__all__)
    manual = (ROOT / "docs" / "api.md").read_text(encoding="utf-8")
    assert [name for name in ar.__all__ if not re.search(rf"`{name}\b", manual)] == []


def test_every_folder_is_packaged():
    listed = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"]["packages"]
    folders = {
        ".".join(path.parent.relative_to(PACKAGE.parent).parts) for path in PACKAGE.rglob("*.py")
    }
    assert folders == set(listed) - {"aicreport_templates"}


def test_imports_run_one_way():
    for path in PACKAGE.rglob("*.py"):
        own, *inner = path.relative_to(PACKAGE).with_suffix("").parts
        outward = [
            node
            for node in ast.walk(ast.parse(path.read_text(encoding="utf-8")))
            if getattr(node, "level", 0) == len(inner) + 1
        ]
        used = {node.module.split(".")[0] for node in outward if node.module}
        assert not used & set(LAYERS[LAYERS.index(own) + 1 :] if own in LAYERS else LAYERS), path


@pytest.mark.parametrize(
    "page", [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))], ids=lambda p: p.name
)
def test_the_docs_run_and_their_links_lead_somewhere(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    text = page.read_text(encoding="utf-8")
    exec("\n".join(re.findall(r"```python\n(.*?)```", text, re.DOTALL)), {})
    links = re.findall(r"\]\((?!http|#)([^)#]+)", text)
    assert [link for link in links if not (page.parent / link).exists()] == []


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("cement", "69.31"),
        ("birthweight", "odds ratios"),
        ("lags", "4,096"),
        ("two_groups", "Both differ"),
        ("dose_response", "ED50"),
        ("owls", "AICc"),
        ("latent_classes", "3 classes"),
        ("comparative", "Pagel"),
        ("occupancy", "detection"),
    ],
)
def test_the_examples_run(name, expected, tmp_path):
    printed = run(
        sys.executable, shutil.copy(ROOT / "examples" / f"{name}.py", tmp_path), PYTHONUTF8="1"
    )
    assert expected in printed
    if name == "cement":
        assert printed.strip() in (ROOT / "README.md").read_text(encoding="utf-8")
        assert {path.suffix for path in (tmp_path / "output").iterdir()} >= {
            ".md",
            ".tex",
            ".html",
            ".txt",
        }


@pytest.mark.parametrize("route", ["wheel", "git"])
def test_it_runs_outside_the_checkout(route, tmp_path):
    source, site = tmp_path / "source", tmp_path / "site"
    for name in ("aicreport", "templates"):
        shutil.copytree(ROOT / name, source / name)
    for name in ("pyproject.toml", "README.md"):
        shutil.copy(ROOT / name, source)
    pip = sys.executable, "-m", "pip"
    if route == "wheel":
        run(*pip, "wheel", "--no-deps", "--wheel-dir", tmp_path, source)
        (package,) = tmp_path.glob("*.whl")
    else:
        author = "-c", "user.name=test", "-c", "user.email=test@example.invalid"
        for step in (["init"], ["add", "."], [*author, "commit", "-m", "Test"]):
            run(program("git"), *step, cwd=source)
        package = f"git+{source.as_uri()}"
    run(*pip, "install", "--no-deps", "--target", site, package)
    code = (
        "import aicreport as ar, aicreport_templates as t; print(ar.__file__, t.__file__);"
        "print(ar.report(ar.fit_models(['y ~ x1 + x2', 'y ~ 1'], ar.datasets.cement())).to_latex())"
    )
    printed = run(sys.executable, "-c", code, cwd=tmp_path, PYTHONPATH=str(site))
    assert printed.count(str(site)) == 2 and "69.31" in printed and "Biometrika" in printed
    assert (site / "aicreport" / "py.typed").exists() and (
        site / "aicreport" / "__init__.pyi"
    ).exists()
