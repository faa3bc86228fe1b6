"""Solving the sums in a model's file for who is in them."""
