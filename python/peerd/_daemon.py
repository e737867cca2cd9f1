import contextlib
import os
from collections.abc import AsyncIterator
from dataclasses import dataclass
from typing import Any

from peerd._call import Call
from peerd._inbox import Inbox
from peerd._private import private_daemon
from peerd._socket import Params, Socket

Path = str | os.PathLike[str]

_MAX_NOTIFICATION_WAIT = 60.0
_NOTIFICATION_SIZE = 1024


@dataclass(frozen=True)
class Notification:
    method: str
    params: dict[str, Any]


class Daemon:
    """Controls a daemon's jobs. Options are the command line's, with underscores: `video_bitrate="800k"`."""

    def __init__(self, socket: Socket) -> None:
        self._socket = socket
        self._notifications: Inbox[Notification] = Inbox(_MAX_NOTIFICATION_WAIT)
        socket.listeners.append(self)

    async def request(self, method: str, /, **params: object) -> Any:
        """Any method of the control API."""
        return await self._socket.request(method, params)

    async def publish(self, source: Path, **options: object) -> str:
        """Returns the job's id, as `record`, `play` and `serve` do."""
        return await self._start("publish", source=source, **options)

    async def record(self, url: str, out: Path, **options: object) -> str:
        return await self._start("record", out=out, **{"from": url}, **options)

    async def play(self, url: str, to: Path, **options: object) -> str:
        return await self._start("play", to=to, **{"from": url}, **options)

    async def serve(self, **options: object) -> str:
        return await self._start("serve", **options)

    async def jobs(self) -> list[dict[str, Any]]:
        return list((await self.request("list"))["jobs"])

    async def stats(self, job: str) -> dict[str, Any]:
        return dict(await self.request("stats", id=job))

    async def update(self, job: str, **changes: object) -> None:
        await self.request("update", id=job, **changes)

    async def stop(self, job: str) -> None:
        await self.request("stop", id=job)

    async def subscribe(self) -> AsyncIterator[Notification]:
        """What happens to the jobs from now on. Each notification is read once, and is kept for a minute."""
        await self.request("subscribe")
        return self._notifications

    @contextlib.asynccontextmanager
    async def join(
        self, url: str, *, speaks: bool = True, listen_to: str | None = None, **options: object
    ) -> AsyncIterator[Call]:
        """Like `peerd.join`, through this daemon."""
        places = {"to": url, "from": listen_to} if speaks else {"from": listen_to or url}
        call: Call = await self._socket.request(
            "call.join", {**places, **options}, accept=lambda result: Call(self._socket, result["callId"])
        )
        try:
            yield call
        finally:
            await call._leave()

    async def _start(self, kind: str, /, **options: object) -> str:
        return str((await self.request(kind, **options))["id"])

    def _notice(self, method: str, params: Params, payload: bytes) -> None:
        if not method.startswith("call."):
            self._notifications.add(Notification(method, params), _NOTIFICATION_SIZE + len(params.get("message", "")))

    def _end(self, error: Exception | None) -> None:
        self._notifications.end(error)


@contextlib.asynccontextmanager
async def connect(socket: Path | None = None) -> AsyncIterator[Daemon]:
    """Connects to the daemon at `socket`. Without one, it runs a private daemon from the PATH."""
    async with contextlib.AsyncExitStack() as stack:
        opened = await Socket.open(socket or await stack.enter_async_context(private_daemon()))
        stack.callback(opened.close)
        yield Daemon(opened)


@contextlib.asynccontextmanager
async def join(
    url: str, *, socket: Path | None = None, speaks: bool = True, listen_to: str | None = None, **options: object
) -> AsyncIterator[Call]:
    """Joins a call, and leaves it at the end of the `async with`.

    Options are the command line's, such as `room`, `user` and `token`. Without `speaks` it publishes nothing.
    `listen_to` is a second address to hear from, such as WHEP's beside a WHIP `url`.
    """
    async with connect(socket) as daemon, daemon.join(url, speaks=speaks, listen_to=listen_to, **options) as call:
        yield call
