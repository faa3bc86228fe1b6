"""Audits of synthetic tables that others' generators made, beside others' attacks on them."""
