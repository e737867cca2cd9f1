"""Someone else's application on Kurento Media Server."""

import itertools


class Application:
    def __init__(self, socket):
        self.socket, self.ids = socket, itertools.count(1)

    async def call(self, method, /, **params):
        """It subscribes to no events, so the next message is the reply."""
        await self.socket.send_json({"jsonrpc": "2.0", "id": next(self.ids), "method": method, "params": params})
        reply = await self.socket.receive_json(timeout=20)
        assert "result" in reply, reply
        return reply["result"].get("value")

    async def invoke(self, target, operation, /, **params):
        return await self.call("invoke", object=target, operation=operation, operationParams=params)

    async def pipeline(self, name=None):
        made = await self.call("create", type="MediaPipeline", constructorParams={})
        if name:
            await self.invoke(made, "setName", name=name)
        return made

    async def element(self, kind, pipeline, **params):
        return await self.call("create", type=kind, constructorParams={"mediaPipeline": pipeline} | params)
