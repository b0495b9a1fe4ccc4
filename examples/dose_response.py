"""Compare dose-response curves, and average the half-effective dose over them.

The data are simulated: the growth of a culture, as a percentage of controls, at nine doses.
"""

from pathlib import Path

import numpy as np
import pandas as pd

import aicreport as ar

dose = pd.Series(np.repeat(0.01 * 3.0 ** np.arange(9), 3), name="dose")
growth = (6 + 94 / (1 + (dose / 0.8) ** 1.25)).rename("growth")
growth += np.random.default_rng(4).normal(0, 5, len(dose))

# A parameter has one name wherever it has one meaning.
curves = {
    "Hyperbola": lambda x, top, ed50: top / (1 + x / ed50),
    "Log-logistic": lambda x, top, ed50, slope: top / (1 + (x / ed50) ** slope),
    "Log-logistic with a floor": lambda x, top, ed50, slope, floor: (
        floor + (top - floor) / (1 + (x / ed50) ** slope)
    ),
    "Weibull": lambda x, top, ed50, shape: top * 0.5 ** ((x / ed50) ** shape),
}
labels = {"dose": "dose (mg/L)", "growth": "growth (%)", "ed50": "ED50 (mg/L)"}
table = ar.aictab(ar.fit_curves(curves, dose, growth), labels=labels)
average = ar.modavg(table, ["top", "ed50"])
print(table, average, ar.methods_text(table, average), sep="\n\n")

ax = ar.plot_predictions(ar.modavg_pred(table, along="dose"), data=True)
output = Path(__file__).with_name("output")
output.mkdir(exist_ok=True)
ax.figure.savefig(output / "dose_response.png")
