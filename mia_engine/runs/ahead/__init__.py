"""Computing a slider's next stops while the worker is idle, so that a move finds its result ready.

A page leaves a wish (`wishes`), which gives some `stops`. A process of the worker's (`helper`)
computes them onto the `shelf`, outside the list of runs, and anyone may interrupt it (`busy`).
"""
