"""Boosted trees: one description of their leaves, and a reader for each library."""
