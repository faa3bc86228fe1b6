"""Reading a synthetic table with the real rows that it was, and was not, made from."""
