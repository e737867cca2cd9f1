import asyncio
import collections
import time
from typing import Generic, TypeVar

Item = TypeVar("Item")

_MAX_BYTES = 32 << 20


class Inbox(Generic[Item]):
    """What waits for one reader. A reader that is slow misses the oldest, as it would at the daemon."""

    def __init__(self, max_wait: float) -> None:
        self.missed = 0
        self._max_wait = max_wait
        self._waiting: collections.deque[tuple[Item, int, float]] = collections.deque()
        self._bytes = 0
        self._changed = asyncio.Event()
        self._has_ended = False
        self._error: Exception | None = None

    def add(self, item: Item, size: int) -> None:
        now = time.monotonic()
        while self._waiting and (now - self._waiting[0][2] > self._max_wait or self._bytes + size > _MAX_BYTES):
            self._take()
            self.missed += 1
        self._waiting.append((item, size, now))
        self._bytes += size
        self._changed.set()

    def end(self, error: Exception | None) -> None:
        """What waits can still be read."""
        self._has_ended, self._error = True, error
        self._changed.set()

    def __aiter__(self) -> "Inbox[Item]":
        return self

    async def __anext__(self) -> Item:
        while not self._waiting:
            if self._has_ended:
                raise self._error or StopAsyncIteration
            self._changed.clear()
            await self._changed.wait()
        return self._take()

    def _take(self) -> Item:
        item, size, _ = self._waiting.popleft()
        self._bytes -= size
        return item
