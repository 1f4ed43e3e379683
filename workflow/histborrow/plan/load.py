"""Reading a plan, and saying in the user's terms what is wrong with it."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from pydantic import ValidationError
from pydantic_core import ErrorDetails
from ruamel.yaml import YAML
from ruamel.yaml.constructor import DuplicateKeyError
from ruamel.yaml.error import MarkedYAMLError, YAMLError

from histborrow.errors import PlanError, suggestion
from histborrow.files import as_text, read_bytes
from histborrow.plan.checks import plan_problems
from histborrow.plan.keys import keys_beside
from histborrow.plan.schema import Plan

MOST_BYTES = 1_000_000
MOST_DEPTH = 20
MOST_VALUES = 100_000  # counted with YAML aliases expanded
_MOST_SHOWN = 20


def load_plan(path: Path) -> Plan:
    """The validated plan in a file."""
    return parse_plan(read_bytes(path, MOST_BYTES, PlanError), str(path))


def parse_plan(content: bytes, name: str) -> Plan:
    """The validated plan in a file's bytes."""
    document = parse_yaml(content, name)
    try:
        plan = Plan.model_validate(document)
    except ValidationError as failure:
        raise refusal(name, _explained(failure.errors(), document)) from None
    if problems := list(plan_problems(plan)):
        raise refusal(name, problems)
    return plan


def refusal(name: str, problems: Iterable[tuple[str, str]]) -> PlanError:
    """One message for all of a plan's problems."""
    lines = [f"{name}: {key}: {problem}" for key, problem in dict.fromkeys(problems)]
    rest = [f"... and {len(lines) - _MOST_SHOWN} more."] * (len(lines) > _MOST_SHOWN)
    return PlanError("\n".join(lines[:_MOST_SHOWN] + rest))


def parse_yaml(content: bytes, name: str) -> dict[Any, Any]:
    """The mapping in a YAML 1.2 file, where 1e-4 is a number and `No` is text."""
    reader = YAML(typ="safe", pure=True)
    reader.max_depth = MOST_DEPTH
    try:
        document = reader.load(as_text(content, name, PlanError))
    except DuplicateKeyError as failure:
        key = str(failure.problem).split('"')[1]
        line = failure.problem_mark.line + 1
        raise PlanError(f"{name}, line {line}: '{key}' is given twice. Keep one.") from None
    except MarkedYAMLError as failure:
        line = (failure.problem_mark or failure.context_mark).line + 1
        cause = str(failure.problem).split(" - ")[0]
        raise PlanError(
            f"{name}, line {line}: not valid YAML: {cause}. Check the indentation, and put "
            "quotes around text that holds a colon or starts with a symbol."
        ) from None
    except (YAMLError, ValueError, TypeError) as failure:
        raise PlanError(f"{name}: not valid YAML: {failure}") from None
    if not isinstance(document, dict):
        raise PlanError(f"{name}: this holds no plan. Start from config/config.yaml.")
    _check_size(document, name)
    return document


def _check_size(document: object, name: str) -> None:
    pending, seen = [document], 0
    while pending:
        value = pending.pop()
        if isinstance(value, dict | list):
            pending.extend(value.values() if isinstance(value, dict) else value)
            seen += len(value)
        if seen > MOST_VALUES:
            raise PlanError(f"{name}: over {MOST_VALUES:,} values with its aliases. Shorten it.")


def _explained(errors: list[ErrorDetails], document: object) -> Iterator[tuple[str, str]]:
    """Each error's key and message. A misspelt key is not also reported as a missing one."""
    messages = [(_key(error, document), _message(error)) for error in errors]
    for error, (key, message) in zip(errors, messages, strict=True):
        meant = f"Did you mean '{error['loc'][-1]}'?" if error["type"] == "missing" else None
        if not (meant and any(meant in other for _, other in messages)):
            yield key, message


def _key(error: ErrorDetails, document: object) -> str:
    """The path as the user wrote it, without the steps that pydantic adds for unions."""
    key, value = "", document
    for position, step in enumerate(error["loc"], 1):
        entries = {str(k): v for k, v in value.items()} if isinstance(value, dict) else {}
        if isinstance(value, list) and isinstance(step, int):
            key, value = f"{key}[{step + 1}]", value[step] if step < len(value) else None
        elif step in (entries.get("method"), entries.get("type")):
            continue
        elif str(step) in entries or (error["type"] == "missing" and position == len(error["loc"])):
            key, value = f"{key}.{step}", entries.get(str(step))
    return key.lstrip(".")


def _message(error: ErrorDetails) -> str:
    kind, given, context = error["type"], error["input"], error.get("ctx", {})
    if kind == "extra_forbidden":
        return f"Unknown key. {suggestion(str(error['loc'][-1]), keys_beside(error['loc']))}"
    if kind == "missing":
        pair = isinstance(error["loc"][-1], int)
        return "A number is missing from this list." if pair else "This key is required."
    if kind == "union_tag_not_found":
        return f"The key {context['discriminator']} is required."
    if kind in ("union_tag_invalid", "literal_error"):
        word = str(context.get("tag", given))[:60]
        known = (context.get("expected_tags") or context["expected"]).replace(" or ", ", ")
        return f"'{word}' is not known. " + suggestion(word, known.replace("'", "").split(", "))
    if kind == "value_error":
        return str(context["error"])
    if kind == "string_pattern_mismatch" and error["loc"][-1] == "id":
        return (
            f"'{given}' is not a plain name. It names a folder, so use up to 64 letters, digits, "
            "'-', '_' and '.', starting and ending with a letter or digit."
        )
    wanted = _WANTED.get(kind) or error["msg"].replace("Input should", "It should")
    shown = "" if isinstance(given, dict | list) else f", not {str(given)[:60]!r}"
    return f"{wanted}{', but it is empty' if given is None else shown}."


_WANTED = {
    "model_type": "It should be a mapping of keys to values",
    "model_attributes_type": "It should be a mapping of keys to values",
    "dict_type": "It should be a mapping of keys to values",
    "tuple_type": "It should be a list of numbers in square brackets",
    "float_type": "It should be a number, with a decimal point and no quotes",
    "int_type": "It should be a whole number",
    "string_type": "It should be text (put quotes around it)",
    "string_pattern_mismatch": "It is blank or holds a character that is not allowed",
}
