"""Gauss rules for distributions that are given as weighted points."""

import numpy as np

from histborrow.numerics.arrays import Array


def gauss_rule(points: Array, weights: Array, most: int) -> tuple[Array, Array]:
    """At most `most` nodes with the same first 2 × most moments (Golub and Welsch, 1969)."""
    matters = weights > 1e-10 * weights.max()
    points, weights = points[matters], weights[matters] / weights[matters].sum()
    if len(points) <= most:
        return points, weights
    centre = weights @ points
    basis = np.sqrt(weights)[None]
    for _ in range(most - 1):
        direction = (points - centre) * basis[-1]
        for _ in range(2):  # the second pass removes what rounding left of the first
            direction -= basis @ direction @ basis
        basis = np.vstack([basis, direction / np.linalg.norm(direction)])
    nodes, vectors = np.linalg.eigh(basis * (points - centre) @ basis.T)
    return np.clip(nodes + centre, points.min(), points.max()), vectors[0] ** 2
