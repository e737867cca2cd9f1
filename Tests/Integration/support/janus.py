"""Janus with one plugin, over its WebSocket API."""

import itertools
from pathlib import Path

from support.processes import free_port, until_listening


class Janus:
    async def start(self, processes, http, folder, plugin="echotest", settings=""):
        self._plugin = plugin
        port, modules = free_port(), next(Path("/usr/lib").glob("*/janus/plugins")).parent
        for kind, name in (("plugins", f"libjanus_{plugin}.so"), ("transports", "libjanus_websockets.so")):
            (folder / kind).mkdir(parents=True)
            (folder / kind / name).symlink_to(modules / kind / name)
        settings += "".join(f'{kind}_folder = "{folder / kind}"\n' for kind in ("plugins", "transports", "loggers"))
        (folder / "janus.jcfg").write_text(f"general: {{\n{settings}}}\n")
        (folder / "janus.transport.websockets.jcfg").write_text(
            f'general: {{\nws = true\nws_port = {port}\nws_ip = "127.0.0.1"\n}}\n'
        )
        self.process = await processes.start("janus", "--configs-folder", folder, "--config", folder / "janus.jcfg")
        await until_listening(port)
        self._socket = await http.ws_connect(f"ws://127.0.0.1:{port}", protocols=["janus-protocol"])
        self._ids, self._transactions = {}, itertools.count()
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
