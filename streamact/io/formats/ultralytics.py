"""Ultralytics' saved results: a folder from `save_txt`, or `to_json()` of each frame in turn."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import polars as pl

from streamact.core.errors import Refusal
from streamact.io.options import ReadOptions
from streamact.io.tables.cells import parse_id
from streamact.io.tables.rows import EDGES, seconds_of_frames
from streamact.io.tables.text import json_texts, named, open_text

_SCHEMA = {
    "frame": pl.Float64,
    "id": pl.String,
    "class": pl.String,
    "score": pl.Float64,
    **dict.fromkeys(EDGES, pl.Float64),
}
_BLOCK = 50_000  # rows
_NEEDS_SIZE = "boxes are shares of the picture: give its size, as in --image-size 1920x1080"
Row = tuple[Any, ...]


def read(source: Path | bytes, options: ReadOptions) -> Iterator[pl.DataFrame]:
    assert isinstance(source, Path)  # the decoder of live messages refuses this format
    seconds = seconds_of_frames(options)
    block: list[Row] = []
    for rows in (_label_files if source.is_dir() else _summaries)(source, options.image_size):
        block += rows
        if len(block) >= _BLOCK:
            yield _timed(block, seconds)
            block = []
    yield _timed(block, seconds)


def _timed(block: list[Row], seconds: pl.Expr) -> pl.DataFrame:
    return pl.DataFrame(block, _SCHEMA, orient="row").with_columns(t=seconds)


def _label_files(folder: Path, size: tuple[int, int] | None) -> Iterator[list[Row]]:
    if (folder / "labels").is_dir():
        folder /= "labels"
    names = (re.fullmatch(r"(.*)_(\d+)\.txt", path.name) for path in folder.iterdir())
    files = sorted((int(name[2]), name[1], name[0]) for name in names if name)
    if not files:
        raise Refusal("the folder has no files named as save_txt names them, such as video_17.txt")
    videos = sorted({video for _, video, _ in files})
    if len(videos) > 1:
        raise Refusal(f"the folder mixes the videos {videos[0]!r} and {videos[1]!r}: part them")
    if size is None:
        raise Refusal(_NEEDS_SIZE)
    for frame, _, name in files:
        with named(name), open_text(folder / name) as file:
            yield [_label(frame, line.split(), *size) for line in file if line.strip()]


def _label(frame: int, cells: list[str], width: int, height: int) -> Row:
    """Read `class xc yc w h [conf] [id]`, or the same with an oriented box's four corners."""
    try:
        numbers = [float(cell) for cell in cells[1:]]
    except ValueError as error:
        raise Refusal(f"the line {' '.join(cells)[:60]!r} is not all numbers") from error
    if 4 <= len(numbers) <= 6:
        x, y, w, h, *rest = numbers
        xs, ys = [x - w / 2, x + w / 2], [y - h / 2, y + h / 2]
    else:
        xs, ys, rest = numbers[0:8:2], numbers[1:8:2], numbers[8:]
        # A pose or a mask may have as many numbers, but no diagonals that share their middle.
        if not 8 <= len(numbers) <= 10 or any(abs(a - b + c - d) > 1e-3 for a, b, c, d in (xs, ys)):
            raise Refusal(f"a line of {len(cells)} numbers is no box: for poses, use to_json()")
    id = cells[-1] if len(rest) == 2 or (rest and rest[0].is_integer()) else None
    if id and "e" in id:
        raise Refusal(f"the id {id[:20]} was saved with six digits, so ids collide: use to_json()")
    score = rest[0] if len(rest) > (id is not None) else None
    box = (min(xs) * width, min(ys) * height, max(xs) * width, max(ys) * height)
    return (frame, id, cells[0], score, *box)


def _summaries(path: Path, size: tuple[int, int] | None) -> Iterator[list[Row]]:
    frame = 0
    with open_text(path) as file:
        for text in json_texts(file):
            try:
                document = json.loads(text)
                whole_video = document and isinstance(document[0], list)
                for items in document if whole_video else [document]:
                    frame += 1
                    yield [_summary(frame, item, size) for item in items]
            except Refusal:
                raise
            except (ValueError, TypeError, LookupError, AttributeError, RecursionError) as error:
                raise Refusal(
                    f"{text.strip()[:40]!r} is not what to_json() writes; "
                    "for the files of save_txt, give their folder"
                ) from error


def _summary(frame: int, item: dict[str, Any], size: tuple[int, int] | None) -> Row:
    corners = "1234" if "x3" in item["box"] else "12"  # An oriented box has four.
    xs, ys = ([float(item["box"][axis + corner]) for corner in corners] for axis in "xy")
    box = [min(xs), min(ys), max(xs), max(ys)]
    # Shares of the picture pass 1 where an oriented box juts out of it.
    if max(box) < 2 and box[2] > box[0] and box[3] > box[1]:
        if size is None:
            raise Refusal(_NEEDS_SIZE)
        box = [share * pixels for share, pixels in zip(box, size * 2, strict=True)]
    id, score = parse_id(str(item.get("track_id"))), item.get("confidence")
    name = next((str(item[key]) for key in ("name", "class") if item.get(key) is not None), "")
    return (frame, None if id is None else str(id), name, score and float(score), *box)
