"""The data on their own: estimates, history against the trial, heterogeneity and drift."""

import numpy as np
import scipy

from histborrow.files import Json
from histborrow.joint.cells import ASSOCIATION, MARGINS
from histborrow.joint.data import DoseData
from histborrow.numerics.arrays import Array, vector


def describe(data: DoseData, level: float) -> Json:
    """The `data` section of results.json."""
    found, history = data.model_dump(), data.matched
    for study in found["historical"]:
        for dose in study["doses"]:
            dose |= _observed(vector(dose["cells"]), level)
        study["n"] = sum(dose["n"] for dose in study["doses"])
    for dose, counts, studies in zip(
        found["doses"], data.counts, history.swapaxes(0, 1), strict=True
    ):
        pooled = studies.sum(axis=0)
        by_study = zip(data.studies, studies, strict=True)
        dose |= _observed(counts, level) | {
            "n": dose["n"],
            "history": _observed(pooled, level) | {"cells": pooled.tolist()},
            "differences": differences(counts, pooled),
            "differences_by_study": {s: d for s, c in by_study if (d := differences(counts, c))},
        }
    years = vector([study.year or np.nan for study in data.historical])
    return found | {"heterogeneity": _heterogeneity(history), "drift": _drift(history, years)}


def _observed(cells: Array, level: float) -> Json:
    """Each margin with its Clopper–Pearson limits."""
    n, tail = float(cells.sum()), (1 - level) / 2
    found: Json = {"n": n, "shares": (cells / n).tolist() if n else None}
    for outcome, margin in MARGINS.items():
        yes, no = float(cells @ margin), float(cells @ (1 - margin))
        lower = float(scipy.special.betaincinv(yes, no + 1, tail)) if yes else 0.0
        upper = float(scipy.special.betaincinv(yes + 1, no, 1 - tail)) if no else 1.0
        found[outcome] = {"value": yes / n, "lower": lower, "upper": upper} if n else None
    return found


def differences(trial: Array, history: Array) -> Json | None:
    """Trial less history over the standard error, for each margin and for the log odds ratio."""
    tables = np.array([trial, history])
    sizes = tables.sum(axis=1)
    if not sizes.all():
        return None
    found: Json = {}
    for outcome, margin in MARGINS.items():
        rates = tables @ margin / sizes
        gap, error = rates[0] - rates[1], np.sqrt(max((rates * (1 - rates) / sizes).sum(), 0))
        found[outcome] = float(gap / error) if error else None if gap else 0.0
    logs = np.log(tables + 0.5) @ ASSOCIATION  # the half keeps an empty cell finite
    association = (logs[0] - logs[1]) / np.sqrt((1 / (tables + 0.5)).sum())
    return found | {"association": float(association), "odds_ratios": np.exp(logs).tolist()}


def _heterogeneity(history: Array) -> Json | None:
    """Pearson's statistic for the studies' having the same cells, summed over the doses."""
    sizes, cells = history.sum(axis=2, keepdims=True), history.sum(axis=0, keepdims=True)
    expected = sizes * cells / np.maximum(sizes.sum(axis=0), 1e-300)
    df = int(np.maximum((sizes > 0).sum(axis=(0, 2)) - 1, 0) @ ((cells > 0).sum(axis=(0, 2)) - 1))
    if not df:
        return None
    statistic = float(((history - expected)[expected > 0] ** 2 / expected[expected > 0]).sum())
    return {"q": statistic, "df": df, "p": float(scipy.special.chdtrc(df, statistic))}


def _drift(history: Array, years: Array) -> Json | None:
    """For each margin, the score statistic for a trend over the years, stratified by dose."""
    history, years = history[~np.isnan(years)], years[~np.isnan(years)]
    sizes = history.sum(axis=2)
    totals = np.maximum(sizes.sum(axis=0), 1e-300)
    centred = years[:, None] - years @ sizes / totals
    found = {}
    for outcome, margin in MARGINS.items():
        rates = history.sum(axis=0) @ margin / totals
        information = float((sizes * centred**2).sum(axis=0) @ (rates * (1 - rates)))
        if information > 1e-9:
            found[outcome] = float((centred * (history @ margin)).sum() / information**0.5)
    return found or None
