import numpy as np
import pandas as pd
import pytest

import aicreport as ar


@pytest.mark.parametrize("seed", range(4))
def test_variance_intervals_beside_many_fixed_effects(seed):
    generator = np.random.default_rng(seed)
    data = pd.DataFrame({"y": generator.normal(size=150), "group": np.arange(150) % 10})
    data["site"] = [f"s{each}" for each in generator.integers(25, size=150)]
    fit = ar.fit_models({"model": "y ~ site + (1 | group)"}, data)["model"]
    sds = fit.variance_components()
    assert np.all(sds["lower"] < sds["upper"])
