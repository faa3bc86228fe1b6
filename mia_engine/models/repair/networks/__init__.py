"""Repairing a network: training it again from fresh weights, briefly or with DP-SGD."""
