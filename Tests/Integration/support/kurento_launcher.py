"""Starts the stand-in for Kurento Media Server, and asks it what it has seen."""

import sys

from support.kurento_application import Application
from support.processes import ROOT, free_port, until, until_listening


class StandIn:
    def __init__(self, processes, http):
        self.processes, self.http, self.port = processes, http, free_port()
        self.url = f"kurento+ws://127.0.0.1:{self.port}/kurento"

    async def start(self, *options):
        command = sys.executable, "-m", "support.kurento_stand_in", "--port", self.port, *options
        self.process = await self.processes.start(*command, cwd=ROOT / "Tests/Integration")
        await until_listening(self.port)
        return self

    async def application(self):
        return Application(await self.http.ws_connect(self.url.removeprefix("kurento+")))

    async def post(self, path):
        (await self.http.post(f"http://127.0.0.1:{self.port}/{path}")).raise_for_status()

    async def report(self, part):
        report = await (await self.http.get(f"http://127.0.0.1:{self.port}/report")).json()
        assert report["faults"] == []
        return report[part]

    async def objects(self, kind):
        return [each for each in await self.report("objects") if each["type"] == kind]

    async def media_of(self, name):
        return [each for each in await self.report("publications") if each["name"] == name]

    async def until_decoded(self, name, frames=15, connection=1):
        """Waits for that many more pictures on the user's first, or a later, connection."""

        async def seen():
            return next(iter((await self.media_of(name))[connection - 1 :]), None)

        async def has_enough():
            return (now := await seen())["frames"] >= before + frames and now

        before = (await until(seen))["frames"]
        decoded = await until(has_enough)
        assert decoded["unreadable"] == 0 and decoded["audioSeconds"] > 0
        return decoded
