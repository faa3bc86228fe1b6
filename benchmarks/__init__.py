"""Benchmarks. A regular package, or an installed one of the same name would hide it."""
