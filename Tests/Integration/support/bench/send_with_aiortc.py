"""encode|copy FILE WHIP-URL..."""

import asyncio
import sys
import urllib.request

from aiortc import RTCConfiguration, RTCPeerConnection, RTCSessionDescription
from aiortc.codecs import vpx
from aiortc.contrib.media import MediaPlayer, MediaRelay

vpx.DEFAULT_BITRATE = vpx.MIN_BITRATE = vpx.MAX_BITRATE = 1_000_000


def post(url, offer):
    with urllib.request.urlopen(url, offer.encode()) as response:
        return response.read().decode()


async def send(mode, path, *urls):
    player, relay, connections = MediaPlayer(path, decode=mode == "encode"), MediaRelay(), []

    async def connect(url):
        connections.append(connection := RTCPeerConnection(RTCConfiguration(iceServers=[])))
        for track in (player.audio, player.video):
            connection.addTransceiver(relay.subscribe(track), "sendonly")
        await connection.setLocalDescription(await connection.createOffer())
        answer = await asyncio.to_thread(post, url, connection.localDescription.sdp)
        await connection.setRemoteDescription(RTCSessionDescription(answer, "answer"))

    await asyncio.gather(*map(connect, urls))
    await asyncio.Event().wait()


asyncio.run(send(*sys.argv[1:]))
