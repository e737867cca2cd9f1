"""The quirks of the real Kurento, as the strict room imitates them."""

import asyncio
import time

import pytest

from support import marks
from support.processes import until

H264 = ("-profile:v", "baseline", "-preset", "ultrafast", "-sc_threshold", "0")
VP8 = ("-c:v", "libvpx", "-deadline", "realtime", "-auto-alt-ref", "0", "-lag-in-frames", "0")


async def publications(room):
    report = await room.report()
    assert report["faults"] == []
    return report["publications"]


@pytest.mark.parametrize(("name", "codec", "options"), [("gop.webm", "VP8", VP8), ("gop.mkv", "H264", H264)])
async def test_a_file_is_copied_through_the_first_fir_and_a_dip(processes, strict_room, media, name, codec, options):
    source = media(name, *options, "-g", "900", "-b:v", "450k", "-minrate", "450k", "-maxrate", "450k", seconds=5)
    room = await strict_room("--codec", codec, "--drop-start", "5", "--remb", "500000", "10")
    publisher = await processes.peerd("publish", source, "--to", room.url, "--json")
    (await publisher.finish()).passed()
    (seen,) = await publications(room)
    assert (seen["first"], seen["last"], seen["frames"], seen["unreadable"]) == (0, 149, 150, 0)
    videos = [connection["video"] for status in publisher.statuses for connection in status["connections"]]
    assert videos[-1]["firCount"] == 1 and {video["targetBitrate"] for video in videos} == {None}


@pytest.mark.real_time
async def test_h264_that_changes_connects_afresh_once_and_then_keeps_its_size(processes, strict_room, media):
    clips = [
        media(f"{size}.mkv", *H264, "-g", "30", seconds=2, size=size) for size in ("320x240", "480x360", "160x120")
    ]
    room = await strict_room("--codec", "H264")
    outcome = (await processes.run_peerd("publish", *clips, "--to", room.url)).passed()
    copied, encoded = await publications(room)
    assert (copied["sizes"], copied["frames"]) == (["320x240"], 60)
    assert encoded["sizes"] == ["480x360"] and encoded["frames"] > 80 and encoded["unreadable"] == 0
    assert outcome.err.count("only on a new connection") == 1


async def test_encoded_h264_keeps_its_sps_through_a_mute_and_a_new_bitrate(daemon, strict_room, small_clip):
    room = await strict_room("--codec", "H264")
    job = await daemon.control.call("publish", source=str(small_clip), to=room.url, videoCodec="h264")
    for change in {"muteVideo": True}, {"muteVideo": False, "videoBitrate": "5M"}, {"videoBitrate": "50k"}, {}:
        before = sum(each["frames"] for each in await publications(room))

        async def has_grown(before=before):
            return sum(each["frames"] for each in await publications(room)) > before + 15

        await until(has_grown)
        await daemon.control.call("update", id=job["id"], **change)
    assert len(await publications(room)) == 1


async def test_h264_on_a_narrowed_link_is_encoded_at_one_size(host, strict_room, media):
    source = media("wide.mkv", *H264, "-g", "60", "-b:v", "1M", seconds=30)
    room = await strict_room("--codec", "H264", "--host", host.gateway)
    publisher = await host.peerd("publish", source, "--to", room.url, "--json")
    await until(lambda: "Publishing" in publisher.err)
    host.narrow("400kbit")

    async def has_resumed():
        return sum(each["frames"] for each in (await publications(room))[1:]) > 90

    await until(has_resumed, 25)
    _, encoded = await publications(room)
    assert encoded["sizes"] == ["320x240"] and encoded["unreadable"] == 0


@pytest.mark.real_time
@pytest.mark.parametrize("was_publishing", [True, False])
async def test_everyone_is_back_after_the_media_server_restarts(
    processes, strict_room, small_clip, tmp_path, was_publishing
):
    room = await strict_room()
    recorders = [
        await processes.peerd("record", "--from", room.url, "--user", name, "--out", tmp_path / name)
        for name in ("one", "two")
    ]
    await until(lambda: all("Recording" in recorder.err for recorder in recorders))
    publish = ("publish", small_clip, "--loop", "--to", room.url)
    if was_publishing:
        publisher = await processes.peerd(*publish, "--json")
        await until(lambda: publisher.statuses and publisher.statuses[-1]["state"] == "live")
        await until(lambda: all("Writing" in recorder.out for recorder in recorders))
    await room.restart_media_server()
    restarted = time.monotonic()
    if not was_publishing:
        await processes.peerd(*publish)
    await until(lambda: all(recorder.out.count("Writing") == 1 + was_publishing for recorder in recorders), 20)
    assert time.monotonic() - restarted < 15
    await asyncio.sleep(1.5)
    for recorder, name in zip(recorders, ("one", "two"), strict=True):
        (await recorder.stop()).passed()
        newest = max((tmp_path / name).glob("*.webm"), key=lambda path: path.stat().st_mtime)
        marks.assert_in_order(marks.read(str(newest)), at_least=20)


@pytest.mark.real_time
async def test_the_verdict_excuses_the_frames_that_kurento_drops_at_the_start(processes, strict_room):
    room = await strict_room("--drop-start", "10")
    options = "--via", room.url, "--size", "160x120", "--duration", "2", "--json"
    video = (await processes.run_peerd("loopback", *options)).passed().json["video"]
    assert video["framesLostAtStart"] >= 10 and video["framesDecoded"] < 0.85 * video["framesSent"]


@pytest.mark.real_time
async def test_a_stretch_that_is_encoded_keeps_the_sources_size(processes, far_end, media):
    source = media("large.webm", *VP8, "-cpu-used", "-16", "-g", "900", seconds=5, size="1600x900", fps=5)
    peer = await far_end()
    publisher = await processes.peerd("publish", source, "--to", peer.url, "--json")
    await until(lambda: len(peer.pictures) > 11)
    await peer.transceiver("video").receiver._send_rtcp_pli(peer.video_packets[0].ssrc)
    (await publisher.finish()).passed()
    assert publisher.statuses[-1]["connections"][0]["video"]["keyFramesSent"] == 2
    assert peer.tally.summary()["sizes"] == ["1600x900"]
