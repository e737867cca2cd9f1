"""An RTSP camera that misbehaves to order. It sends H.264 over TCP, from timestamp 0 in each session."""

import asyncio
import base64
import contextlib
import hashlib
import re
import struct

import av

from support.processes import free_port

SIDE_TRACKS = {
    "silent audio": "m=audio 0 RTP/AVP 8\r\na=control:side\r\n",
    "refused audio": "m=audio 0 RTP/AVP 8\r\na=control:side\r\n",
    "unknown audio": "m=audio 0 RTP/AVP 98\r\na=rtpmap:98 G7221/16000\r\na=control:side\r\n",
    "refused metadata": "m=application 0 RTP/AVP 107\r\na=rtpmap:107 vnd.onvif.metadata/90000\r\na=control:side\r\n",
}


class RTSPCamera:
    def __init__(self, path, parameters_in="sdp", *, fps=30, password="s3cret", digests=(), side_track=None, tls=None):
        """`parameters_in` is where the SPS and PPS are: "sdp", or "stream" for once at its start.

        With no `digests`, the login is Basic. `side_track` is one of SIDE_TRACKS, and sends nothing.
        """
        self.fps, self.password, self.digests, self.side_track, self.tls = fps, password, digests, side_track, tls
        self.plays = self.failed_logins = 0
        with av.open(str(path)) as container:
            split = [
                [unit.rstrip(b"\0") for unit in bytes(packet).split(b"\0\0\1")[1:]] for packet in container.demux()
            ]
        self.parameters = [unit for unit in split[0] if unit[0] & 31 in (7, 8)]
        self.pictures = [[unit for unit in units if unit[0] & 31 in (1, 5)] for units in split if units]
        self.parameters_in, self.is_silent, self.port = parameters_in, False, free_port()
        self.url = f"rtsp{'s' * bool(tls)}://admin:{password}@127.0.0.1:{self.port}/live"

    async def start(self):
        self.server = await asyncio.start_server(self._serve, "127.0.0.1", self.port, ssl=self.tls)
        return self

    def _description(self):
        sets = ",".join(base64.b64encode(unit).decode() for unit in self.parameters)
        fmtp = "packetization-mode=1" + (f";sprop-parameter-sets={sets}" if self.parameters_in == "sdp" else "")
        media = f"m=video 0 RTP/AVP 96\r\na=rtpmap:96 H264/90000\r\na=fmtp:96 {fmtp}\r\na=control:v\r\n"
        return "v=0\r\ns=-\r\nt=0 0\r\n" + media + SIDE_TRACKS.get(self.side_track, "")

    def _is_authorized(self, request):
        if not self.digests:
            return base64.b64encode(f"admin:{self.password}".encode()).decode() in request
        fields = dict(re.findall(r'(\w+)="?([^",\r]*)', request.partition("Authorization: Digest")[2]))
        algorithm = fields.get("algorithm", "MD5")

        def digest(*parts):
            return hashlib.new(algorithm.replace("-", ""), ":".join(parts).encode()).hexdigest()

        target = digest(request.split()[0], fields.get("uri", ""))
        expected = digest(digest("admin", "camera", self.password), "1f", target)
        return algorithm in self.digests and fields.get("response") == expected

    def _challenges(self):
        offers = [f'Digest realm="camera", nonce="1f", algorithm={name}' for name in self.digests]
        return "".join(f"\r\nWWW-Authenticate: {offer}" for offer in offers or ['Basic realm="camera"'])

    async def _serve(self, reader, writer):
        sending = None
        with contextlib.suppress(asyncio.IncompleteReadError, ConnectionError), contextlib.closing(writer):
            while True:
                request = (await reader.readuntil(b"\r\n\r\n")).decode("latin-1")
                body = self._description() if "DESCRIBE rtsp" in request else ""
                status = "200 OK"
                channels = "2-3" if "/side " in request else "0-1"
                if not self._is_authorized(request):
                    self.failed_logins += "Authorization" in request
                    status, body = "401 Unauthorized" + self._challenges(), ""
                elif "/side " in request and "refused" in self.side_track:
                    status = "415 Unsupported Media Type"
                elif "PLAY rtsp" in request:
                    self.plays += 1
                    sending = asyncio.create_task(self._send(writer))
                sequence = re.search(r"CSeq: \d+", request)[0]
                transport = f"Transport: RTP/AVP/TCP;unicast;interleaved={channels}"
                head = f"RTSP/1.0 {status}\r\n{sequence}\r\nSession: 1\r\n{transport}"
                writer.write(f"{head}\r\nContent-Length: {len(body)}\r\n\r\n{body}".encode())
        if sending:
            sending.cancel()

    async def _send(self, writer):
        sequence, start = 0, asyncio.get_running_loop().time()
        for number, units in enumerate(self.pictures):
            await asyncio.sleep(start + number / self.fps - asyncio.get_running_loop().time())
            if self.is_silent:
                return
            units = (self.parameters if number == 0 and self.parameters_in == "stream" else []) + units
            payloads = [payload for unit in units for payload in fragments(unit)]
            for index, payload in enumerate(payloads):
                marker = 0x80 * (index == len(payloads) - 1)
                stamp = number * 90000 // self.fps
                packet = struct.pack("!BBHII", 0x80, marker | 96, sequence := sequence + 1, stamp, 7) + payload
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
