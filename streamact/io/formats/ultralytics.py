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
    """Read `class xc yc w h [conf] [id]`."""
    if not 5 <= len(cells) <= 7:
        raise Refusal(f"a line has {len(cells)} columns; only a detection model's 5 to 7 are read")
    try:
        x, y, w, h, *rest = map(float, cells[1:])
    except ValueError as error:
        raise Refusal(f"the line {' '.join(cells)[:60]!r} is not all numbers") from error
    id = cells[-1] if len(rest) == 2 or (rest and rest[0].is_integer()) else None
    if id and "e" in id:
        raise Refusal(f"the id {id[:20]} was saved with six digits, so ids collide: use to_json()")
    score = rest[0] if len(rest) > (id is not None) else None
    box = ((x - w / 2) * width, (y - h / 2) * height, (x + w / 2) * width, (y + h / 2) * height)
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
    box = [float(item["box"][key]) for key in ("x1", "y1", "x2", "y2")]
    if max(box) <= 1 and box[2] > box[0] and box[3] > box[1]:
        if size is None:
            raise Refusal(_NEEDS_SIZE)
        box = [share * pixels for share, pixels in zip(box, size * 2, strict=True)]
    id, score = parse_id(str(item.get("track_id"))), item.get("confidence")
    name = str(item.get("name", item.get("class", "")))
    return (frame, None if id is None else str(id), name, score and float(score), *box)
