"""Deterministic quadrature, interpolation and root finding. Nothing here knows about trials.

Every routine works on a batch of problems at once. A function argument takes `rows`, which says
which member of the batch each line of `x` belongs to, and `x`, with one line of points for each.
"""
