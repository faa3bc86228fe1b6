"""Each record's own AUC: how well its signal tells shadows that had it from those that did not.

It is Φ(d), where d = (μ_in − μ_out) / √(σ_in² + σ_out²) is the record's separation. A few shadows
give d with much noise, so the largest figures among thousands are mostly luck. These files measure
that noise, and take the luck out.
"""
