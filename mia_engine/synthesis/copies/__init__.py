"""Exact and near copies of real records in a synthetic table, counted against chance.

A synthetic row is a near copy of a record if it is at most half as far from that record as from
any other person's.
"""
