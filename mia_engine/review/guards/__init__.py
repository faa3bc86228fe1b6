"""Checks that a user's model was asked as its owner asks it. A misread one seems not to leak."""
