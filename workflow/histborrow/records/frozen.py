"""The part of a plan that a freeze fixes, and how two of them differ."""

import json
from collections.abc import Iterator
from typing import TypeGuard

from histborrow.files import Json, digest, sha256
from histborrow.plan.common import BasePlan
from histborrow.plan.fields import NUMBERS_ONLY

_FREE = {"format", "stage", "discussion", "report", "study"}
# These add to the report, but leave each scenario's estimate and verdict as they are.
_BESIDE = {"primary", "estimand", "evidence", "conflict", "design", "queries", "prediction"}
_MOST_SHOWN, _LONGEST = 30, 100


def paths_of(plan: BasePlan, role: str) -> list[str]:
    """The files of the `historical` or the `current` data."""
    return [path for source in getattr(plan.data, role) or [] for path in source.paths]


def frozen_part(plan: BasePlan, context: Json | None = None) -> Json:
    """Defaults are left out, so that spelling one out is no change."""
    part = plan.model_dump(mode="json", exclude_defaults=True, exclude=_FREE, context=context)
    if plan.study.objective and not context:
        part["study"] = {"objective": plan.study.objective}
    part.get("evidence", {}).pop("trial_citation", None)  # a trial is published afterwards
    if not part.get("evidence"):
        part.pop("evidence", None)
    for role, written in part["data"].items():
        for source, entry in zip(getattr(plan.data, role), written, strict=True):
            for column, values in source.where.items():
                hidden = column in source.identifying_filters
                entry["where"][column] = _withheld(values) if hidden else sorted(values)
            if role == "current":
                entry.pop("path")
                entry.get("join", {}).pop("path", None)
    return part


def _withheld(subjects: list[str]) -> str:
    return f"{len(subjects)} identifiers, hash {sha256(repr(sorted(subjects)).encode())[:12]}"


def fingerprints(plan: BasePlan, history: dict[str, str]) -> dict[str, str]:
    """For each scenario, a digest of all that decides its result but the trial's own rows."""
    shared = {k: v for k, v in frozen_part(plan, NUMBERS_ONLY).items() if k not in _BESIDE}
    shared.pop("scenarios", None)
    shared["data"].pop("current", None)
    for source in shared["data"]["historical"]:
        source.pop("path")
    options: Json = {"mode": "json", "exclude_defaults": True, "context": NUMBERS_ONLY}
    return {
        name: digest(_plain(shared), list(history.values()), _plain(scenario.model_dump(**options)))
        for name, scenario in plan.all_scenarios.items()
    }


def _plain(part: Json) -> str:
    """Without its order, and without the wording that was blanked."""

    def given(pairs: list[tuple[str, object]]) -> Json:
        return {key: value for key, value in pairs if value not in (None, {})}

    return json.dumps(json.loads(json.dumps(part), object_pairs_hook=given), sort_keys=True)


def changes(before: object, after: object, key: str = "") -> Iterator[Json]:
    """Each key whose value differs, with both values; None stands for one that is not there."""
    if isinstance(before, dict) and isinstance(after, dict):
        for name in before | after:
            yield from changes(before.get(name), after.get(name), f"{key}.{name}".lstrip("."))
    elif _are_mappings(before) and _are_mappings(after) and len(before) == len(after):
        for number, pair in enumerate(zip(before, after, strict=True), 1):
            yield from changes(*pair, f"{key}[{number}]" if len(before) > 1 else key)
    elif before != after:
        yield {"key": key, "before": before, "after": after}


def _are_mappings(value: object) -> TypeGuard[list[Json]]:
    return isinstance(value, list) and all(isinstance(item, dict) for item in value)


def file_changes(before: dict[str, str], after: dict[str, str]) -> Iterator[Json]:
    """The same for files, by their short hashes."""
    for path in before | after:
        if before.get(path) != after.get(path):
            old, new = (f"hash {h[path][:12]}" if path in h else None for h in (before, after))
            yield {"key": path, "before": old, "after": new}


def written(value: object) -> str:
    """A value as a plan would have it."""
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key}: {written(inner)}" for key, inner in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(written, value)) + "]"
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float):
        return repr(value).removesuffix(".0")
    return "(not given)" if value is None else " ".join(str(value).split())


def shown(found: list[Json]) -> str:
    """Changes as the lines of a message."""

    def short(value: object) -> str:
        text = written(value)
        return text if len(text) <= _LONGEST else f"{text[:_LONGEST]}..."

    lines = [f"  {c['key']}: {short(c['before'])} -> {short(c['after'])}" for c in found]
    rest = [f"  ... and {len(lines) - _MOST_SHOWN} more."] * (len(lines) > _MOST_SHOWN)
    return "\n".join(lines[:_MOST_SHOWN] + rest)
