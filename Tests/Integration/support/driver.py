"""PeerKit's public API, through the TestPeer program."""

import asyncio
import base64
import itertools
import json
import re

import numpy as np

from support.marks import Tally, number_in
from support.processes import BUILD, until


class Refused(Exception):
    def __init__(self, reply):
        super().__init__(reply["error"])
        self.code = reply["code"]


class Driver:
    def __init__(self, child):
        self.child, self.pid = child, child.pid
        self.events, self.listeners = [], []
        self._replies, self._ids = {}, itertools.count()
        self._reader = asyncio.create_task(self._read())

    @classmethod
    async def start(cls):
        pipe = asyncio.subprocess.PIPE
        return cls(await asyncio.create_subprocess_exec(BUILD / "TestPeer", stdin=pipe, stdout=pipe, limit=1 << 24))

    async def stop(self):
        self.child.stdin.close()
        assert await self.child.wait() == 0

    async def _read(self):
        while line := await self.child.stdout.readline():
            message = json.loads(line)
            if "id" in message:
                self._replies.pop(message["id"]).set_result(message)
                continue
            self.events.append(message)
            for listener in self.listeners:
                asyncio.create_task(listener(message))

    async def __call__(self, action, **arguments):
        number = next(self._ids)
        self._replies[number] = waiting = asyncio.get_running_loop().create_future()
        self.child.stdin.write(json.dumps({"id": number, "do": action, **arguments}).encode() + b"\n")
        if "error" in (reply := await asyncio.wait_for(waiting, 30)):
            raise Refused(reply)
        return reply["result"]

    def seen(self, event, **fields):
        return [each for each in self.events if each["event"] == event and fields.items() <= each.items()]

    async def channel(self, action, label, **arguments):
        return await self("peer.channel." + action, label=label, **arguments)

    async def send(self, label, message):
        content = {"text": message} if isinstance(message, str) else {"binary": base64.b64encode(message).decode()}
        await self.channel("send", label, **content)

    async def receive(self, label):
        """Text, bytes, or None at the channel's end."""
        message = await self.channel("receive", label) or {}
        return base64.b64decode(message["binary"]) if "binary" in message else message.get("text")

    def pictures(self, connection):
        """Each as its Y, U and V planes, 40 rows of 56."""
        return [
            np.frombuffer(base64.b64decode(each["data"]), np.uint8).reshape(3, 40, 56)
            for each in self.seen("picture", connection=connection)
        ]

    def sound(self, connection):
        data = b"".join(base64.b64decode(each["data"]) for each in self.seen("sound", connection=connection))
        return np.frombuffer(data, np.int16) / 32768

    def tally(self, connection):
        tally = Tally()
        for event, planes in zip(self.seen("picture", connection=connection), self.pictures(connection), strict=True):
            tally.add_picture(number_in(planes[0][[2, 6], 2::4]), event["size"], event["time"])
        for event in self.seen("sound", connection=connection):
            samples = np.frombuffer(base64.b64decode(event["data"]), np.int16) / 32768
            tally.add_sound(samples, len(samples) / 48000, event["time"])
        return tally

    async def watch(self, url, room, user, name="viewer", **options):
        """Joins a room as `name`, and receives `user` on the connection of the same name."""

        async def trickle(event):
            if event["event"] == "candidate" and event["connection"] == name:
                await self("room.candidate", client=name, endpoint=user, **event["ice"])
            elif event["event"] == "roomCandidate" and event["client"] == name:
                await self("peer.addCandidate", connection=name, **event["ice"])

        async def is_publishing():
            return [user, True] in await self("room.participants", client=name)

        self.listeners.append(trickle)
        await self("room.new", client=name, url=url, room=room, user=name)
        await self("room.join", client=name)
        await until(is_publishing)
        offer = await self("peer.generateOffer", connection=name, **options)
        await self(
            "peer.processAnswer", connection=name, sdp=await self("room.receive", client=name, user=user, sdp=offer)
        )


async def connect(driver, peer, role="offerer", name="a", alter=lambda sdp: sdp, **options):
    """Negotiates with peerd in `role`. Candidates trickle both ways: the peer's are taken out of its description."""

    async def without_candidates(sdp):
        return alter(re.sub(r"a=(candidate:|end-of-candidates).*\n", "", sdp))

    if role == "offerer":
        theirs = await peer.answer(await driver("peer.generateOffer", connection=name, **options))
        await driver("peer.processAnswer", connection=name, sdp=await without_candidates(theirs))
    else:
        theirs = await peer.offer()
        await peer.accept(
            await driver("peer.processOffer", connection=name, sdp=await without_candidates(theirs), **options)
        )
    await driver("peer.addCandidate", connection=name, candidate=re.search(r"a=(candidate:.*)\r", theirs)[1])
    await until(lambda: driver.seen("gathered", connection=name))
    for event in driver.seen("candidate", connection=name):
        await peer.add_candidate(event["ice"])
