"""The route model file: a zip of numpy arrays and one JSON header, with no pickle."""

import io
import json
import os
import zipfile
from pathlib import Path
from typing import Any

import numpy as np

from streamact.arrays import AnyArray
from streamact.errors import Refusal
from streamact.routes.evidence import TERMS, Densities
from streamact.routes.fields import Fields
from streamact.routes.grid import Grid
from streamact.routes.model import RouteModel
from streamact.routes.places import Places
from streamact.routes.steps import Scale

FORMAT = "streamact routes"
VERSION = 1
MAX_MODEL_BYTES = 2**29  # unpacked; the largest model that training makes is under half of this


def save_routes(model: RouteModel, path: str | os.PathLike[str]) -> None:
    """Write a model. A file already at `path` is replaced only by a complete one."""
    log_shares, places, fields = model.densities
    header = {
        "format": FORMAT,
        "version": VERSION,
        "names": model.names,
        "scale": model.scale,
        "threshold": model.threshold,
        "false_alarms": model.false_alarms,
        "place_grid": places.grid,
        "field_grid": fields.grid,
    }
    arrays = {
        "paths": model.paths,
        "usage": model.usage,
        "weights": model.weights,
        "log_shares": log_shares,
        "log_density": places.log_density,
        "used": fields.used,
        "motion": fields.motion,
        "spread": fields.spread,
        "switching": fields.switching,
    }
    target = Path(path)
    partial = target.with_name(f".{target.name}.{os.getpid()}")
    try:
        with zipfile.ZipFile(partial, "w", zipfile.ZIP_DEFLATED) as archive:
            # Members opened by name carry no date, so equal models make equal files.
            with archive.open("header.json", "w") as member:
                member.write(json.dumps(header).encode())
            for name, array in arrays.items():
                with archive.open(f"{name}.npy", "w") as member:
                    np.save(member, array, allow_pickle=False)
        partial.replace(target)
    except OSError as error:
        raise Refusal(f"{path}: cannot write the route model: {error.strerror}") from error
    finally:
        partial.unlink(missing_ok=True)


def load_routes(path: str | os.PathLike[str]) -> RouteModel:
    """Read a model that `streamact train` wrote."""
    try:
        with Path(path).open("rb") as file:
            signature = file.read(2)
    except OSError as error:
        raise Refusal(f"{path}: cannot read the route model: {error.strerror}") from error
    if signature != b"PK":
        what = "is not a route model" if signature else "is empty"
        raise Refusal(f"{path} {what}; `streamact train` makes route models")
    try:
        with zipfile.ZipFile(path) as archive:
            return _read(archive)
    except Refusal as error:
        raise Refusal(f"{path}: {error}") from error
    except Exception as error:  # zipfile, zlib, json and numpy each have errors of their own
        raise Refusal(f"{path}: the route model is damaged ({error}); train it again") from error


def _read(archive: zipfile.ZipFile) -> RouteModel:
    if sum(member.file_size for member in archive.infolist()) > MAX_MODEL_BYTES:
        raise Refusal(f"it unpacks to more than a route model's {MAX_MODEL_BYTES >> 20} MiB")
    header = json.loads(archive.read("header.json")) if "header.json" in archive.namelist() else {}
    if header.get("format") != FORMAT:
        raise Refusal("it is a zip file, but not a route model")
    if header["version"] > VERSION:
        raise Refusal(
            f"the route model is of version {header['version']}, and this streamact reads up to "
            f"version {VERSION}; upgrade streamact or train the model again"
        )

    def array(name: str, dtype: type, *shape: int | None) -> AnyArray:
        """Kernels check no bounds, so every shape is checked here. `None` is any size but 0."""
        values = np.load(io.BytesIO(archive.read(f"{name}.npy")), allow_pickle=False)
        wanted = tuple(
            got if size is None else size for size, got in zip(shape, values.shape, strict=False)
        )
        _require(
            values.ndim == len(shape) and values.shape == wanted and values.size,
            f"{name} has the wrong shape",
        )
        _require(np.isfinite(values).all(), f"{name} is not finite")
        return np.array(values, dtype, order="C")

    names = tuple(header["names"])
    place_grid, field_grid = _grid(header["place_grid"]), _grid(header["field_grid"])
    used = array("used", np.int64, len(names), None)
    spread = array("spread", np.float64, None, 2)
    routes, count = used.shape
    switching = array("switching", np.float64, field_grid.size, routes, count + 1, count)
    motion = array("motion", np.float64, field_grid.size, len(spread), 3)
    scale = Scale(*map(float, header["scale"]))
    _require(used.min() >= 0 and used.max() < len(spread), "a route uses a missing field")
    _require(np.min([*scale, spread.min(), switching.min()]) > 0, "a scale is not positive")
    densities = Densities(
        array("log_shares", np.float64, routes),
        Places(place_grid, array("log_density", np.float32, 2, place_grid.size, routes)),
        Fields(field_grid, used, motion, spread, switching),
    )
    paths, weights = (
        array("paths", np.float64, routes, None, 2),
        array("weights", np.float64, TERMS),
    )
    usage = array("usage", np.float64, field_grid.size, routes, count)
    threshold, false_alarms = float(header["threshold"]), float(header["false_alarms"])
    _require(threshold >= 0 and 0 < false_alarms < 1, "its threshold is out of range")
    return RouteModel(names, paths, usage, scale, densities, weights, threshold, false_alarms)


def _grid(values: list[Any]) -> Grid:
    x, y, cell, columns, rows = values
    grid = Grid(float(x), float(y), float(cell), int(columns), int(rows))
    sound = np.isfinite(grid[:3]).all() and grid.cell > 0 and min(grid.columns, grid.rows) >= 2
    _require(sound, "a grid has no cells")
    return grid


def _require(condition: object, otherwise: str) -> None:
    if not condition:
        raise ValueError(otherwise)
