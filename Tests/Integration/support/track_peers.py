"""Far ends whose tracks come and go, on Chromium and aiortc. Each video numbers its frames from where it is told."""

import asyncio
import contextlib
import fractions
import time
from dataclasses import dataclass
from pathlib import Path

import av
import numpy as np
from aiortc import AudioStreamTrack, MediaStreamTrack
from aiortc.mediastreams import MediaStreamError

from support.aiortc_peer import AiortcPeer
from support.browser_peer import BrowserPeer
from support.marks import BITS, frame_number, number_in


@dataclass
class Received:
    """What a section has decoded so far."""

    frames: int = 0
    number: int | None = None
    is_loud: bool = False


class BrowserTracks(BrowserPeer):
    script = Path(__file__).with_suffix(".js")

    def __init__(self, browser):
        super().__init__(browser)
        # Audio plays only on a page that its user has touched.
        browser.execute_cdp_cmd("Runtime.evaluate", {"expression": "0", "userGesture": True})

    async def add(self, kind, first=0):
        return await self.call("add", kind, first)

    async def remove(self, track, ends_section):
        await self.call("remove", track, ends_section)

    async def pause(self, paused):
        await self.call("pause", paused)

    async def report(self):
        """The frames sent by track id, and what was received by mid."""
        report = await self.call("report")
        return report["sent"], {
            mid: Received(each["frames"], each["rows"] and number_in(np.array(each["rows"])), each["isLoud"])
            for mid, each in report["received"].items()
        }


class MarkedVideo(MediaStreamTrack):
    kind = "video"

    def __init__(self, first, playing):
        super().__init__()
        self.first, self.count, self.playing = first, 0, playing

    async def recv(self):
        await asyncio.sleep(0.066)
        await self.playing.wait()
        if self.readyState != "live":
            raise MediaStreamError
        bits = np.array([(self.first + self.count) >> bit & 1 for bit in range(BITS)], np.uint8)
        picture = np.zeros((120, BITS * 12), np.uint8)
        picture[:24] = np.kron([bits, 1 - bits], np.full((12, 12), 255))
        frame = av.VideoFrame.from_ndarray(picture, "gray").reformat(format="yuv420p")
        frame.pts, frame.time_base = int(time.monotonic() * 90000), fractions.Fraction(1, 90000)
        self.count += 1
        return frame


class Tone(AudioStreamTrack):
    async def recv(self):
        frame = await super().recv()
        wave = 16000 * np.sin(2 * np.pi * 1000 * np.arange(frame.samples) / frame.sample_rate)
        frame.planes[0].update(wave.astype(np.int16).tobytes())
        return frame


class AiortcTracks(AiortcPeer):
    def __init__(self):
        super().__init__()
        self._senders, self._received, self._playing = {}, {}, asyncio.Event()
        self._playing.set()

    async def _read(self, track):
        mid = next(each.mid for each in self.connection.getTransceivers() if each.receiver.track is track)
        received = self._received[mid] = Received()
        with contextlib.suppress(MediaStreamError):
            while frame := await track.recv():
                if track.kind == "video":
                    received.frames, received.number = received.frames + 1, frame_number(frame)
                elif np.abs(frame.to_ndarray()).max() > 8000:
                    received.is_loud = True

    async def add(self, kind, first=0):
        track = Tone() if kind == "audio" else MarkedVideo(first, self._playing)
        transceiver = self.connection.addTransceiver(track)
        self._senders[track.id] = (transceiver, track)
        return track.id

    async def remove(self, track, ends_section):
        transceiver, source = self._senders.pop(track)
        source.stop()
        if ends_section:
            await transceiver.stop()
        else:
            transceiver.direction = "recvonly"

    async def pause(self, paused):
        (self._playing.clear if paused else self._playing.set)()

    async def report(self):
        sent = {name: getattr(track, "count", 0) for name, (_, track) in self._senders.items()}
        return sent, {mid: Received(**vars(each)) for mid, each in self._received.items()}
