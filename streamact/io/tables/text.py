"""Opens text files, and cuts them into pieces of bounded size."""

import io
import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

from streamact.core import limits
from streamact.core.errors import Refusal

_CHUNK = 2**21  # characters
_LONGEST_RECORD = 4 * limits.MAX_MESSAGE_BYTES  # a frame takes more room as text
_NOT_TEXT = {
    b"PK\x03\x04": "a workbook, a route model or another zip archive: save the sheet as CSV",
    b"\x1f\x8b": "compressed: unpack it first, as in `zcat FILE | streamact replay -`",
    b"SQLi": "an SQLite database: export its rows as CSV",
    b"PAR1": "Parquet, which is read as a table: leave out --format",
}


@contextmanager
def named(name: object) -> Iterator[None]:
    """Say which file a refusal is about."""
    try:
        yield
    except Refusal as error:
        raise Refusal(f"{name}: {error}") from error


@contextmanager
def open_text(source: Path | bytes) -> Iterator[TextIO]:
    """Open a file, or a live message, in any Unicode encoding and with any line endings."""
    if isinstance(source, Path) and source.is_dir():
        raise Refusal("this is a folder: give a file, or --format ultralytics for its label files")
    with io.BytesIO(source) if isinstance(source, bytes) else source.open("rb") as raw:
        start = raw.read(4)
        for magic, advice in _NOT_TEXT.items():
            if start.startswith(magic):
                raise Refusal(f"this is {advice}")
        raw.seek(0)
        try:
            yield io.TextIOWrapper(raw, json.detect_encoding(start))
        except UnicodeError as error:
            raise Refusal("this is not Unicode text: save it as UTF-8") from error


def read_line(file: TextIO) -> str:
    line = file.readline(_LONGEST_RECORD)
    if len(line) == _LONGEST_RECORD:
        raise Refusal(f"a line is longer than the limit of {_LONGEST_RECORD:,} characters")
    return line


def chunks(file: TextIO) -> Iterator[str]:
    """Yield whole lines, never cutting inside a quoted cell."""
    while text := file.read(_CHUNK) + read_line(file):
        parts, quotes = [text], text.count('"')
        while quotes % 2 and len(parts) < 1000 and (line := read_line(file)):
            parts.append(line)
            quotes += line.count('"')
        yield "".join(parts)


def json_texts(file: TextIO) -> Iterator[str]:
    """Yield JSON documents that follow one another, one to a line or indented over several."""
    lines: list[str] = []
    in_array = False
    while line := read_line(file):
        if lines and (line[0] == "[" or (line[0] == "{" and not in_array)):
            yield "".join(lines)
            lines = []
        if not (bare := line.strip()):
            continue
        if not lines:
            in_array = bare[0] == "["
            if bare[0] + bare[-1] in ("{}", "[]"):  # whole, whatever damage follows
                yield line
                continue
        lines.append(line)
    if lines:
        yield "".join(lines)
