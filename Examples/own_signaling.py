"""Connects the daemon to aiortc with nothing but the control socket, and saves what aiortc decodes.

python own_signaling.py SOCKET SOURCE OUTPUT.mkv
"""

import asyncio
import json
import sys
from pathlib import Path
from typing import Any

from aiortc import MediaStreamTrack, RTCConfiguration, RTCPeerConnection, RTCSessionDescription
from aiortc.contrib.media import MediaRecorder
from aiortc.sdp import candidate_from_sdp


async def receive(socket: str, source: Path, output: str) -> None:
    reader, writer = await asyncio.open_unix_connection(socket)
    connection, recorder = RTCPeerConnection(RTCConfiguration(iceServers=[])), MediaRecorder(output)

    def send(method: str, **params: object) -> None:
        request = {"jsonrpc": "2.0", "id": method, "method": method, "params": {"connectionId": "example", **params}}
        writer.write(json.dumps(request).encode() + b"\n")

    @connection.on("track")
    def keep(track: MediaStreamTrack) -> None:
        recorder.addTrack(track)

    send("peer.generateOffer", source=str(source.absolute()))
    async for line in reader:
        message: dict[str, Any] = json.loads(line)
        params = message.get("params", {})
        if error := message.get("error") or params.get("error"):
            sys.exit(str(error))
        if message.get("id") == "peer.generateOffer":
            await connection.setRemoteDescription(RTCSessionDescription(message["result"]["sdp"], "offer"))
            await recorder.start()
            # aiortc does not trickle: its candidates are in its answer.
            await connection.setLocalDescription(await connection.createAnswer())
            send("peer.processAnswer", sdp=connection.localDescription.sdp)
        elif message.get("method") == "peer.iceCandidate":
            candidate = candidate_from_sdp(params["candidate"].removeprefix("candidate:"))
            candidate.sdpMid = params["sdpMid"]
            await connection.addIceCandidate(candidate)
        elif params.get("state") == "closed":
            break
    await recorder.stop()
    await connection.close()


if __name__ == "__main__":
    if len(sys.argv) != 4:
        sys.exit(__doc__)
    asyncio.run(receive(sys.argv[1], Path(sys.argv[2]), sys.argv[3]))
