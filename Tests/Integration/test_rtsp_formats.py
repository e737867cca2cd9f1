"""Cameras that peerd unpacks itself, as FFmpeg packs them and MediaMTX serves them."""

import asyncio
import json
import statistics
import time

import pytest

from support import marks, whip
from support.daemon import start_daemon
from support.processes import free_port, until
from support.rtsp_camera import RTSPCamera

H264 = "-profile:v baseline -g 15"
FORMATS = {
    "aac": f"{H264} -c:a aac",
    "pcma": f"{H264} -slices 3 -c:a pcm_alaw -ar 8000",
    "h265": "-c:v libx265 -preset ultrafast -x265-params keyint=15:bframes=0:open-gop=0:log-level=0 -c:a libopus",
    # Only FFmpeg's client knows this sound.
    "mp2": f"{H264} -c:a mp2",
}


@pytest.mark.real_time
@pytest.mark.parametrize("name", FORMATS)
async def test_a_camera_is_recorded_whole_and_in_step(processes, media, tmp_path, name):
    clip, port = media(f"camera-{name}.mkv", *FORMATS[name].split(), seconds=10), free_port()
    url = f"rtsp://127.0.0.1:{port}/cam"
    server = await whip.start_mediamtx(processes, tmp_path, also={"rtsp": port})
    # MediaMTX repeats part of a frame when it first meets a larger packet. Two frames of AAC fit the delay.
    sending = f"ffmpeg -v error -re -i {clip} -c copy -pkt_size 1200 -muxdelay 0.04 -f rtsp -rtsp_transport tcp {url}"
    await processes.start(*sending.split())
    await until(lambda: "is publishing" in server.out or "stream is available" in server.out)
    (await processes.run_peerd("record", "--from", url, "--out", tmp_path / "out", "--duration", "5")).passed()
    summary = marks.read(str(whip.assert_recorded(tmp_path / "out", frames=90)))
    assert summary["skipped"] == 0 and summary["longestGapMs"] < 150, summary
    # MediaMTX dates each track by when its packets came. On a busy machine FFmpeg too reads them 100 ms apart.
    assert summary["beeps"] >= 3 and abs(summary["audioLagMs"]) < 200, summary


@pytest.mark.real_time
async def test_a_camera_is_read_in_batches_only_until_someone_watches(processes, media, http, aiortc, tmp_path):
    camera = await RTSPCamera(media("raw.h264", "-an", "-profile:v", "baseline", "-g", "15", seconds=20)).start()
    listen = f"127.0.0.1:{free_port()}"
    config = {
        "serve": {"site": {"listen": listen}},
        "publish": {"gate": {"source": camera.url, "to": f"ws://{listen}/room", "user": "gate"}},
        "record": {"all": {"from": f"ws://{listen}/room", "out": str(tmp_path / "out")}},
    }
    (tmp_path / "site.yaml").write_text(json.dumps(config))
    daemon = await start_daemon(processes, tmp_path, "--config", tmp_path / "site.yaml")
    await daemon.control.until_state("live", "gate", "all")

    async def typical_step():
        """How many frames the job sends at a time."""
        counts, end = [], time.monotonic() + 1.5
        while time.monotonic() < end:
            stats = await daemon.control.call("stats", id="gate")
            counts.append(stats["connections"][0]["video"]["framesSent"])
            await asyncio.sleep(0.01)
        steps = [after - before for before, after in zip(counts, counts[1:], strict=False) if after > before]
        return statistics.median(step for step in steps for _ in range(step))

    await asyncio.sleep(1)
    assert await typical_step() >= 3
    await whip.watch(http, f"http://{listen}/lobby/gate/whep", viewer := aiortc())
    await until(lambda: viewer.pictures)
    assert await typical_step() == 1
    await daemon.stop()
    summary = marks.read(str(max((tmp_path / "out").rglob("*.mkv"))))
    marks.assert_in_order(summary, at_least=100)
    assert summary["skipped"] == 0 and summary["longestGapMs"] < 150, summary
