"""Rows that are a table of frequencies are as dispersed as the observations that they count."""

import numpy as np
import pandas as pd
import pytest

import aicreport as ar

RNG = np.random.default_rng(0)
ROWS = pd.DataFrame({"f": RNG.choice(list("abcdef"), 2000)}).assign(
    binomial=RNG.binomial(1, 0.3, 2000), poisson=RNG.poisson(2, 2000)
)


def fits(family):
    table = ROWS.groupby(["f", family]).size().rename("Freq").reset_index()
    formulas = [f"{family} ~ 1", f"{family} ~ f"]
    return (
        ar.fit_models(formulas, ROWS, family=family),
        ar.fit_models(formulas, table, family=family, weights="Freq"),
    )


@pytest.mark.parametrize("family", ["binomial", "poisson"])
def test_a_table_is_not_called_overdispersed(family):
    assert "overdispersed" not in " ".join(ar.aictab(fits(family)[1]).notes)


def test_c_hat_is_that_of_the_observations():
    by_row, by_cell = (ar.c_hat(models["poisson ~ f"]) for models in fits("poisson"))
    assert (by_cell, by_cell.df) == pytest.approx((by_row, by_row.df))
    with pytest.raises(ar.UnsupportedModelError, match="binary"):
        ar.c_hat(fits("binomial")[1]["binomial ~ f"])


@pytest.mark.parametrize("family", ["binomial", "poisson"])
def test_a_table_is_checked_as_its_observations_are(family):
    by_row, by_cell = (ar.check(models).to_frame() for models in fits(family))
    assert list(by_cell.index) == list(by_row.index) and not by_cell["failed"].any()
    counted = by_row.index.intersection(["dispersion", "zeros"])
    assert np.allclose(by_cell["statistic"][counted], by_row["statistic"][counted])
