"""Janus with one plugin, over its WebSocket API."""

import itertools
import shutil
from pathlib import Path

from support.processes import cannot_run, free_port, until_listening


class Janus:
    async def start(self, processes, http, folder, plugin="echotest", settings="", secrets=None):
        """`secrets` go with each request."""
        if not shutil.which("janus"):
            cannot_run("Janus is not installed")
        self._processes, self._http, self._folder = processes, http, folder
        self._plugin, self._secrets, self.port = plugin, secrets or {}, free_port()
        modules = next(Path("/usr/lib").glob("*/janus/plugins")).parent
        for kind, name in (("plugins", f"libjanus_{plugin}.so"), ("transports", "libjanus_websockets.so")):
            (folder / kind).mkdir(parents=True)
            (folder / kind / name).symlink_to(modules / kind / name)
        folders = "".join(f'{kind}_folder = "{folder / kind}"\n' for kind in ("plugins", "transports", "loggers"))
        (folder / "janus.jcfg").write_text(f"general: {{\n{folders}{settings}}}\n")
        (folder / "janus.transport.websockets.jcfg").write_text(f"general: {{\nws = true\nws_port = {self.port}\n}}\n")
        return await self.launch()

    async def launch(self):
        command = ["janus", "--configs-folder", self._folder, "--config", self._folder / "janus.jcfg"]
        self.process = await self._processes.start(*command)
        await until_listening(self.port)
        self._socket = await self._http.ws_connect(f"ws://127.0.0.1:{self.port}", protocols=["janus-protocol"])
        self._ids, self._transactions = dict(self._secrets), itertools.count()
        self._ids["session_id"] = (await self._ask("create", "success"))["data"]["id"]
        await self.attach()
        return self

    async def attach(self):
        """Later messages go to the new handle."""
        self._ids.pop("handle_id", None)
        self._ids["handle_id"] = (await self._ask("attach", "success", plugin=f"janus.plugin.{self._plugin}"))["data"][
            "id"
        ]

    async def message(self, body, **fields):
        return await self._ask("message", "event", body=body, **fields)

    async def _ask(self, request, awaited, **fields):
        transaction = str(next(self._transactions))
        await self._socket.send_json({"janus": request, "transaction": transaction} | self._ids | fields)
        while True:
            reply = await self._socket.receive_json(timeout=15)
            assert reply["janus"] != "error", reply
            if (reply["janus"], reply.get("transaction")) == (awaited, transaction):
                return reply

    async def answer(self, offer):
        jsep = {"type": "offer", "sdp": offer}
        return (await self.message({"audio": True, "video": True}, jsep=jsep))["jsep"]["sdp"]

    async def add_candidate(self, ice):
        await self._ask(
            "trickle", "ack", candidate={name: ice[name] for name in ("candidate", "sdpMid", "sdpMLineIndex")}
        )
