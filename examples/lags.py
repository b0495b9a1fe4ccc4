"""Choose among 12 lags of a monthly series, then compare seasonal ARIMA orders.

The data are sea surface temperatures of the Niño 1+2 region from 1950 to 2010, from the US
National Weather Service (NOAA), as shipped with statsmodels.
"""

import pandas as pd
import statsmodels.formula.api as smf
from statsmodels.datasets import elnino

import aicreport as ar

values = elnino.load().data.drop(columns="YEAR").to_numpy().ravel()
sst = pd.Series(values, pd.date_range("1950-01", periods=len(values), freq="MS"), name="sst")

lags = {f"lag{lag}": sst.shift(lag) for lag in range(1, 13)}
data = pd.DataFrame({"sst": sst, **lags}).dropna()
search = ar.dredge(smf.ols("sst ~ " + " + ".join(lags), data).fit(), criterion="BIC")
print(search.style(top=5), ar.importance(search), ar.methods_text(search), sep="\n\n")

orders = ar.dredge_arima(sst["1995":], p=[1, 2], q=1, D=1, Q=1, s=12)
print("", orders, ar.results_text(orders), ar.modavg_pred(orders, 6), sep="\n\n")
