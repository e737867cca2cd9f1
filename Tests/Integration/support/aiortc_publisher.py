"""Publishes a file to a Room server with aiortc, as the peer to measure peerd beside: URL FILE."""

import asyncio
import sys

import aiohttp
from aiortc.codecs import vpx

from support.aiortc_peer import AiortcPeer
from support.room_socket import RoomSocket


async def publish(url, path):
    vpx.DEFAULT_BITRATE = vpx.MAX_BITRATE = 1_000_000
    async with aiohttp.ClientSession() as http:
        room, peer = RoomSocket(await http.ws_connect(url)), AiortcPeer()
        await room.result("joinRoom", user="aiortc", room="lobby")
        peer.play(path)
        await room.negotiate(peer, "publishVideo", "aiortc", doLoopback=False)
        await room.closed


if __name__ == "__main__":
    asyncio.run(publish(*sys.argv[1:]))
