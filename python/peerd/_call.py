import asyncio
import contextlib
from collections.abc import AsyncIterator
from dataclasses import dataclass
from typing import Any, Literal

from peerd._errors import CallEnded, Error
from peerd._inbox import Inbox
from peerd._socket import Params, Socket

SampleFormat = Literal["s16le", "f32le"]
PixelFormat = Literal["rgb24", "yuv420p"]
Bytes = bytes | bytearray | memoryview

# In seconds. Video is given up long before audio, so a slow program misses it first.
_MAX_AUDIO_WAIT = 10.0
_MAX_VIDEO_WAIT = 0.25
_MAX_EVENT_WAIT = 60.0
_EVENT_SIZE = 1024


@dataclass(slots=True)
class AudioChunk:
    """About 20 ms of what someone says."""

    user: str
    time: float
    """When it was captured, on the clock of `time.monotonic`."""
    pcm: bytes
    stream: str | None
    """None is the user's main stream."""
    missed: int
    """How many chunks this reader has missed so far, because it was slow."""


@dataclass(slots=True)
class Picture:
    user: str
    time: float
    """When it was captured, on the clock of `time.monotonic`."""
    width: int
    height: int
    pixels: bytes
    """In the format that was asked for."""
    stream: str | None
    """None is the user's main stream."""
    missed: int
    """How many pictures this reader has missed so far, because it was slow."""

    @property
    def rgb(self) -> bytes:
        """Red, green and blue for each pixel, row by row from the top."""
        if len(self.pixels) != 3 * self.width * self.height:
            raise Error("This picture is not RGB. Read .pixels, or leave out format=.")
        return self.pixels


@dataclass(frozen=True)
class Participant:
    user: str
    publishing: bool


@dataclass(frozen=True)
class Event:
    kind: Literal["joined", "left", "published", "unpublished", "message"]
    user: str
    message: str | None


class Call:
    """A place in a call. Get one from `peerd.join`."""

    def __init__(self, socket: Socket, call_id: int) -> None:
        self._socket = socket
        self._id = call_id
        self._readers: dict[int, Inbox[tuple[Params, bytes]]] = {}
        self._utterances: dict[int, asyncio.Future[float]] = {}
        self._events: Inbox[Event] = Inbox(_MAX_EVENT_WAIT)
        self._ending: Exception | None = None
        socket.listeners.append(self)

    async def audio(
        self,
        user: str | None = None,
        *,
        rate: int = 48_000,
        channels: int = 1,
        format: SampleFormat = "s16le",
        mix: bool = False,
    ) -> AsyncIterator[AudioChunk]:
        """Each participant's audio as an even stream, or only one user's. With `mix` they come added up."""
        asked = {"user": user, "rate": rate, "channels": channels, "format": format, "mix": mix}
        async with self._reading("call.listen", asked, _MAX_AUDIO_WAIT) as inbox:
            async for about, pcm in inbox:
                yield AudioChunk(about["user"], about["time"], pcm, about.get("stream"), about["missed"] + inbox.missed)

    async def video(
        self,
        user: str | None = None,
        *,
        fps: float | None = None,
        width: int | None = None,
        height: int | None = None,
        format: PixelFormat = "rgb24",
    ) -> AsyncIterator[Picture]:
        """Each participant's pictures, or only one user's. With a size they are fitted into it, with black bars."""
        asked = {"user": user, "fps": fps, "width": width, "height": height, "format": format}
        async with self._reading("call.watch", asked, _MAX_VIDEO_WAIT) as inbox:
            async for about, pixels in inbox:
                size, missed = (about["width"], about["height"]), about["missed"] + inbox.missed
                yield Picture(about["user"], about["time"], *size, pixels, about.get("stream"), missed)

    async def say(self, pcm: Bytes, *, rate: int = 48_000, channels: int = 1, format: SampleFormat = "s16le") -> float:
        """Plays audio of any length after what waits. Returns its seconds that were played, once it is over."""
        return await (await self.queue(pcm, rate=rate, channels=channels, format=format))

    async def queue(
        self, pcm: Bytes, *, rate: int = 48_000, channels: int = 1, format: SampleFormat = "s16le"
    ) -> asyncio.Future[float]:
        """Like `say`, but it returns at once, with a future. Parts that are queued in time are played with no gap."""
        played: asyncio.Future[float] = asyncio.get_running_loop().create_future()
        # Nobody has to wait for it.
        played.add_done_callback(lambda future: future.cancelled() or future.exception())
        params = self._params(rate=rate, channels=channels, format=format)
        await self._socket.request(
            "call.say", params, bytes(pcm), lambda result: self._utterances.setdefault(result["utterance"], played)
        )
        return played

    async def interrupt(self) -> float:
        """Stops the speech, and returns the seconds that were played since the call was last silent."""
        return float((await self._request("call.interrupt"))["seconds"])

    async def show(self, rgb: Bytes, width: int, height: int, *, format: PixelFormat = "rgb24") -> None:
        """Sends a picture, which stays until the next one."""
        await self._socket.request("call.show", self._params(width=width, height=height, format=format), bytes(rgb))

    async def participants(self) -> list[Participant]:
        """Everyone else in the room."""
        listed = (await self._request("call.participants"))["participants"]
        return [Participant(each["user"], each["publishing"]) for each in listed]

    def events(self) -> AsyncIterator[Event]:
        """Who comes, goes, publishes and chats. Each event is read once, and is kept for a minute."""
        return self._events

    async def send_message(self, text: str) -> None:
        """Chat, to everyone in the room."""
        await self._request("call.sendMessage", message=text)

    async def stats(self) -> dict[str, Any]:
        return dict(await self._request("call.stats"))

    async def _leave(self) -> None:
        with contextlib.suppress(Error):
            await self._request("call.leave")
        self._end(None)

    def _params(self, **params: object) -> Params:
        if self._ending:
            raise self._ending
        return {"callId": self._id, **params}

    async def _request(self, method: str, **params: object) -> Any:
        return await self._socket.request(method, self._params(**params))

    @contextlib.asynccontextmanager
    async def _reading(self, method: str, asked: Params, max_wait: float) -> AsyncIterator[Inbox[tuple[Params, bytes]]]:
        inbox: Inbox[tuple[Params, bytes]] = Inbox(max_wait)

        def accept(result: Params) -> Any:
            self._readers[result["reader"]] = inbox
            return result["reader"]

        # Shielded, so that a reader which the daemon has started is always stopped.
        starting = asyncio.ensure_future(self._socket.request(method, self._params(**asked), accept=accept))
        try:
            await asyncio.shield(starting)
            yield inbox
        finally:
            with contextlib.suppress(Error):
                del self._readers[reader := await starting]
                await self._request("call.stopReading", reader=reader)

    def _notice(self, method: str, params: Params, payload: bytes) -> None:
        if params.get("callId") != self._id:
            return
        if inbox := self._readers.get(params.get("reader", 0)):
            inbox.add((params, payload), len(payload))
        elif method == "call.said":
            played = self._utterances.pop(params["utterance"], None)
            if played and not played.done():
                played.set_result(params["seconds"])
        elif method == "call.event":
            message = params.get("message")
            self._events.add(Event(params["event"], params["user"], message), _EVENT_SIZE + len(message or ""))
        elif method == "call.ended":
            self._end(CallEnded(params["error"]) if "error" in params else None)

    def _end(self, error: Exception | None) -> None:
        if self._ending:
            return
        self._ending = error or CallEnded("The call has ended. Join again.")
        self._socket.listeners.remove(self)
        self._events.end(error)
        for inbox in self._readers.values():
            inbox.end(error)
        for played in self._utterances.values():
            if not played.done():
                played.set_exception(self._ending)
