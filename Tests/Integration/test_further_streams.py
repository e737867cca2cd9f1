"""`peerd publish --also`: several streams on one connection, and the recorder that keeps each."""

import json

import pytest

from support import files, marks
from support.processes import until

COPIED = ("-c:v", "libvpx", "-deadline", "realtime", "-cpu-used", "8", "-g", "15", "-c:a", "libopus")


def by_stream(folder):
    """The path of each stream's one recording."""
    paths = sorted(folder.glob("*.webm"))
    found = {json.loads(path.with_suffix(".json").read_text())["stream"]: path for path in paths}
    assert len(found) == len(paths)
    return found


@pytest.mark.real_time
async def test_each_stream_is_recorded_from_the_room_and_by_whep(processes, server, media, tmp_path):
    front = media("front.webm", *COPIED, seconds=4, size="192x144")
    rear = media("rear.webm", *COPIED, seconds=3, size="160x120")
    room, whep = tmp_path / "room", tmp_path / "whep"
    recorder = await processes.peerd("record", "--from", server.url, "--room", "lab", "--out", room)
    await until(lambda: "Recording the room" in recorder.err)
    publisher = await processes.peerd(
        "publish", front, "--also", f"rear={rear}", "--to", server.url, "--room", "lab", "--user", "front_door"
    )
    await until(lambda: "Publishing" in publisher.err)
    address = server.url.replace("ws://", "http://").removesuffix("/room") + "/lab/front_door/whep"
    watcher = await processes.peerd("record", "--from", address, "--out", whep)
    assert "'rear' has ended" in (await publisher.finish()).passed().err
    (await recorder.stop()).passed()
    (await watcher.stop()).passed()

    assert by_stream(room).keys() == by_stream(whep).keys() == {None, "rear"}
    for name, source in [(None, front), ("rear", rear)]:
        sent = files.decoded_pictures(source)
        for path in (by_stream(room)[name], by_stream(whep)[name]):
            # A recording begins at the last key frame before it subscribed.
            kept = files.decoded_pictures(path)
            assert len(kept) >= 30 and kept == sent[-len(kept) :]
            assert marks.read(str(path))["beeps"] >= 1


async def test_the_most_streams_fit_into_one_offer_and_one_more_is_refused(processes, server, media):
    clip = media("rear.webm", *COPIED, seconds=3, size="160x120")
    command = ["publish", clip, "--to", server.url, "--duration=0.3", *(f"--also=s{n}={clip}" for n in range(7))]
    log = (await processes.run_peerd(*command)).passed().err
    assert "s6: " in log and "refused" not in log
    for extra, advice in [("s7=test", "at most 7"), ("s0=test", "of its own"), ("a_b=test", "hyphens"), ("s", "NAME=")]:
        outcome = await processes.run_peerd(*command, "--also", extra)
        assert outcome.status == 2 and advice in outcome.err


async def test_kurento_refuses_a_second_stream_and_an_underscore(processes, strict_room):
    room = await strict_room()
    for options, phrases in [
        (["--also", "rear=test"], ["Kurento takes one", "'rear'", "--also"]),
        (["--user", "my_cam"], ["underscore", "'my-cam'"]),
    ]:
        outcome = await processes.run_peerd("publish", "test", "--to", room.url, "--wait", *options)
        assert outcome.status == 1 and all(phrase in outcome.err for phrase in phrases), outcome.err
    report = await room.report()
    assert report["publications"] == report["faults"] == []


async def test_an_output_that_looks_like_a_file_is_said_to_be_a_folder(processes, server, tmp_path):
    outcome = await processes.run_peerd("record", "--from", server.url, "--out", tmp_path / "a.mp4", "--duration=0.1")
    assert "was made a folder" in outcome.passed().err and (tmp_path / "a.mp4").is_dir()
