"""Reading the user's files, and writing ours."""

import hashlib
import json
from io import BufferedReader
from pathlib import Path
from typing import Any, TypeAlias

from histborrow.errors import HistborrowError

Json: TypeAlias = dict[str, Any]
MOST_DATA_BYTES = 1_000_000_000


def checked(path: Path, most: int, error: type[HistborrowError]) -> BufferedReader:
    """The open file, unless it is missing, unreadable or over `most` bytes."""
    try:
        if not path.is_file():
            raise error(f"{path}: there is no such file. Paths are relative to the study folder.")
        if path.stat().st_size > most:
            raise error(f"{path}: the file is over the limit of {most // 10**6:,} MB. Cut it down.")
        return path.open("rb")
    except OSError as failure:
        raise error(f"{path}: the file cannot be read: {failure.strerror}.") from None


def read_bytes(path: Path, most: int, error: type[HistborrowError]) -> bytes:
    """A file's content, with the same refusals."""
    with checked(path, most, error) as file:
        return file.read()


def as_text(content: bytes, name: str, error: type[HistborrowError]) -> str:
    """Text saved as UTF-8, UTF-16 or Windows-1252."""
    from bs4.dammit import UnicodeDammit

    text = UnicodeDammit(content, user_encodings=["utf-8", "windows-1252"]).unicode_markup
    if text is None or "\0" in text:
        raise error(f"{name}: this is not a text file. Save it as UTF-8 text.")
    return text


def sha256(content: bytes) -> str:
    """The hash that `sha256sum` prints."""
    return hashlib.sha256(content).hexdigest()


def read_json(path: Path | str) -> Json:
    """One of our own JSON files."""
    document: Json = json.loads(Path(path).read_bytes())
    return document


def write_json(path: Path | str, document: Json) -> None:
    """Strict JSON at full precision; numpy's arrays and numbers are written as plain ones."""
    text = json.dumps(document, allow_nan=False, default=lambda value: value.tolist())
    Path(path).write_text(text + "\n", encoding="utf-8")
