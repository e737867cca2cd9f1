"""Janus's VideoRoom, a client of it for other stacks' peers, and a TCP proxy that can be cut."""

import asyncio
import contextlib

from support.janus import Janus
from support.processes import free_port


class VideoRoom(Janus):
    """One room. Its client is the tests' own, so that aiortc and Chromium need nothing of peerd's to get in."""

    async def start(self, processes, http, folder, room=1234, options="", settings="", secrets=None, pin=None):
        """`options` are the room's, and `settings` the server's. A room that is text turns on string ids."""
        self.room, self._pin = room, {"pin": pin} if pin else {}
        folder.mkdir()
        options += f'\npin = "{pin}"' if pin else ""
        (folder / "janus.plugin.videoroom.jcfg").write_text(
            f"general: {{ string_ids = {str(isinstance(room, str)).lower()} }}\nroom-{room}: {{\n{options}\n}}\n"
        )
        await super().start(processes, http, folder, "videoroom", settings, secrets)
        self.url = f"janus+ws://127.0.0.1:{self.port}"
        self.seat = [self.url, "--room", room]
        return self

    async def ask(self, request, **fields):
        """One of the plugin's requests that it answers at once."""
        reply = await self._ask("message", "success", body={"request": request, "room": self.room} | fields)
        return reply["plugindata"]["data"]

    async def feeds(self):
        """The id of each who publishes, by name."""
        participants = (await self.ask("listparticipants"))["participants"]
        return {each.get("display"): each["id"] for each in participants if each["publisher"]}

    async def publish(self, peer, name):
        await self.attach()
        request = {"request": "joinandconfigure", "ptype": "publisher", "room": self.room, "display": name}
        jsep = {"type": "offer", "sdp": await peer.offer()}
        await peer.accept((await self.message(request | self._pin, jsep=jsep))["jsep"]["sdp"])

    async def watch(self, peer, name):
        """Returns the tracks that Janus sends."""
        streams = [{"feed": (await self.feeds())[name]}]
        await self.attach()
        request = {"request": "join", "ptype": "subscriber", "room": self.room, "streams": streams}
        attached = await self.message(request | self._pin)
        jsep = {"type": "answer", "sdp": await peer.answer(attached["jsep"]["sdp"])}
        await self.message({"request": "start"}, jsep=jsep)
        return attached["plugindata"]["data"]["streams"]


class Proxy:
    def __init__(self, target):
        self.port, self._target, self._writers = free_port(), target, []

    async def open(self):
        self._server = await asyncio.start_server(self._serve, "127.0.0.1", self.port)
        return self

    def cut(self):
        """Breaks every socket, and refuses new ones until it is opened again."""
        self._server.close()
        while self._writers:
            self._writers.pop().transport.abort()

    async def _serve(self, reader, writer):
        far_reader, far_writer = await asyncio.open_connection("127.0.0.1", self._target)
        self._writers += [writer, far_writer]
        await asyncio.gather(self._pass(reader, far_writer), self._pass(far_reader, writer))

    @staticmethod
    async def _pass(reader, writer):
        with contextlib.suppress(OSError), contextlib.closing(writer):
            while data := await reader.read(1 << 16):
                writer.write(data)
