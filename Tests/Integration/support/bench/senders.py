"""The senders that are compared, and the one receiver that they all send to."""

import itertools
import statistics
import sys
from pathlib import Path

import av
import numpy as np
from aiohttp import web

from support import marks
from support.daemon import start_daemon
from support.processes import PEERD, free_port, until

HERE = Path(__file__).parent
LARGE = ["--video-codec", "vp8", "--size", "1920x1080", "--video-bitrate", "4M"]


class Sink:
    """A WHIP endpoint in front of a daemon, which records each connection."""

    async def start(self, processes, folder):
        self._processes, self._folder, self._port, self._open = processes, folder, free_port(), []
        self._call, self._numbers = (await start_daemon(processes, folder)).control.call, itertools.count()
        app = web.Application()
        app.add_routes([web.post("/{name}/{index}", self._answer)])
        self._runner = web.AppRunner(app, shutdown_timeout=0.1)
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", self._port).start()
        return self

    async def stop(self):
        await self._runner.cleanup()

    async def _answer(self, request):
        name = f"{request.match_info['name']}-{next(self._numbers)}"
        options = {"sdp": await request.text(), "record": str(self._folder / f"{name}.webm"), "trickle": False}
        answer = await self._call("peer.processOffer", connectionId=name, **options)
        self._open.append(name)
        return web.Response(status=201, text=answer["sdp"], content_type="application/sdp", headers={"Location": name})

    async def launch(self, name, mode, clip, connections):
        urls = [f"http://127.0.0.1:{self._port}/{name}/{index}" for index in range(connections)]
        command = {
            "peerd": [
                PEERD,
                "publish",
                clip,
                *(LARGE if mode.startswith("H.") else []),
                *(f"--to={url}" for url in urls),
            ],
            "aiortc": [sys.executable, HERE / "send_with_aiortc.py", mode, clip, *urls],
            # Only Debian's own Python has the bindings.
            "webrtcbin": ["/usr/bin/python3", "-I", HERE / "send_with_webrtcbin.py", mode, clip, *urls],
        }
        return await self._processes.start(*command[name])

    async def _video(self, name):
        own = [each for each in self._open if each.startswith(name)]
        return [(await self._call("peer.stats", connectionId=each))["received"]["video"] or {} for each in own]

    async def until_flowing(self, names, connections, step):
        async def all_flow():
            counts = [each.get("packetsReceived", 0) for name in names for each in await self._video(name)]
            return len(counts) == len(names) * connections and all(counts)

        await until(all_flow, 30, step)

    async def video_bytes(self, name):
        return sum(each["bytesReceived"] for each in await self._video(name))

    async def close_all(self):
        names, self._open = self._open, []
        for name in names:
            await self._call("peer.close", connectionId=name)

    def files(self, name):
        return sorted(self._folder.glob(f"{name}-*.webm"))

    @staticmethod
    def frame_rate(path):
        with av.open(str(path)) as file:
            times = [float(packet.pts * packet.time_base) for packet in file.demux(video=0) if packet.size]
        return (len(times) - 1) / (times[-1] - times[0])


def psnr(recording, original, numbers=range(120, 420)):
    """The mean over the same frames for every sender, in luma."""

    def pictures(path):
        with av.open(str(path)) as file:
            for frame in file.decode(video=0):
                if (number := marks.frame_number(frame)) in numbers:
                    yield number, frame.to_ndarray()[: frame.height]

    truth = dict(pictures(original))
    errors = [np.mean((picture.astype(np.float32) - truth[number]) ** 2) for number, picture in pictures(recording)]
    assert len(errors) > 0.98 * len(numbers), recording
    return statistics.mean(float(10 * np.log10(255**2 / error)) for error in errors)
