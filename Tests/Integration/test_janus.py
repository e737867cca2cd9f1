"""Every command against a real Janus, with Chromium and aiortc at the other end."""

import asyncio
import json
import signal
import time

import pytest
from selenium.webdriver import ActionChains

from support import files, marks, whip
from support.browser_peer import BrowserPeer
from support.processes import until
from support.videoroom import Proxy, VideoRoom

pytest_plugins = ["support.web_service"]

VP8 = ("-c:v", "libvpx", "-deadline", "realtime", "-cpu-used", "8", "-g", "15", "-c:a", "libopus")
H264 = ("-profile:v", "baseline", "-g", "15")


@pytest.fixture
def videoroom(processes, http, tmp_path):
    return lambda **options: VideoRoom().start(processes, http, tmp_path / "janus", **options)


@pytest.fixture
def vp8(media):
    """It is copied, so that no frame is left to a busy encoder."""
    return media("janus.webm", *VP8, seconds=30, size="192x144")


@pytest.fixture
def h264(media):
    return media("janus.mp4", *H264, seconds=20, size="192x144")


@pytest.fixture
def publish(processes, vp8):
    async def publish(seat, user, *options, source=vp8):
        publisher = await processes.peerd("publish", source, "--to", *seat, "--user", user, *options)
        await until(lambda: "Publishing" in publisher.err)
        return publisher

    return publish


@pytest.fixture
def record(processes, tmp_path):
    async def record(seat, *options):
        recorder = await processes.peerd("record", "--from", *seat, "--out", tmp_path / "out", "--json", *options)
        await until(lambda: "Recording the room" in recorder.err)
        return recorder

    return record


def seen(recorder, event, user):
    return [
        each for each in map(json.loads, recorder.out.splitlines()) if event in each["event"] and each["user"] == user
    ]


async def until_recorded(recorder, user, files=1):
    """And a second more."""
    await until(lambda: len(seen(recorder, "open", user)) >= files)
    await asyncio.sleep(1)


def recordings(folder):
    """What was decoded from each file, by user and stream, in order."""
    found = {}
    for path in sorted((folder / "out").glob("*.webm"), key=lambda path: path.stat().st_mtime):
        manifest = json.loads(path.with_suffix(".json").read_text())
        found.setdefault((manifest["user"], manifest["stream"]), []).append(marks.read(str(path)))
    return found


def assert_whole(summary, at_least=20):
    marks.assert_in_order(summary, at_least)
    assert summary["skipped"] == 0 and summary["audioSeconds"] > summary["videoSeconds"] - 0.5, summary


@pytest.mark.real_time
async def test_chromium_decodes_a_copy_in_a_room_with_a_pin_and_string_ids(videoroom, publish, browser, h264):
    secrets = {"apisecret": "s3cret"}
    janus = await videoroom(
        room="0042",
        pin="p1n-c0de",
        options='videocodec = "vp8,h264"',
        settings='api_secret = "s3cret"\n',
        secrets=secrets,
    )
    access = ["--token=p1n-c0de", "--api-secret=s3cret", "--verbose"]
    publisher = await publish(janus.seat, "Ana's_door", *access, source=h264)
    await until(janus.feeds)
    viewer = BrowserPeer(browser)
    ActionChains(browser).click().perform()  # Until then, the page may not play sound.
    tracks = await janus.watch(viewer, "Ana's_door")
    assert [track["codec"] for track in tracks] == ["opus", "h264"]

    async def has_played():
        tally = await viewer.received()
        return len(tally.frames) >= 40 and tally.beeps and tally.summary()

    summary = await until(has_played, step=0.3)
    assert (summary["unreadable"], summary["wentBack"]) == (0, 0), summary
    log = (await publisher.stop()).passed().err
    assert "; copied" in log and "s3cret" not in log and "p1n-c0de" not in log
    assert (await janus.ask("listparticipants"))["participants"] == []


async def test_a_subscriber_chooses_among_the_layers_of_a_simulcast(videoroom, publish, aiortc, media):
    janus = await videoroom()
    await publish(
        janus.seat, "ana", "--simulcast", source=media("layers.webm", *VP8, seconds=30, size="896x504", fps=10)
    )
    await until(janus.feeds)
    tracks = await janus.watch(viewer := aiortc(), "ana")
    (mid,) = (track["mid"] for track in tracks if track["type"] == "video")
    for substream, size in [(2, "896x504"), (1, "448x252"), (0, "224x126")]:
        await janus.message({"request": "configure", "streams": [{"mid": mid, "substream": substream}]})
        await until(lambda size=size: size in viewer.tally.sizes)
    count = len(viewer.tally.frames)
    await until(lambda: len(viewer.tally.frames) > count + 5)
    assert viewer.tally.summary()["unreadable"] == 0


async def test_publishers_come_and_go_and_the_others_lose_no_frame(videoroom, publish, record, aiortc, vp8, tmp_path):
    janus = await videoroom(options="require_pvtid = true", settings="}\nnat: {\nfull_trickle = true\n")
    ana = await publish(janus.seat, "ana", "--also", f"rear={vp8}")
    recorder = await record(janus.seat, "--verbose")
    await until_recorded(recorder, "ana", files=2)
    ben = await publish(janus.seat, "ben")
    await until_recorded(recorder, "ben")
    (cy := aiortc()).play(vp8)
    await janus.publish(cy, "cy")
    await until_recorded(recorder, "cy")
    (await ben.stop()).passed()
    # Dee gets the sections that were Ben's.
    await publish(janus.seat, "dee")
    await until_recorded(recorder, "dee")
    (await ana.stop()).passed()
    await until(lambda: len(seen(recorder, "close", "ana")) == 2)
    log = (await recorder.stop()).passed().err

    found = recordings(tmp_path)
    assert found.keys() == {("ana", None), ("ana", "rear"), ("ben", None), ("cy", None), ("dee", None)}
    for (user, _), (summary,) in found.items():
        # aiortc encodes, and may skip.
        check = marks.assert_in_order if user == "cy" else assert_whole
        check(summary, at_least=10)
    assert found["ana", None][0]["frames"] >= 110 and found["ana", None][0]["beeps"] >= 3
    assert log.count("> join") == 2, "one handle is the participant, and one receives everything"


@pytest.mark.real_time
async def test_a_picture_is_back_soon_after_janus_is(videoroom, publish, record, tmp_path):
    janus = await videoroom()
    await publish(janus.seat, "ana")
    recorder = await record(janus.seat)
    await until_recorded(recorder, "ana")
    await janus.process.stop(signal.SIGKILL)
    await asyncio.sleep(1)
    await janus.launch()
    back = time.monotonic()
    await until(lambda: len(seen(recorder, "open", "ana")) == 2)
    assert time.monotonic() - back < 5
    await until_recorded(recorder, "ana", files=2)
    (await recorder.stop()).passed()
    for summary in recordings(tmp_path)["ana", None]:
        assert_whole(summary)


async def test_a_session_is_claimed_after_a_broken_socket(videoroom, publish, record, tmp_path):
    janus = await videoroom(settings="reclaim_session_timeout = 20\n")
    proxy = await Proxy(janus.port).open()
    proxied = [f"janus+ws://127.0.0.1:{proxy.port}", "--room", janus.room]
    ana, ben = await publish(proxied, "ana"), await publish(janus.seat, "ben")
    recorder = await record(proxied)
    await until(lambda: seen(recorder, "open", "ana"))
    await until_recorded(recorder, "ben")
    proxy.cut()
    # The recorder hears of neither, and misses the offer that Ben's leaving brings.
    await asyncio.gather(ben.stop(), publish(janus.seat, "cy"))
    await proxy.open()
    await until_recorded(recorder, "cy")
    assert seen(recorder, "close", "ben")
    for log in ((await recorder.stop()).passed().err, (await ana.stop()).passed().err):
        assert "has been claimed" in log and "Trying again" not in log
    proxy.cut()
    found = recordings(tmp_path)
    assert {key: len(each) for key, each in found.items()} == {("ana", None): 1, ("ben", None): 1, ("cy", None): 1}
    for (summary,) in found.values():
        assert_whole(summary)


@pytest.mark.real_time
async def test_ice_restarts_both_ways_and_keepalives_hold_the_session(videoroom, host, vp8, tmp_path):
    janus = await videoroom(settings="session_timeout = 6\n")
    seat = [f"janus+ws://{host.gateway}:{janus.port}", "--room", janus.room]
    recorder = await host.peerd("record", "--from", *seat, "--out", tmp_path / "out", "--json")
    publisher = await host.peerd("publish", vp8, "--to", *seat, "--user=ana")
    await until_recorded(recorder, "ana")
    ports = {line.split()[3].rpartition(":")[2] for line in host.sh("ss -Huan").splitlines()}
    host.rule("filter", "input", f"udp dport {{ {','.join(ports)} }} drop")
    host.parent.rule("filter", "prerouting", f"iifname {host.link} udp sport {{ {','.join(ports)} }} drop")
    await until(lambda: "ICE has been restarted" in publisher.err and "ICE is being restarted" in recorder.err)
    # The recorder learns of the gap from the first packet after it.
    await until(lambda: "Some video of 'ana' is not recorded (lost)" in recorder.err, 5)
    await asyncio.sleep(3.5)
    for process in (recorder, publisher):
        assert "again" not in (await process.stop()).passed().err
    (summary,) = recordings(tmp_path)["ana", None]
    assert summary["unreadable"] == 0 and summary["last"] > 330 and summary["frames"] > 50, summary


async def test_refusals_name_the_cause_and_the_fix(videoroom, processes, publish, h264):
    janus = await videoroom(
        pin="4711", options="publishers = 1", settings='api_secret = "s3cret"\n', secrets={"apisecret": "s3cret"}
    )
    access = ["--api-secret=s3cret", "--token=4711"]
    # The room has no H.264.
    first = await publish(janus.seat, "first", *access, source=h264)
    await until(lambda: "as VP8" in first.err)
    plain = janus.url.removeprefix("janus+")
    for options, phrases in [
        ([*janus.seat, *access], ["The room is full"]),
        ([*janus.seat, "--api-secret=s3cret", "--token=1"], ["wrong pin", "PIN with --token"]),
        ([*janus.seat, "--api-secret=s3cret"], ["PIN with --token"]),
        ([*janus.seat, "--token=4711"], ["--api-secret or --api-token"]),
        ([janus.url, "--room=99", *access], ["No such room (99)", "peerd rooms"]),
        ([janus.url, *access], ["numbers its rooms", "'lobby'"]),
        ([plain, "--wait"], [f"is Janus, and not a Room server. Use {janus.url} "]),
    ]:
        outcome = await processes.run_peerd("publish", "test", "--to", *options)
        assert outcome.status == 1 and all(phrase in outcome.err for phrase in phrases), outcome.err
    assert f"Use {janus.url} " in (await processes.run_peerd("rooms", plain)).err
    assert (await processes.run_peerd("rooms", janus.url, access[0], "--json")).json == {"rooms": ["1234"]}

    await janus.ask("kick", id=(await janus.feeds())["first"])
    outcome = await first.finish()
    assert outcome.status == 1 and "evicted" in outcome.err


@pytest.mark.real_time
async def test_loopback_doctor_and_load(videoroom, processes):
    janus = await videoroom()
    small = ("--size=160x120", "--fps=15", "--json")
    doctor, loopback = await asyncio.gather(
        processes.run_peerd("doctor", *janus.seat),
        processes.run_peerd("loopback", "--via", *janus.seat, "--duration=2", *small),
    )
    assert "of Janus 1." in doctor.passed().out and "frames came back" in doctor.out
    assert loopback.passed().json["video"]["framesDecoded"] >= 28
    crowd = ("--subscribers=50", "--ramp=2", "--duration=2", "--verify=2%")
    report = (await processes.run_peerd("load", "--to", *janus.seat, *crowd, *small)).passed().json
    assert report["subscribers"] == {"started": 50, "failed": 0} and report["loss"]["max"] == 0
    assert report["frames"]["received"] >= 50 * 20 and report["verified"]["psnrDb"] > 25


async def test_a_room_is_relayed_to_janus_and_on_without_encoding(
    videoroom, processes, server, service, daemon, aiortc, publish, vp8
):
    janus = await videoroom(settings='api_secret = "s3cret"\n', secrets={"apisecret": "s3cret"})
    beside, behind, inside = aiortc(), aiortc(), aiortc()
    whip.answer_with(service, "/beside", whip.without_remb(beside))
    whip.answer_with(service, "/behind", whip.without_remb(behind))
    # Otherwise the camera itself may encode a few frames, for a viewer who asks for a key frame.
    await publish([server.url, "--room=lab"], "cam", "--copy=always")
    await publish(
        [*janus.seat, "--to", service.url + "/beside"],
        "ana",
        "--from-room=lab",
        "--api-secret=s3cret",
        source=server.url,
    )
    job = {"source": [janus.url], "to": [service.url + "/behind"], "room": "1234", "apiSecret": "s3cret"}
    await daemon.control.call("publish", **job)
    await until(janus.feeds)
    await janus.watch(inside, "ana")

    original = files.decoded_pictures(vp8)
    for viewer in (beside, inside, behind):
        await whip.assert_plays(viewer)
        for (_, number), picture in zip(viewer.tally.frames, viewer.pictures, strict=True):
            assert picture.to_ndarray(format="gray").tobytes() == original[number]
    assert "s3cret" not in json.dumps(await daemon.control.jobs())


@pytest.mark.parametrize("server_kind", ["janus", "whip"])
async def test_the_library_publishes_and_receives(videoroom, processes, driver, vp8, tmp_path, server_kind):
    if server_kind == "janus":
        url = (await videoroom()).url
        assert await driver("join.names", url=url) == ["1234"]
        to, source = url, url
    else:
        url = (await whip.start_mediamtx(processes, tmp_path)).url
        to, source = url + "/cam/whip", url + "/cam/whep"
    sending = asyncio.create_task(driver("join.publish", url=to, room="1234", source=str(vp8)))
    await until(lambda: driver.seen("heard") or sending.done())
    assert await driver("join.receive", url=source, room="1234", pictures=40) == ("ana" if to == source else "cam")
    marks.assert_in_order(summary := driver.tally("joined").summary(), at_least=40)
    assert summary["beeps"] >= 1
    await driver("join.stop")
    assert await sending >= 40
