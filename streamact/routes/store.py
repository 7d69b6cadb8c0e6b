"""The route model file: a zip of numpy arrays and one JSON header, with no pickle."""

import io
import json
import os
import zipfile
from pathlib import Path
from typing import Any

import numpy as np

from streamact.core.arrays import AnyArray
from streamact.core.atomic import replacing
from streamact.core.errors import Refusal
from streamact.routes.evidence import LOG_WORST, TERMS, Densities
from streamact.routes.fields import Fields
from streamact.routes.grid import Grid
from streamact.routes.model import Alarm, RouteModel
from streamact.routes.occupancy import ALONG, LAYERS, START, Occupancy
from streamact.routes.steps import STRIDES_PER_TRACK, Scale

FORMAT = "streamact routes"
VERSION = 2
ANY = -1  # in a shape
MAX_MODEL_BYTES = 2**29  # unpacked; the largest model that training makes is under half of this


def save_routes(model: RouteModel, path: str | os.PathLike[str]) -> None:
    """Write a model. A file already at `path` is replaced only by a complete one."""
    log_shares, usual_fit, occupancy, offsets, motions, courses = model.densities
    header = {
        "format": FORMAT,
        "version": VERSION,
        "names": model.names,
        "scale": model.scale,
        "alarm": model.alarm,
        "tracks": model.tracks,
        "place_grid": occupancy.grid,
        "field_grid": motions.grid,
    }
    arrays: dict[str, AnyArray] = {
        "route_of": model.route_of,
        "paths": model.branch_paths,
        "usage": model.usage,
        "weights": model.weights,
        "log_shares": log_shares,
        "usual_fit": usual_fit,
        "log_density": occupancy.log_density,
        "offsets": offsets,
    }
    for kind, fields in (("motions", motions), ("courses", courses)):
        for name in ("used", "motion", "spread", "switching"):
            arrays[f"{kind}/{name}"] = getattr(fields, name)
    try:
        with (
            replacing(Path(path)) as file,
            zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive,
        ):
            # Members opened by name carry no date, so equal models make equal files.
            with archive.open("header.json", "w") as member:
                member.write(json.dumps(header).encode())
            for name, array in arrays.items():
                with archive.open(f"{name}.npy", "w") as member:
                    np.save(member, array, allow_pickle=False)
    except OSError as error:
        raise Refusal(f"{path}: cannot write the route model: {error.strerror}") from error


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
    arrays = {
        name.removesuffix(".npy"): np.load(io.BytesIO(archive.read(name)), allow_pickle=False)
        for name in archive.namelist()
        if name.endswith(".npy")
    }
    if header["version"] == 1:
        _upgrade_version_1(header, arrays)
    return _model(header, arrays)


def _upgrade_version_1(header: dict[str, Any], arrays: dict[str, AnyArray]) -> None:
    """Give no weight to the evidence that version 1 lacks, so that the model says what it did."""
    arrays["motions/used"] = arrays["courses/used"] = arrays["used"]
    arrays["log_density"] = arrays["log_density"][[START, ALONG, ALONG]]
    arrays["offsets"] = np.zeros(arrays["usage"].shape[:2])
    weights = arrays["weights"].reshape(2, LOG_WORST)
    arrays["weights"] = np.pad(weights, ((0, 0), (0, TERMS - LOG_WORST))).ravel()
    per_misfit, per_loop, false_alarms = header["alarm"]
    header["alarm"] = per_misfit, per_loop, 0.0, false_alarms, 1 / per_misfit, 0.0
    header["tracks"] = arrays["usage"].sum() / STRIDES_PER_TRACK


def _model(header: dict[str, Any], arrays: dict[str, AnyArray]) -> RouteModel:
    def array(name: str, shape: tuple[int, ...], dtype: type = np.float64) -> AnyArray:
        """Kernels check no bounds, so every shape is checked here."""
        values = arrays[name]
        sides = zip(shape, values.shape, strict=False)
        fits = values.ndim == len(shape) and all(wanted in (ANY, got) for wanted, got in sides)
        _require(fits and values.size, f"{name} has the wrong shape")
        values = np.array(values, dtype, order="C")
        _require(np.isfinite(values).all(), f"{name} is not finite")
        return values

    def fields(kind: str) -> Fields:
        used = array(f"{kind}/used", (routes, ANY), np.int64)
        _require(used.min() >= 0, "a route uses a missing field")
        bank, count = int(used.max()) + 1, used.shape[1]
        spread = array(f"{kind}/spread", (bank, 2))
        switching = array(f"{kind}/switching", (grid.size, routes, count + 1, count), np.float32)
        _require(min(spread.min(), switching.min()) > 0, f"its {kind} rule a step out")
        motion = array(f"{kind}/motion", (grid.size, bank, 3), np.float32)
        return Fields(grid, used, motion, spread, switching)

    names, route_of = tuple(header["names"]), array("route_of", (ANY,), np.int64)
    _require(set(route_of.tolist()) == set(range(len(names))), "its names and routes differ")
    routes, fine, grid = len(route_of), _grid(header["place_grid"]), _grid(header["field_grid"])
    densities = Densities(
        array("log_shares", (routes,)),
        array("usual_fit", (routes,)),
        Occupancy(fine, array("log_density", (LAYERS, fine.size, routes), np.float32)),
        array("offsets", (grid.size, routes), np.float32),
        fields("motions"),
        fields("courses"),
    )
    scale, alarm = Scale(*map(float, header["scale"])), Alarm(*map(float, header["alarm"]))
    tracks = float(header["tracks"])
    _require(all(0 < value < np.inf for value in (*scale, tracks)), "its scale is out of range")
    sound = all(0 <= value < np.inf for value in alarm) and alarm.strays < 1
    _require(sound, "its alarm is out of range")
    paths, weights = array("paths", (routes, ANY, 2)), array("weights", (2 * TERMS,))
    usage = array("usage", (grid.size, *densities.motions.used.shape))
    return RouteModel(names, route_of, paths, usage, scale, densities, weights, alarm, tracks)


def _grid(values: list[Any]) -> Grid:
    x, y, cell, columns, rows = values
    grid = Grid(float(x), float(y), float(cell), int(columns), int(rows))
    sound = np.isfinite(grid[:3]).all() and grid.cell > 0 and min(grid.columns, grid.rows) >= 2
    _require(sound, "a grid has no cells")
    return grid


def _require(condition: object, otherwise: str) -> None:
    if not condition:
        raise ValueError(otherwise)
