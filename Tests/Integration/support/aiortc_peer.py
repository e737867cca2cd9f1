"""The far end of a connection, on aiortc."""

import asyncio
import contextlib
import time

from aiortc import RTCConfiguration, RTCPeerConnection, RTCSessionDescription
from aiortc.codecs.vpx import Vp8Decoder
from aiortc.contrib.media import MediaPlayer
from aiortc.mediastreams import MediaStreamError
from aiortc.sdp import candidate_from_sdp

from support.marks import Tally


def decode_and_flag_key_frames(decoder, encoded, decode=Vp8Decoder.decode):
    """libvpx's decoder leaves the flag unset."""
    frames = decode(decoder, encoded)
    for frame in frames:
        frame.key_frame = not encoded.data[0] & 1
    return frames


Vp8Decoder.decode = decode_and_flag_key_frames


class AiortcPeer:
    def __init__(self):
        self.connection = RTCPeerConnection(RTCConfiguration(iceServers=[]))
        self.tally, self.pictures, self.sounds = Tally(), [], []
        self.connection.on("track", lambda track: asyncio.create_task(self._read(track)))

    async def _read(self, track):
        with contextlib.suppress(MediaStreamError):
            while frame := await track.recv():
                self.tally.add(frame, time.monotonic())
                (self.pictures if track.kind == "video" else self.sounds).append(frame)

    def play(self, path):
        player = MediaPlayer(str(path), loop=True)
        for track in (player.audio, player.video):
            self.connection.addTrack(track)

    def receive_only(self):
        for kind in ("audio", "video"):
            self.connection.addTransceiver(kind, "recvonly")

    def transceiver(self, kind):
        return next(each for each in self.connection.getTransceivers() if each.kind == kind)

    async def offer(self):
        await self.connection.setLocalDescription(await self.connection.createOffer())
        return self.connection.localDescription.sdp

    async def answer(self, offer):
        await self.connection.setRemoteDescription(RTCSessionDescription(offer, "offer"))
        await self.connection.setLocalDescription(await self.connection.createAnswer())
        return self.connection.localDescription.sdp

    async def accept(self, answer):
        await self.connection.setRemoteDescription(RTCSessionDescription(answer, "answer"))

    async def add_candidate(self, ice):
        candidate = candidate_from_sdp(ice["candidate"].removeprefix("candidate:"))
        candidate.sdpMid, candidate.sdpMLineIndex = ice["sdpMid"], ice["sdpMLineIndex"]
        await self.connection.addIceCandidate(candidate)
