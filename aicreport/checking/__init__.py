"""Tests of whether a model describes its data."""
