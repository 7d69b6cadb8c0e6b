"""The append-only file that `record` writes.

A line of text gives the version. Then each frame is three little-endian 32-bit integers (its
length, the length's complement and its CRC-32) and the frame as it goes on the wire. There is no
index or footer to lose, so a recording cut short at any byte opens up to its last whole frame.
"""

import os
import struct
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from streamact.core import limits
from streamact.core.errors import Refusal

VERSION = 1
_MAGIC = b"streamact recording "
_HEAD = struct.Struct("<iiI")


def is_recording(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(len(_MAGIC)) == _MAGIC


def payloads(file: BinaryIO) -> Iterator[bytes]:
    """Yield every whole frame, and leave the file just after the last of them."""
    version = file.readline(len(_MAGIC) + 10).removeprefix(_MAGIC).strip()
    if not version.isdigit():
        raise Refusal("the recording's first line is damaged")
    if int(version) > VERSION:
        raise Refusal(
            f"the recording has version {int(version)}, and this streamact reads up to {VERSION}: "
            "upgrade streamact"
        )
    while len(head := file.read(_HEAD.size)) == _HEAD.size:
        payload = file.read(_size(head))
        if not payload or _head(payload) != head:
            head += payload
            break
        yield payload
    file.seek(-len(head), os.SEEK_CUR)


class RecordingWriter:
    """Starts a recording, or carries on after the last whole frame of an existing one."""

    def __init__(self, path: Path) -> None:
        self.path = path
        # Only the owner may read it, since tracks are personal data.
        self._file = os.fdopen(os.open(path, os.O_RDWR | os.O_CREAT, 0o600), "r+b", buffering=0)
        try:
            self._lock(path)
            if path.stat().st_size:
                self._find_end(path)
            else:
                self._write(_MAGIC + b"%d\n" % VERSION)
        except BaseException:
            self._file.close()
            raise

    def append(self, payload: bytes) -> None:
        self._write(_head(payload) + payload)

    def sync(self) -> None:
        """Make what has been appended outlive a power cut, and not only this process."""
        os.fsync(self._file.fileno())

    def close(self) -> None:
        self._file.close()

    def _lock(self, path: Path) -> None:
        if os.name == "posix":
            import fcntl

            try:
                fcntl.flock(self._file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError as error:
                raise Refusal(f"{path} is being recorded by another process") from error

    def _find_end(self, path: Path) -> None:
        if not is_recording(path):
            raise Refusal(f"{path} exists and is not a recording: choose another name")
        with path.open("rb") as file:
            for _ in payloads(file):
                pass
            end = file.tell()
            # One torn frame may follow, and the zeros that a power cut leaves, but nothing else.
            file.read(_size(file.read(_HEAD.size)))
            damaged = any(block.strip(b"\0") for block in iter(lambda: file.read(2**20), b""))
        if damaged:
            raise Refusal(f"{path} is damaged at byte {end:,}: record to another file")
        self._file.truncate(end)
        self._file.seek(end)

    def _write(self, data: bytes) -> None:
        while data:
            data = data[self._file.write(data) :]


def _head(payload: bytes) -> bytes:
    return _HEAD.pack(len(payload), ~len(payload), zlib.crc32(payload))


def _size(head: bytes) -> int:
    """Return the length that a frame's head gives, or 0 if the head is damaged."""
    size, complement, _ = _HEAD.unpack(head.ljust(_HEAD.size, b"\0"))
    return size if size == ~complement and 0 < size <= limits.MAX_MESSAGE_BYTES else 0
