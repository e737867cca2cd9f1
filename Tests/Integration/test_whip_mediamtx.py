"""WHIP into MediaMTX and WHEP out of it."""

import json

import pytest

from support import whip
from support.files import ffprobe
from support.processes import until


@pytest.mark.parametrize("codec", ["vp8", "h264"])
async def test_whip_in_and_whep_out(processes, http, aiortc, small_clip, tmp_path, codec):
    server = await whip.start_mediamtx(processes, tmp_path)
    publisher = await processes.peerd("publish", small_clip, "--video-codec", codec, "--to", server.url + "/cam/whip")
    recorder = await processes.peerd("record", "--from", server.url + "/cam/whep", "--out", tmp_path / "out", "--wait")
    await whip.watch(http, server.url + "/cam/whep", viewer := aiortc())
    await until(lambda: "Writing" in recorder.out)
    await whip.assert_plays(viewer, frames=len(viewer.tally.frames) + 45)

    (await recorder.stop()).passed()
    path = whip.assert_recorded(tmp_path / "out", frames=35)
    assert {each["codec_name"] for each in ffprobe(path, "-show_streams")["streams"]} == {codec, "opus"}
    # Under the default room's name, one stream's --keep would delete another's files.
    assert "cam" in path.name and json.loads(path.with_suffix(".json").read_text())["room"] == "cam"
    (await publisher.stop()).passed()
