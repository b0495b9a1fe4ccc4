"""All-subsets and ARIMA searches."""
