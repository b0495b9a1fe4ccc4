"""Designs that patsy or formulaic built."""
