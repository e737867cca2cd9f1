"""A bare Room client, which sends exactly what a test tells it to."""

import asyncio
import itertools

from support.processes import until


class RoomSocket:
    def __init__(self, socket):
        self.socket, self.received, self._ids = socket, [], itertools.count()
        self.closed = asyncio.create_task(self._read())

    async def _read(self):
        async for message in self.socket:
            self.received.append(message.json())

    async def send(self, method, params=None, number=None):
        number = next(self._ids) if number is None else number
        await self.socket.send_json(
            {"jsonrpc": "2.0", "id": number, "method": method} | ({"params": params} if params else {})
        )
        return number

    def replies(self, number):
        return [each for each in self.received if each.get("id", "none") == number]

    async def call(self, method, **params):
        number = await self.send(method, params)
        return (await until(lambda: self.replies(number)))[0]

    async def result(self, method, **params):
        reply = await self.call(method, **params)
        assert "error" not in reply, reply
        return reply["result"]

    async def refusal(self, method, **params):
        return (await self.call(method, **params))["error"]["code"]

    def notified(self, method):
        return [each["params"] for each in self.received if each.get("method") == method]

    async def negotiate(self, peer, method, endpoint, **params):
        await peer.accept((await self.result(method, sdpOffer=await peer.offer(), **params))["sdpAnswer"])
        for ice in await until(
            lambda: [each for each in self.notified("iceCandidate") if each["endpointName"] == endpoint]
        ):
            await peer.add_candidate(ice)

    async def watch(self, peer, user):
        peer.receive_only()
        await self.negotiate(peer, "receiveVideoFrom", user, sender=f"{user}_webcam")
