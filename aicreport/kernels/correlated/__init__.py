"""Gaussian models whose errors are correlated: in time, in space or along a tree."""
