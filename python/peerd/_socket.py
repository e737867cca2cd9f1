"""JSON-RPC on the daemon's socket. A line with `bytes` is followed by that many bytes."""

import asyncio
import itertools
import json
import os
from collections.abc import Callable
from typing import Any, Protocol

from peerd._errors import DaemonUnavailable, RequestError

Params = dict[str, Any]


class Listener(Protocol):
    def _notice(self, method: str, params: Params, payload: bytes) -> None: ...

    def _end(self, error: Exception | None) -> None: ...


class Socket(asyncio.Protocol):
    _transport: asyncio.WriteTransport

    def __init__(self) -> None:
        self.listeners: list[Listener] = []
        self._ids = itertools.count(1)
        self._waiting: dict[int, tuple[asyncio.Future[Any], Callable[[Any], Any]]] = {}
        self._unread = bytearray()
        self._line: Params | None = None
        """The one whose bytes have yet to come."""
        self._farewell = "The daemon has gone. See its log, and connect again."
        self._failure: DaemonUnavailable | None = None

    @classmethod
    async def open(cls, path: str | os.PathLike[str]) -> "Socket":
        try:
            transport, socket = await asyncio.get_running_loop().create_unix_connection(cls, os.fspath(path))
        except OSError as error:
            raise DaemonUnavailable(
                f"No daemon answers at {os.fspath(path)!r} ({error.strerror or error}). "
                "Start one with 'peerd run', or leave out socket= to get a private one."
            ) from error
        socket._transport = transport
        return socket

    async def request(
        self, method: str, params: Params, payload: bytes = b"", accept: Callable[[Any], Any] = lambda result: result
    ) -> Any:
        """Returns what `accept` makes of the result. That runs before any later notification is passed on."""
        if self._failure:
            raise self._failure
        number = next(self._ids)
        message = {"jsonrpc": "2.0", "id": number, "method": method, "params": params}
        if payload:
            message["bytes"] = len(payload)
        line = json.dumps(message, default=os.fspath).encode()
        reply = asyncio.get_running_loop().create_future()
        self._waiting[number] = reply, accept
        self._transport.write(line + b"\n" + payload)
        return await reply

    def close(self) -> None:
        self._fail("The connection to the daemon is closed. Use it inside its 'async with'.", is_error=False)
        self._transport.close()

    def connection_lost(self, exc: Exception | None) -> None:
        self._fail(self._farewell, is_error=True)

    def data_received(self, data: bytes) -> None:
        self._unread += data
        while True:
            if self._line is None and (end := self._unread.find(b"\n")) >= 0:
                self._line = json.loads(self._take(end + 1).decode())
            if self._line is None or len(self._unread) < (count := self._line.get("bytes", 0)):
                return
            message, self._line = self._line, None
            self._receive(message, self._take(count))

    def _take(self, count: int) -> bytes:
        taken = bytes(self._unread[:count])
        del self._unread[:count]
        return taken

    def _receive(self, message: Params, payload: bytes) -> None:
        if "method" in message:
            for listener in tuple(self.listeners):
                listener._notice(message["method"], message.get("params", {}), payload)
        elif message["id"] is None:
            self._farewell = message["error"]["message"]
        else:
            self._settle(message)

    def _settle(self, message: Params) -> None:
        reply, accept = self._waiting.pop(message["id"])
        if reply.cancelled():
            return
        if error := message.get("error"):
            reply.set_exception(RequestError(error["message"], error["code"]))
        else:
            reply.set_result(accept(message["result"]))

    def _fail(self, reason: str, is_error: bool) -> None:
        if self._failure:
            return
        self._failure = DaemonUnavailable(reason)
        for reply, _ in self._waiting.values():
            if not reply.done():
                reply.set_exception(self._failure)
        self._waiting.clear()
        for listener in tuple(self.listeners):
            listener._end(self._failure if is_error else None)
