"""A synthetic table's audit in words and tables."""
