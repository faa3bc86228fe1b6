"""The code that trains a repaired model. Its owner is given a copy, in `script.py`.

So these files import nothing of ours from outside this folder, and no two that could meet in one
script give a name two meanings. Each library's file has `fit`, `answers` and `save`.
"""
