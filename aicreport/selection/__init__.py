"""Criteria, comparability, selection tables and tests."""
