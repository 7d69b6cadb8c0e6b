"""What a table's headings say: which column holds what, and in which unit."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import replace
from itertools import chain

from streamact.core.errors import Refusal
from streamact.core.message import METRES, SECONDS
from streamact.io.options import ReadOptions
from streamact.io.tables.delimited import column_name
from streamact.io.tables.rows import EDGES

_LONGITUDES = ("lon", "lng", "long", "longitude")
_LATITUDES = ("lat", "latitude")
_NO_COLUMN = "-"  # in --columns, for a role that a heading would otherwise be taken to fill
# The headings that stand for each role, in order of preference.
HEADINGS = {
    "t": ("t", "time", "timestamp", "seconds", "datetime"),
    "frame": ("frame", "frame_index", "frame_id", "frame_number", "frame_idx"),
    "id": ("id", "track_id", "tracker_id", "trackid", "person_id", "object_id"),
    "x": ("x", *_LONGITUDES),
    "y": ("y", *_LATITUDES),
    "left": ("left", "x_min", "xmin", "x1", "bb_left"),
    "top": ("top", "y_min", "ymin", "y1", "bb_top"),
    "right": ("right", "x_max", "xmax", "x2"),
    "bottom": ("bottom", "y_max", "ymax", "y2"),
    "xc": ("xc", "cx", "x_center", "x_centre"),
    "yc": ("yc", "cy", "y_center", "y_centre"),
    "width": ("width", "w", "bb_width"),
    "height": ("height", "h", "bb_height"),
    "class": ("class_name", "class", "cls", "class_id"),
    "score": ("score", "confidence", "conf"),
    "feed": ("feed", "camera", "camera_id", "camera_name"),
    "clip": ("clip", "clip_id", "clip_name", "video", "video_id", "video_name", "sequence_name"),
}
_SIZE = ("width", "height")
_UNITS = {
    "s": "s|secs?|seconds?",
    "ms": "ms|msecs?|millis|milliseconds?",
    "us": "us|\u03bcs|microseconds?",
    "ns": "ns|nanoseconds?",
    "m": "m|met(?:re|er)s?",
    "cm": "cm|centimet(?:re|er)s?",
    "mm": "mm|millimet(?:re|er)s?",
    "ft": "ft|feet",
    "px": "px|pixels?",
    "deg": "deg|degrees?",
}
_OTHER_UNITS = "min|minutes|h|hours|frames?|km|in|inch|inches|yd|yards"
_SUFFIX = re.compile(rf"[_/]({'|'.join(_UNITS.values())})$")  # as in t_ms or x/cm


def choose_columns(cells: list[str], options: ReadOptions) -> dict[str, int]:
    """Return the index of the column that fills each role."""
    listing = ", ".join(repr(cell.strip()[:30]) for cell in cells[:20])
    if unknown := set(options.columns).difference(HEADINGS):
        raise Refusal(f"--columns knows {', '.join(HEADINGS)}; not {min(unknown)!r}")
    roles = {}
    for role, given in options.columns.items():
        if given == _NO_COLUMN:
            continue
        if (index := _find(given, cells)) is None:
            raise Refusal(f"there is no column {given!r}; the columns are {listing}")
        roles[role] = index
    free = ["" if index in roles.values() else cell for index, cell in enumerate(cells)]
    for role, headings in HEADINGS.items():
        if role in options.columns:
            continue
        found = (index for name in headings if (index := _find(name, free)) is not None)
        if (index := next(found, None)) is not None:
            roles[role] = index
            if role == "id" and (rival := next(found, None)) is not None:
                names = f"{cells[index].strip()} or {cells[rival].strip()}"
                raise Refusal(f"{names} may be the track: say --columns id=NAME")

    def first_whole(*groups: Iterable[str]) -> list[str]:
        return next((list(group) for group in groups if set(group) <= set(roles)), [])

    clocks = (["frame"], ["t"]) if "frame" in options.columns else (["t"], ["frame"])
    time, place = first_whole(*clocks), first_whole(("x", "y"))
    box = first_whole(EDGES, ("left", "top", *_SIZE), ("xc", "yc", *_SIZE))
    needed = {
        "t": (time, "t=NAME, or frame=NAME with --fps"),
        "id": ("id" in roles, "id=NAME"),
        "x and y": (place or box, "x=NAME,y=NAME"),
    }
    for role, (present, example) in needed.items():
        if not present:
            raise Refusal(
                f"found no column for {role} among {listing}: name it with --columns {example}"
            )
    if not box and "x" not in options.columns:
        box = first_whole(_SIZE)  # whose values may show that x and y belong to a box
    kept = chain(time, ["id"], place, box, ("class", "score", "feed", "clip"))
    return {role: roles[role] for role in kept if role in roles}


def is_units_row(cells: list[str], roles: Mapping[str, int]) -> bool:
    """Tell whether the row below a header holds units, such as `s,,cm,cm`."""
    words = [cell.strip("()[] ").casefold() for cell in cells]
    known = "|".join([*_UNITS.values(), _OTHER_UNITS, "-|"])
    used = [words[index] for index in roles.values() if index < len(words)]
    return any(used) and all(re.fullmatch(known, word) for word in used)


def with_units(headings: Mapping[str, str], options: ReadOptions) -> ReadOptions:
    """Honour units in headings such as "x (cm)" or "t_ms", unless an option overrules them."""

    def unit(role: str, known: Iterable[str], flag: str) -> str | None:
        heading = headings.get(role, "").strip()
        found = re.search(r"[(\[]\s*(\w+)\s*[)\]]$", heading) or _SUFFIX.search(
            column_name(heading)
        )
        word = found[1].casefold() if found else ""
        if re.fullmatch(_OTHER_UNITS, word):
            raise Refusal(f"{heading!r} is in a unit that is not read: see {flag}")
        return next((name for name in known if re.fullmatch(_UNITS[name], word)), None)

    x, y = (_without_unit(headings.get(role, "")) for role in "xy")
    degrees = "deg" if x in _LONGITUDES and y in _LATITUDES else None
    if not degrees and {x, y} & {*_LONGITUDES, *_LATITUDES} and options.unit not in METRES:
        raise Refusal(f"x is {x} and y is {y}: give --columns x=LONGITUDE,y=LATITUDE")
    return replace(
        options,
        unit=options.unit or unit("x", [*METRES, "px", "deg"], "--unit") or degrees,
        time_unit=options.time_unit or unit("t", SECONDS, "--time-unit"),
    )


def _find(heading: str, cells: list[str]) -> int | None:
    """Find a heading as it is written, or else with any unit after it."""
    for spelt in (_plain, column_name, _without_unit):
        wanted = column_name(heading) if spelt is _without_unit else spelt(heading)
        if found := [index for index, cell in enumerate(cells) if cell and spelt(cell) == wanted]:
            if len(found) > 1:
                raise Refusal(f"two columns are named {wanted!r}: rename one, or see --columns")
            return found[0]
    return None


def _plain(cell: str) -> str:
    return cell.strip().casefold()


def _without_unit(cell: str) -> str:
    return _SUFFIX.sub("", column_name(cell))
