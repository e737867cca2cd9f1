"""One bot, on two stacks: STACK URL. It hears 'ana' at 16 kHz, and answers each beep with half a second at 24 kHz.

It prints a line for each answer.
"""

import array
import asyncio
import math
import sys
import time

HEARD_RATE, SAID_RATE = 16_000, 24_000
ANSWER = array.array("h", (int(12_000 * math.sin(index * math.pi / 24)) for index in range(SAID_RATE // 2))).tobytes()


class Ear:
    last_beep = 0

    def hears_a_beep(self, pcm):
        if max(memoryview(pcm).cast("h")[::5], default=0) < 3000 or time.monotonic() - self.last_beep < 0.5:
            return False
        self.last_beep = time.monotonic()
        print("answering", flush=True)
        return True


async def on_peerd(url):
    import peerd

    ear = Ear()
    async with peerd.join(url, user="peerd") as call:
        async for chunk in call.audio("ana", rate=HEARD_RATE):
            if ear.hears_a_beep(chunk.pcm):
                await call.queue(ANSWER, rate=SAID_RATE)


async def on_aiortc(url):
    import aiohttp
    import av
    from aiortc import AudioStreamTrack, RTCConfiguration, RTCPeerConnection

    from support.aiortc_peer import AiortcPeer
    from support.room_socket import RoomSocket

    ear, waiting, block = Ear(), bytearray(), SAID_RATE // 50

    class Voice(AudioStreamTrack):
        start, position = None, 0

        async def recv(self):
            self.start = self.start or time.monotonic()
            await asyncio.sleep(self.start + self.position / SAID_RATE - time.monotonic())
            frame = av.AudioFrame("s16", "mono", block)
            frame.planes[0].update(bytes(waiting[: 2 * block]).ljust(2 * block, b"\0"))
            del waiting[: 2 * block]
            frame.sample_rate, frame.pts = SAID_RATE, self.position
            self.position += block
            return frame

    async with aiohttp.ClientSession() as http:
        room, mouth, listener = RoomSocket(await http.ws_connect(url)), AiortcPeer(), AiortcPeer()
        await room.result("joinRoom", user="aiortc", room="lobby")
        mouth.connection.addTrack(Voice())
        await room.negotiate(mouth, "publishVideo", "aiortc", doLoopback=False)
        # The tests' own peer would keep and inspect every frame.
        listener.connection = RTCPeerConnection(RTCConfiguration(iceServers=[]))
        transceiver = listener.connection.addTransceiver("audio", "recvonly")
        await room.negotiate(listener, "receiveVideoFrom", "ana", sender="ana_webcam")
        resampler = av.AudioResampler("s16", "mono", HEARD_RATE)
        while True:
            for frame in resampler.resample(await transceiver.receiver.track.recv()):
                if ear.hears_a_beep(bytes(frame.planes[0])[: 2 * frame.samples]):
                    waiting.extend(ANSWER)


if __name__ == "__main__":
    asyncio.run({"peerd": on_peerd, "aiortc": on_aiortc}[sys.argv[1]](sys.argv[2]))
