"""The audit of a synthetic table."""
