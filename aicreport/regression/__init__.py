"""Regressions, whoever fitted them: from `ModelData` to a `Fit` with every part."""
