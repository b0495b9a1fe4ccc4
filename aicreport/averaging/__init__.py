"""Averages over a table: coefficients, predictions, effects, importance, bootstrap."""
