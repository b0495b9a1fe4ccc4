"""An occupancy study: crossbills in the Swiss breeding bird survey of 1999.

The data are the Swiss Ornithological Institute's (Schmid, Zbinden and Keller 2004), as distributed
in the R package unmarked. Saves output/occupancy.docx, which needs the plot and word extras.
"""

from pathlib import Path

import aicreport as ar

labels = {"elevation": "Elevation (m)", "forest": "Forest cover (%)", "day": "Day of season"}
fits = ar.fit_occupancy(
    {"global": "~ day + forest ~ poly(elevation, 2) + forest"},  # detection, and then occupancy
    ar.datasets.crossbill(),
    y=["seen1", "seen2", "seen3"],
    site="site",
    visits={"day": ["day1", "day2", "day3"]},
)

# Test the global model's fit, and allow for its overdispersion in the ranking.
c_hat = ar.c_hat(fits["global"], seed=1)
table = ar.dredge(fits["global"], c_hat=c_hat, labels=labels)
results = (
    table.subset(cum_weight=0.95),
    ar.importance(table),
    ar.modavg_pred(table, along="elevation"),
    ar.modavg_pred(table, along="day", part="detection"),
)
print(fits["global"], c_hat, *results[:2], sep="\n\n")

output = Path(__file__).with_name("output")
output.mkdir(exist_ok=True)
ar.report(*results, title="Occupancy of Swiss crossbills").save(output / "occupancy.docx")
