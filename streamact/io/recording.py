"""The append-only file that `record` writes.

A line of text gives the version. Then each frame is three little-endian 32-bit integers (its
length, the length's complement and its CRC-32) and the frame as it goes on the wire. There is no
index or footer to lose, so a recording cut short at any byte opens up to its last whole frame.
After damage, the next frame is found by searching for a length beside its complement.
"""

import os
import re
import struct
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from streamact.core import limits
from streamact.core.errors import Refusal

VERSION = 1
_MAGIC = b"streamact recording "
_FIRST_LINE = _MAGIC + b"%d\n" % VERSION
_HEAD = struct.Struct("<iiI")
# The top bytes of a length that is within the limit, and of its complement.
_LIKELY_HEAD = re.compile(rb"(?s)(?=...[\x00\x01]...[\xfe\xff])")
_BLOCK = 2**16  # bytes searched at a time


def is_recording(path: Path) -> bool:
    """Go by the first line, or if that is damaged by the frame that follows it."""
    if not path.is_file():
        return False
    with path.open("rb") as file:
        if file.read(len(_MAGIC)) == _MAGIC:
            return True
        file.seek(len(_FIRST_LINE))
        return _read_frame(file) is not None


class RecordingReader:
    """Iterate over it for every whole frame."""

    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        self._size = os.fstat(file.fileno()).st_size
        self._damaged: list[range] = []  # bytes
        version = re.fullmatch(_MAGIC + rb"(\d+)\n", file.readline(len(_MAGIC) + 10))
        if version and int(version[1]) > VERSION:
            raise Refusal(
                f"the recording has version {int(version[1])}, and this streamact reads up to "
                f"{VERSION}: upgrade streamact"
            )
        self.end = file.tell() if version else 0  # of the last whole frame so far

    def __iter__(self) -> Iterator[bytes]:
        start: int | None = self._file.seek(self.end)
        while start is not None and start < self._size:
            if (payload := _read_frame(self._file)) is None:
                start = self._seek_frame(start + 1)
                continue
            if start > self.end:
                self._damaged.append(range(self.end, start))
            start = self.end = start + _HEAD.size + len(payload)
            yield payload

    def losses(self) -> Iterator[str]:
        if damaged := self._damaged:
            yield (
                f"the recording is damaged at byte {damaged[0].start:,}"
                + (f" and {len(damaged) - 1:,} more places" if len(damaged) > 1 else "")
                + f": {sum(map(len, damaged)):,} bytes were left out, and the rest was read"
            )
        if (rest := self._size - self.end) > 0:
            yield f"the last {rest:,} bytes are damaged or cut short, and were left out"

    def _seek_frame(self, after: int) -> int | None:
        """Move to the next place that has a frame's head, if there is one."""
        for offset in range(after, self._size, _BLOCK):
            self._file.seek(offset)
            block = self._file.read(_BLOCK + _HEAD.size)
            for match in _LIKELY_HEAD.finditer(block):
                if _size(block[match.start() : match.start() + _HEAD.size]):
                    return self._file.seek(offset + match.start())
        return None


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
                self._write(_FIRST_LINE)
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
            reader = RecordingReader(file)
            for _ in reader:
                pass
        # What follows the last whole frame is a torn one, or the zeros that a power cut leaves.
        self._file.truncate(reader.end)
        self._file.seek(reader.end)
        if not reader.end:
            self._write(_FIRST_LINE)

    def _write(self, data: bytes) -> None:
        while data:
            data = data[self._file.write(data) :]


def _read_frame(file: BinaryIO) -> bytes | None:
    head = file.read(_HEAD.size)
    payload = file.read(_size(head))
    return payload if payload and _head(payload) == head else None


def _head(payload: bytes) -> bytes:
    return _HEAD.pack(len(payload), ~len(payload), zlib.crc32(payload))


def _size(head: bytes) -> int:
    """Return the length that a frame's head gives, or 0 if the head is damaged."""
    size, complement, _ = _HEAD.unpack(head.ljust(_HEAD.size, b"\0"))
    return size if size == ~complement and 0 < size <= limits.MAX_MESSAGE_BYTES else 0
