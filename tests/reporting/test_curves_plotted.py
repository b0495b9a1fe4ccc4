import matplotlib.pyplot as plt
import numpy as np
import pytest

import aicreport as ar


@pytest.fixture(autouse=True)
def close_figures():
    yield
    plt.close("all")


def texts(artists):
    return [artist.get_text() for artist in artists]


def test_each_group_has_a_curve_and_its_own_rates():
    owls = ar.datasets.owls()
    fits = ar.fit_models(["calls ~ food + arrival + offset(log(brood))"], owls, family="nbinom1")
    labels = {"arrival": "arrival time (h)", "calls": "calls", "brood": "chicks", "Satiated": "Fed"}
    table = ar.aictab(fits, labels=labels)
    predicted = ar.modavg_pred(table, along="arrival", by="food", exposure=1)
    ax = ar.plot_predictions(predicted, data=True)
    assert texts(ax.get_legend().get_texts()) == ["Deprived", "Fed"]
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("Arrival time (h)", "Calls per chick (95% CI)")
    curve, points = ax.lines[2:]
    assert list(curve.get_ydata()) == list(
        predicted.to_frame().query("food == 'Satiated'").estimate
    )
    assert points.get_ydata() == pytest.approx(
        owls.query("food == 'Satiated'").eval("calls / brood")
    )


def test_survival_is_drawn_in_steps_beside_kaplan_and_meier():
    lung = ar.datasets.lung()
    fits = ar.fit_models(["Surv(time, status) ~ sex"], lung)
    ax = ar.plot_predictions(ar.modavg_pred(fits, by="sex", times=range(0, 400, 20)), data=True)
    assert {line.get_drawstyle() for line in ax.lines} == {"steps-post"} and len(ax.lines) == 4
    men = lung[lung.sex == 1]
    first = men.time[men.status == 1].min()
    assert ax.lines[1].get_ydata()[1] == pytest.approx(1 - (men.time == first).mean())


def test_a_ratio_curve_passes_through_one_at_its_reference(births):
    fits = ar.fit_models(["low ~ lwt"], births, family="binomial")
    ratios = ar.modavg_effect(
        fits, along={"lwt": [100, 120, 140]}, reference=120, exponentiate=True
    )
    ax = ar.plot_predictions(ratios)
    slope = fits["low ~ lwt"].params["lwt"]
    assert ax.lines[0].get_ydata() == pytest.approx(np.exp(slope * np.array([-20, 0, 20])))
    assert ax.get_yscale() == "log" and ax.get_ylabel().startswith("Odds ratio")
    with pytest.raises(ar.AicReportError, match="data=True needs"):
        ar.plot_predictions(ratios, data=True)


def test_panels_share_one_plot(births):
    tables = ar.aictab(ar.fit_models(["bwt ~ lwt"], births, by="race"))
    long = {name: f"A group with a long name, {name}" for name in tables}
    ax = ar.plot_predictions(ar.modavg_pred(tables.style(labels=long), along="lwt"))
    ax.figure.canvas.draw()
    assert len(ax.lines) == 3 and ax.bbox.width > 0.6 * ax.figure.bbox.width
    rows = texts(ar.plot_coefficients(tables).get_yticklabels())
    assert rows == ["black", "lwt", "other", "lwt", "white", "lwt"]
    with pytest.raises(ar.AicReportError, match="one panel at a time"):
        ar.plot_weights(tables)


def test_a_report_tabulates_a_few_points_of_each_curve(births):
    predicted = ar.modavg_pred(ar.fit_models(["bwt ~ lwt + race"], births), along="lwt", by="race")
    (table,) = [block for block in ar.report(predicted).blocks if block.kind == "table"]
    assert table.layout.columns[1][::5] == ["80"] * 3 and table.layout.columns[1][-1] == "250"
