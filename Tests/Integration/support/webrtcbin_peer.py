"""The far end of a connection, on GStreamer's webrtcbin. It runs in a process of its own, as webrtcbin_child.py."""

import asyncio
import base64
import json
from pathlib import Path

import numpy as np

from support.marks import BITS, Tally, number_in
from support.processes import until


class WebrtcbinPeer:
    async def start(self, processes, clip):
        # Only Debian's own Python has the bindings.
        command = ["/usr/bin/python3", "-Es", Path(__file__).with_name("webrtcbin_child.py"), clip, BITS]
        self.process = await processes.start(*command, stdin=asyncio.subprocess.PIPE)
        await until(lambda: self._said("ready"), 60)
        return self

    def _said(self, name):
        assert self.process.child.returncode is None, self.process.err
        return [each[1:] or True for each in map(json.loads, self.process.out.splitlines()) if each[0] == name]

    def _tell(self, *command):
        self.process.child.stdin.write(json.dumps(command).encode() + b"\n")

    async def _description(self):
        """With its candidates, which webrtcbin only trickles."""
        ((sdp,),) = await until(lambda: self._said("description"))
        await until(lambda: self._said("candidate"))
        return sdp + "".join(f"a={candidate}\r\n" for (candidate,) in self._said("candidate"))

    async def offer(self):
        self._tell("offer")
        return await self._description()

    async def answer(self, offer):
        self._tell("answer", offer)
        return await self._description()

    async def accept(self, answer):
        self._tell("accept", answer)

    async def add_candidate(self, ice):
        self._tell("candidate", ice["sdpMLineIndex"], ice["candidate"])

    async def received(self):
        tally = Tally()
        for time, size, data in self._said("picture"):
            rows = np.frombuffer(base64.b64decode(data), np.uint8).reshape(2, BITS * 2)[:, 1::2]
            tally.add_picture(number_in(rows), size, time)
        for time, data in self._said("sound"):
            samples = np.frombuffer(base64.b64decode(data), np.int16) / 32768
            tally.add_sound(samples, len(samples) / 8000, time)
        return tally
