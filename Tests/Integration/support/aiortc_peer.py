"""The far end of a connection, on aiortc."""

import asyncio
import contextlib
import time

from aiortc import RTCConfiguration, RTCPeerConnection, RTCSessionDescription
from aiortc.mediastreams import MediaStreamError
from aiortc.sdp import candidate_from_sdp

from support import aiortc_vp8, in_step  # noqa: F401
from support.marks import Tally


class AiortcPeer:
    def __init__(self):
        self.connection = RTCPeerConnection(RTCConfiguration(iceServers=[]))
        self.tally, self.pictures, self.sounds, self.video_packets = Tally(), [], [], []
        self._played, self.channels, self._messages = [], {}, {}
        self.connection.on("datachannel", self._adopt)
        self.connection.on("track", lambda track: asyncio.create_task(self._read(track)))

    def _adopt(self, channel):
        self.channels[channel.label], self._messages[channel.label] = channel, []
        channel.on("message", self._messages[channel.label].append)

    async def open_channel(self, label, **options):
        self._adopt(self.connection.createDataChannel(label, **options))

    async def describe_channel(self, label):
        names = ("readyState", "ordered", "protocol", "maxRetransmits", "maxPacketLifeTime")
        return {name: getattr(self.channels[label], name) for name in names} if label in self.channels else {}

    async def send(self, label, message):
        self.channels[label].send(message)

    async def messages(self, label):
        return self._messages.get(label, [])

    async def close_channel(self, label):
        self.channels[label].close()

    async def _read(self, track):
        if track.kind == "video":
            self._tap(self.transceiver("video").receiver)
        with contextlib.suppress(MediaStreamError):
            while frame := await track.recv():
                self.tally.add(frame, time.monotonic())
                (self.pictures if track.kind == "video" else self.sounds).append(frame)

    def _tap(self, receiver):
        handle = receiver._handle_rtp_packet

        async def keep_and_handle(packet, **options):
            self.video_packets.append(packet)
            await handle(packet, **options)

        receiver._handle_rtp_packet = keep_and_handle

    async def received(self):
        return self.tally

    async def ask_for_key_frame(self):
        await self.transceiver("video").receiver._send_rtcp_pli(self.video_packets[-1].ssrc)

    def play(self, path, wrap=lambda track: track):
        self._played = in_step.looped_tracks(path)
        for track in self._played:
            in_step.report_by_the_promptest_frame(self.connection.addTrack(wrap(track)))

    async def close(self):
        for track in self._played:
            track.stop()
        await self.connection.close()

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
