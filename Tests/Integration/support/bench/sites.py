"""A row of RTSP cameras, and the programs that offer and record them."""

import json

import av

from support import marks, whip
from support.daemon import start_daemon
from support.processes import free_port, until

STREAMS = 8


class Cameras:
    """Eight streams, each on its own clock, from one MediaMTX. Further cameras repeat them."""

    async def start(self, processes, folder, clip):
        self._port = free_port()
        folder.mkdir()
        await whip.start_mediamtx(processes, folder, also={"rtsp": self._port})
        for index in range(STREAMS):
            reading = ["-v", "error", "-re", "-stream_loop", "-1", "-i", clip, "-c", "copy"]
            await processes.start("ffmpeg", *reading, "-rtsp_transport", "tcp", "-f", "rtsp", self.url(index))
        return self

    def url(self, index):
        """peerd would open an address only once, however many jobs name it."""
        return f"rtsp://127.0.0.1:{self._port}/stream{index % STREAMS}?camera={index}"


class Site:
    async def until_recording(self):
        await until(lambda: len(self._files()) >= self._count, 60, step=0.2)

    def bytes_for_each(self):
        return sum(path.stat().st_size for path in self._files()) / self._count

    def assert_whole(self):
        """One file stands for all, whose sizes are compared."""
        with av.open(str(self._files()[0])) as file:
            assert file.streams.video[0].codec_context.name == "h264"
        summary = marks.read(str(self._files()[0]))
        assert summary["unreadable"] == 0 and summary["frames"] > 29 * summary["videoSeconds"] > 0, summary

    def _files(self):
        return sorted(path for path in self._folder.rglob("*") if path.suffix in (".mkv", ".mp4"))


class PeerdSite(Site):
    async def start(self, processes, folder, cameras, count):
        self._folder, self._count, port = folder, count, free_port()
        room = f"ws://127.0.0.1:{port}/room"
        config = {
            "serve": {"site": {"listen": f"127.0.0.1:{port}"}},
            "publish": {
                f"camera{index}": {"source": cameras.url(index), "to": room, "user": f"camera{index}"}
                for index in range(count)
            },
            "record": {"all": {"from": room, "out": str(folder / "recordings"), "segment": "10m"}},
        }
        folder.mkdir()
        (folder / "site.yaml").write_text(json.dumps(config))
        self.process = await start_daemon(processes, folder, "--config", folder / "site.yaml")
        return self


class MediaMTXSite(Site):
    async def start(self, processes, folder, cameras, count):
        self._folder, self._count = folder, count
        settings = {"rtspTransport": "tcp", "record": True, "recordSegmentDuration": "10m"}
        paths = {f"camera{index}": {"source": cameras.url(index)} | settings for index in range(count)}
        folder.mkdir()
        self.process = await whip.start_mediamtx(processes, folder, paths=paths)
        return self
