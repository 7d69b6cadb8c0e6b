"""Hands out the small indices by which arrays know a track or a person."""

import heapq
from collections.abc import Callable

_FIRST_SIZE = 16


class SlotPool:
    """Always gives the lowest free slot, which keeps the arrays' used part compact."""

    def __init__(self, grow: Callable[[int], None]) -> None:
        self._grow = grow
        self._size = 0
        self._free: list[int] = []
        self._released: list[int] = []

    def take(self) -> int:
        if not self._free:
            before, self._size = self._size, max(self._size * 3 // 2, _FIRST_SIZE)
            self._free += range(before, self._size)
            self._grow(self._size)
        return heapq.heappop(self._free)

    def release(self, slot: int) -> None:
        self._released.append(slot)

    def recycle(self) -> list[int]:
        """Let the slots released since the last call be taken again, and return them."""
        released, self._released = self._released, []
        for slot in released:
            heapq.heappush(self._free, slot)
        return released
