"""Synthetic tables: making them, and measuring them against real rows. All works on `Encoded`."""
