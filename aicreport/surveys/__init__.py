"""Occupancy and abundance from repeated surveys of sites."""
