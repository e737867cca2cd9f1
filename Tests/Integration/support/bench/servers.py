"""The servers that are compared, each forwarding one clip, and the subscribers that they all get."""

import asyncio
import os
import time
from typing import NamedTuple

from support import whip
from support.daemon import start_daemon
from support.janus import Janus
from support.processes import free_port, until


class WHEPServer:
    async def publish(self, processes, http, base, clip):
        self._http, self._base = http, base
        publisher = await processes.peerd("publish", clip, "--loop", "--to", f"{base}/cam/whip", "--json")
        await until(lambda: '"live"' in publisher.out)

    async def subscribe(self, call):
        offer = (await call("peer.generateOffer", trickle=False))["sdp"]
        reply = await self._http.post(f"{self._base}/cam/whep", data=offer, headers={"Content-Type": "application/sdp"})
        assert reply.status == 201, await reply.text()
        await call("peer.processAnswer", sdp=await reply.text())


class PeerdServer(WHEPServer):
    def __init__(self, *options):
        self._options = options

    async def start(self, processes, http, folder, clip):
        self.process = await processes.host("serve", *self._options)
        await self.publish(processes, http, self.process.page.rstrip("/"), clip)


class MediaMTXServer(WHEPServer):
    async def start(self, processes, http, folder, clip):
        self.process = await whip.start_mediamtx(processes, folder)
        await self.publish(processes, http, self.process.url, clip)


class JanusServer:
    """With one event loop. Its streaming plugin takes plain RTP, which spares it decrypting the one stream."""

    async def start(self, processes, http, folder, clip):
        audio, video = free_port(), free_port()
        (folder / "janus.plugin.streaming.jcfg").write_text(
            f"""clip: {{ type = "rtp"; id = 1; audio = true; audioport = {audio}; audiopt = 111; audiocodec = "opus";
            video = true; videoport = {video}; videopt = 96; videocodec = "vp8"; }}"""
        )
        self._janus = await Janus().start(
            processes, http, folder, "streaming", "event_loops = 1\nsession_timeout = 0\n"
        )
        self.process = self._janus.process
        outputs = [
            f"-map {kind} -c copy -f rtp rtp://127.0.0.1:{port}?pkt_size=1166&rtcpport=9"
            for kind, port in (("a", audio), ("v", video))
        ]
        await processes.start(
            "ffmpeg", "-v", "error", "-re", "-stream_loop", "-1", "-i", clip, *" ".join(outputs).split()
        )

    async def subscribe(self, call):
        await self._janus.attach()
        offer = (await self._janus.message({"request": "watch", "id": 1}))["jsep"]["sdp"]
        answer = (await call("peer.processOffer", sdp=offer, trickle=False))["sdp"]
        await self._janus.message({"request": "start"}, jsep={"type": "answer", "sdp": answer})


class Rates(NamedTuple):
    packets: float
    bits: float
    loss: float


class Audience:
    """Subscribers in a daemon of their own, which send feedback and do not decode."""

    async def start(self, processes, folder, server, profile="SRTP_AEAD_AES_128_GCM"):
        daemon = await start_daemon(processes, folder, env=os.environ | {"PEERD_SRTP_PROFILE": profile})
        self._control, self._server, self._count = daemon.control, server, 0
        return self

    async def grow_to(self, count):
        for name in range(self._count, count):
            await self._server.subscribe(
                lambda method, name=name, **params: self._control.call(method, connectionId=name, **params)
            )
        self._count = count
        await until(
            lambda: sum(each["state"] == "connected" for each in self._control.seen("peer.stateChanged")) == count
        )

    async def received(self):
        stats = await asyncio.gather(
            *(self._control.call("peer.stats", connectionId=name) for name in range(self._count))
        )
        tracks = [each["received"][kind] for each in stats for kind in ("audio", "video")]
        return time.monotonic(), *(
            sum(each[name] for each in tracks) for name in ("packetsReceived", "bytesReceived", "packetsLost")
        )

    async def rates_since(self, before):
        seconds, packets, size, lost = (new - old for new, old in zip(await self.received(), before, strict=True))
        return Rates(packets / seconds, 8 * size / seconds, lost / packets)
