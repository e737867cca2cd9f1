"""An RTSP camera that misbehaves to order. It sends H.264 over TCP, from timestamp 0 in each session."""

import asyncio
import base64
import contextlib
import re
import struct

import av

from support.processes import free_port


class RTSPCamera:
    def __init__(self, path, parameters_in):
        """`parameters_in` is where the SPS and PPS are: "sdp", or "stream" for once at its start."""
        with av.open(str(path)) as container:
            split = [
                [unit.rstrip(b"\0") for unit in bytes(packet).split(b"\0\0\1")[1:]] for packet in container.demux()
            ]
        self.parameters = [unit for unit in split[0] if unit[0] & 31 in (7, 8)]
        self.pictures = [[unit for unit in units if unit[0] & 31 in (1, 5)] for units in split if units]
        self.parameters_in, self.is_silent, self.port = parameters_in, False, free_port()
        self.url = f"rtsp://admin:s3cret@127.0.0.1:{self.port}/live"

    async def start(self):
        self.server = await asyncio.start_server(self._serve, "127.0.0.1", self.port)
        return self

    def _description(self):
        sets = ",".join(base64.b64encode(unit).decode() for unit in self.parameters)
        fmtp = "packetization-mode=1" + (f";sprop-parameter-sets={sets}" if self.parameters_in == "sdp" else "")
        media = f"m=video 0 RTP/AVP 96\r\na=rtpmap:96 H264/90000\r\na=fmtp:96 {fmtp}\r\na=control:v\r\n"
        return "v=0\r\ns=-\r\nt=0 0\r\n" + media

    async def _serve(self, reader, writer):
        sending = None
        with contextlib.suppress(asyncio.IncompleteReadError, ConnectionError), contextlib.closing(writer):
            while True:
                request = (await reader.readuntil(b"\r\n\r\n")).decode("latin-1")
                body = self._description() if "DESCRIBE rtsp" in request else ""
                status = "200 OK"
                if base64.b64encode(b"admin:s3cret").decode() not in request:
                    status, body = '401 Unauthorized\r\nWWW-Authenticate: Basic realm="camera"', ""
                elif "PLAY rtsp" in request:
                    sending = asyncio.create_task(self._send(writer))
                sequence = re.search(r"CSeq: \d+", request)[0]
                head = (
                    f"RTSP/1.0 {status}\r\n{sequence}\r\nSession: 1\r\nTransport: RTP/AVP/TCP;unicast;interleaved=0-1"
                )
                writer.write(f"{head}\r\nContent-Length: {len(body)}\r\n\r\n{body}".encode())
        if sending:
            sending.cancel()

    async def _send(self, writer):
        sequence, start = 0, asyncio.get_running_loop().time()
        for number, units in enumerate(self.pictures):
            await asyncio.sleep(start + number / 30 - asyncio.get_running_loop().time())
            if self.is_silent:
                return
            units = (self.parameters if number == 0 and self.parameters_in == "stream" else []) + units
            payloads = [payload for unit in units for payload in fragments(unit)]
            for index, payload in enumerate(payloads):
                marker = 0x80 * (index == len(payloads) - 1)
                packet = struct.pack("!BBHII", 0x80, marker | 96, sequence := sequence + 1, number * 3000, 7) + payload
                writer.write(struct.pack("!cBH", b"$", 0, len(packet)) + packet)


def fragments(unit):
    if len(unit) <= 1400:
        return [unit]
    starts = range(1, len(unit), 1400)
    flags = [0x80 * (start == 1) | 0x40 * (start == starts[-1]) | unit[0] & 31 for start in starts]
    return [
        bytes([unit[0] & 0xE0 | 28, flag]) + unit[start : start + 1400]
        for start, flag in zip(starts, flags, strict=True)
    ]
