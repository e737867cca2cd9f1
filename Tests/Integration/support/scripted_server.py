"""A JSON-RPC server on aiohttp whose every reply a test chooses."""

import inspect

from aiohttp import web

from support.processes import free_port


class ScriptedServer:
    """`replies` maps a method to a result, or to a function of the request that returns the reply's members or None."""

    def __init__(self):
        self.replies, self.received, self.sockets = {}, [], []
        self.port = free_port()

    async def start(self, tls=None, host="127.0.0.1"):
        self.url = f"ws://{host}:{self.port}/room"
        app = web.Application()
        app.add_routes([web.get("/room", self._serve)])
        self._runner = web.AppRunner(app, shutdown_timeout=0.1)
        await self._runner.setup()
        await web.TCPSite(self._runner, host, self.port, ssl_context=tls).start()
        return self

    async def stop(self):
        await self._runner.cleanup()

    def requests(self, method):
        return [each for each in self.received if each.get("method") == method]

    async def notify(self, method, params):
        await self.sockets[-1].send_json({"jsonrpc": "2.0", "method": method, "params": params})

    async def _serve(self, request):
        await (socket := web.WebSocketResponse()).prepare(request)
        self.sockets.append(socket)
        async for message in socket:
            self.received.append(body := message.json())
            if "id" in body and "method" in body:
                script = self.replies.get(body["method"], {"sessionId": "S"})
                members = script(body) if callable(script) else {"result": script}
                if members := await members if inspect.isawaitable(members) else members:
                    await socket.send_json({"jsonrpc": "2.0", "id": body["id"]} | members)
        return socket


def error(code, message="refused"):
    """Kurento's shape, with its stray outer `data`."""
    return {"error": {"code": code, "message": message, "sessionId": "S"}, "data": {}}
