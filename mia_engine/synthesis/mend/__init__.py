"""Mending a synthetic table: dropping, rounding or pooling columns, and removing close rows."""
