"""The folder in which a service keeps what must outlast it: alerts, history and known feeds.

A service is known by its site file. Several may share one file, so each holds a lock on its
folder, and takes the free one that had most of its endpoints.
"""

import hashlib
import logging
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import combinations, count
from pathlib import Path
from typing import Literal

from filelock import FileLock, Timeout
from platformdirs import user_state_path
from pydantic import BaseModel, ValidationError

from streamact.core.atomic import replacing
from streamact.core.errors import Refusal
from streamact.io.log import ThrottledLog

log = logging.getLogger(__name__)

RECORD = "service.json"


class _Record(BaseModel):
    version: Literal[1] = 1
    site: str = ""
    endpoints: list[str] = []
    cameras: list[str] = []


class StateDir:
    """A disk that is full costs only what could not be written. That is tried again."""

    def __init__(self, path: Path, site: str = "", endpoints: Sequence[str] = ()) -> None:
        self.path = path
        self._saved = _read(path)
        self.cameras = self._saved.cameras if self._saved else []
        self._site, self._endpoints = site, sorted(endpoints)
        self._throttled = ThrottledLog(log, quiet_seconds=600)

    def remember(self, cameras: set[str]) -> None:
        """Keep the names of the cameras to watch after a restart."""
        record = _Record(site=self._site, endpoints=self._endpoints, cameras=sorted(cameras))
        if record == self._saved:
            return
        try:
            with replacing(self.path / RECORD) as file:
                file.write(record.model_dump_json(indent=2).encode())
            self._saved = record
        except OSError as error:
            text = f"cannot save the known feeds in {self.path}: {error.strerror}"
            self._throttled.warn("save", text)


@contextmanager
def open_state_dir(
    chosen: Path | None, site_path: Path | None, endpoints: Sequence[str]
) -> Iterator[StateDir]:
    site = str(site_path.resolve()) if site_path else ""
    for path in [chosen] if chosen else _candidates(site, endpoints):
        lock = FileLock(path / "service.lock", blocking=False, mode=0o600)
        try:
            path.mkdir(mode=0o700, parents=True, exist_ok=True)
            lock.acquire()
        except Timeout:
            continue
        except OSError as error:
            log.warning("cannot use the state folder %s: %s", path, error.strerror)
        try:
            state = StateDir(path, site, endpoints)
            state.remember(set(state.cameras))
            yield state
        finally:
            lock.release()
        return
    raise Refusal(f"another service is using {chosen}: give each its own --state-dir")


def state_dirs_of(site_path: Path | None) -> list[Path]:
    """Return the default folders of the services that have run with a site file, or with none."""
    return list(_records_of(str(site_path.resolve()) if site_path else ""))


def _candidates(site: str, endpoints: Sequence[str]) -> Iterator[Path]:
    ours = set(endpoints)
    records = _records_of(site)
    shared = {path: len(ours & {*record.endpoints}) for path, record in records.items()}
    yield from sorted(records, key=lambda path: (-shared[path], len(records[path].endpoints)))
    # Version 0.2.0 kept no record, so its folder is found by name, with up to two feeds fewer.
    for size in range(len(ours), max(len(ours) - 3, 0), -1):
        folders = (_named([*some, site]) for some in combinations(sorted(ours), size))
        yield from filter(Path.is_dir, folders)
    for number in count():
        yield _named([*sorted(ours), site, *[str(number)] * bool(number)])


def _records_of(site: str) -> dict[Path, _Record]:
    records = {path: _read(path) for path in sorted(user_state_path("streamact").glob("*/"))}
    return {path: record for path, record in records.items() if record and record.site == site}


def _read(folder: Path) -> _Record | None:
    with suppress(OSError):
        try:
            return _Record.model_validate_json((folder / RECORD).read_bytes())
        except ValidationError:
            log.warning("%s is damaged or from a newer version, and is ignored", folder / RECORD)
    return None


def _named(words: list[str]) -> Path:
    name = " ".join(words)
    readable = "-".join(re.findall(r"[A-Za-z0-9]+", name))[-40:].strip("-")
    digest = hashlib.sha256(ascii(name).encode()).hexdigest()
    return user_state_path("streamact") / f"{readable}-{digest[:8]}"
