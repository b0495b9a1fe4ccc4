import pytest
import statsmodels.formula
from support import CEMENT, load_data

import aicreport as ar

ENGINES = ["patsy", "formulaic"] if hasattr(statsmodels.formula, "options") else ["patsy"]


@pytest.fixture(params=ENGINES)
def engine(request, monkeypatch):
    """Run the test under each formula engine that this statsmodels has."""
    if len(ENGINES) > 1:
        monkeypatch.setattr(statsmodels.formula.options, "formula_engine", request.param)
    return request.param


@pytest.fixture
def data():
    return load_data("simulated.csv")


@pytest.fixture
def births():
    return ar.datasets.birthwt()


@pytest.fixture(scope="session")
def cement():
    return ar.aictab(ar.fit_models(CEMENT, ar.datasets.cement()))
