"""Repairing a model: which repairs to try, training one, and what is measured of it."""
