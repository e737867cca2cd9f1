"""Kurento Media Server with no Room server, as the stand-in imitates it."""

import asyncio
import signal

import pytest

from support import marks
from support.kurento_launcher import StandIn
from support.processes import until

pytest_plugins = ["support.console"]

FPS = 15
CLIP_SECONDS = 4
VP8 = ("-c:v", "libvpx", "-deadline", "realtime", "-auto-alt-ref", "0", "-lag-in-frames", "0", "-g", str(FPS))
SMALL = ("--size", "160x120", "--fps", FPS)


@pytest.fixture
async def kurento(processes, http):
    return await StandIn(processes, http).start()


@pytest.fixture
def tiny_clip(media):
    return media("tiny.webm", *VP8, seconds=CLIP_SECONDS, size="160x120", fps=FPS)


@pytest.fixture
def publish(processes, tiny_clip):
    return lambda server, user, *place: processes.peerd(
        "publish", tiny_clip, "--loop", "--to", server.url, "--user", user, *(place or ("--room", "lab"))
    )


@pytest.fixture
def record(processes, tmp_path):
    return lambda server, *place: processes.peerd(
        "record", "--from", server.url, "--out", tmp_path / "out", *(place or ("--room", "lab"))
    )


@pytest.fixture
def recorded(tmp_path):
    """Checks each finished file whose name starts so, and returns how many there are."""

    def check(name=""):
        files = list((tmp_path / "out").glob(name + "*.webm"))
        for path in files:
            seen = marks.read(str(path), FPS)
            assert seen["frames"] > 0 and seen["audioSeconds"] > 0, seen
            assert seen["unreadable"] == 0 and seen["wentBack"] <= 1 + seen["videoSeconds"] // CLIP_SECONDS, seen
        return len(files)

    return check


async def until_writing(recorder, files):
    await until(lambda: recorder.out.count("Writing") == files)


async def test_two_who_make_the_room_at_once_meet_in_one_and_leave_nothing(processes, http, publish, record, recorded):
    kurento = await StandIn(processes, http).start("--racers", "2")
    recorder = await record(kurento)
    await until(lambda: "Recording" in recorder.err)
    publishers = [await publish(kurento, user) for user in ("ana", "ben_2")]
    await until_writing(recorder, 2)
    assert [each["name"] for each in await kurento.objects("MediaPipeline")] == ["lab"]
    assert [each["type"] for each in await kurento.report("releases")] == ["MediaPipeline"]
    assert (await processes.run_peerd("rooms", kurento.url, "--json")).passed().json == {"rooms": ["lab"]}

    await kurento.until_decoded("ana")
    (await publishers[0].stop()).passed()
    await kurento.until_decoded("ben_2")
    for process in (publishers[1], recorder):
        (await process.stop()).passed()
    assert (recorded("ana"), recorded("ben")) == (1, 1)
    assert await kurento.report("objects") == []


async def test_an_application_shares_its_room_and_keeps_all_that_it_made(kurento, publish, record, recorded):
    application = await kurento.application()
    room, other = await application.pipeline("lab"), await application.pipeline("another")
    copy = await application.element("PassThrough", room)
    publisher, recorder = await publish(kurento, "ana"), await record(kurento)
    await until_writing(recorder, 1)
    (ana,) = [each["id"] for each in await kurento.objects("WebRtcEndpoint") if each["tags"] == {"user": "ana"}]
    await application.invoke(ana, "connect", sink=copy)
    await application.invoke(copy, "addTag", key="user", value="copy")
    await until_writing(recorder, 2)
    holders = {each["id"]: each["holders"] for each in await kurento.objects("MediaPipeline")}
    assert holders == {room: 3, other: 1}

    await kurento.until_decoded("ana")
    for process in (recorder, publisher):
        (await process.stop()).passed()
    assert (recorded("ana"), recorded("copy")) == (1, 1)
    assert [each["id"] for each in await kurento.report("objects")] == [room, other, copy]


async def test_a_crashed_publisher_is_replaced_and_a_live_one_is_not(kurento, publish, record, recorded):
    first, recorder = await publish(kurento, "ana"), await record(kurento)
    await until_writing(recorder, 1)
    namesake = await (await publish(kurento, "ana")).finish()
    assert namesake.status == 1 and "Someone else is publishing as 'ana'" in namesake.err
    assert await kurento.report("releases") == []

    await first.stop(signal.SIGKILL)
    await publish(kurento, "ana")
    await until_writing(recorder, 2)
    await kurento.until_decoded("ana", connection=2)
    (await recorder.stop()).passed()
    assert recorded("ana") == 2
    assert [each["tags"] for each in await kurento.objects("WebRtcEndpoint")] == [{"user": "ana"}]


async def test_sessions_outlive_a_broken_socket_and_are_rebuilt_after_a_restart(kurento, publish, record, recorded):
    publisher, recorder = await publish(kurento, "ana"), await record(kurento)
    await until_writing(recorder, 1)
    (room,) = [each["id"] for each in await kurento.objects("MediaPipeline")]
    (ana,) = [each["id"] for each in await kurento.objects("WebRtcEndpoint") if "user" in each["tags"]]
    await kurento.post("break-sockets")
    application = await kurento.application()
    unannounced = await application.element("PassThrough", room)
    await application.invoke(ana, "connect", sink=unannounced)
    await application.invoke(unannounced, "addTag", key="user", value="missed")
    await kurento.post("mend")
    await until_writing(recorder, 2)
    await kurento.until_decoded("ana")
    assert len(await kurento.media_of("ana")) == 1
    assert all("resumed" in each.err and "Trying again" not in each.err for each in (publisher, recorder))

    await kurento.process.stop(signal.SIGKILL)
    await kurento.start()
    await until_writing(recorder, 3)
    await kurento.until_decoded("ana")
    for process in (recorder, publisher):
        (await process.stop()).passed()
    assert (recorded("ana"), recorded("missed")) == (2, 1)


async def test_an_element_is_fed_and_received_until_it_is_released(kurento, publish, record, recorded):
    application = await kurento.application()
    pipeline = await application.pipeline()
    junction, file = [await application.element(kind, pipeline) for kind in ("PassThrough", "RecorderEndpoint")]
    await application.invoke(junction, "connect", sink=file)
    await application.invoke(file, "record")
    crashed = await publish(kurento, "ana", "--element", junction)
    assert (await kurento.until_decoded("recorder"))["first"] == 0
    await crashed.stop(signal.SIGKILL)
    publisher = await publish(kurento, "ana", "--element", junction)
    await kurento.until_decoded("ana", frames=1, connection=2)
    assert [each["tags"] for each in await kurento.objects("WebRtcEndpoint")] == [{"feeder": "ana"}]

    recorder = await record(kurento, "--element", junction)
    await until_writing(recorder, 1)
    await kurento.until_decoded("recorder")
    await application.call("release", object=junction)
    await until(lambda: all("has no element" in each.err for each in (publisher, recorder)))
    for process in (recorder, publisher):
        await process.stop()
    assert recorded() == 1
    assert [each["id"] for each in await kurento.report("objects")] == [pipeline, file]


async def test_a_daemon_relays_out_of_a_room_and_back_into_one(kurento, daemon, server, tiny_clip):
    jobs = [
        {"source": str(tiny_clip), "loop": True, "to": kurento.url, "room": "lab", "user": "ana"},
        {"source": kurento.url, "fromRoom": "lab", "to": server.url, "room": "elsewhere", "user": "out"},
        {"source": server.url, "fromRoom": "elsewhere", "to": kurento.url, "room": "hall", "user": "back"},
    ]
    ids = [(await daemon.control.call("publish", **job))["id"] for job in jobs]

    async def has_come_round():
        return any(
            each["frames"] - each["unreadable"] > FPS and each["beeps"] for each in await kurento.media_of("back")
        )

    await until(has_come_round, 30)
    for each in reversed(ids):
        await daemon.control.call("stop", id=each)
    assert await kurento.report("objects") == []


@pytest.mark.real_time
async def test_loopback_doctor_and_load_get_their_media_back(processes, kurento):
    async def run(*command):
        return (await processes.run_peerd(*command)).passed()

    loopback = await run("loopback", "--via", kurento.url, *SMALL, "--duration", "1", "--json")
    assert loopback.json["video"]["framesDecoded"] >= FPS - 1
    doctor = await run("doctor", kurento.url)
    assert "Kurento Media Server 7.3.0 has no room 'lobby' yet" in doctor.out and "frames came back" in doctor.out
    options = "--publishers", "2", "--subscribers", "2", "--ramp", "0", "--duration", "1", "--json"
    load = await run("load", "--to", kurento.url, *SMALL, *options)
    assert load.json["failures"] == []
    assert await kurento.objects("WebRtcEndpoint") == []


async def test_what_is_wrong_is_named(processes, kurento, server, tmp_path):
    application = await kurento.application()
    pipeline = await application.pipeline()
    file = await application.element("RecorderEndpoint", pipeline)

    async def fails(url, *options, saying):
        outcome = await processes.run_peerd("record", "--from", url, "--out", tmp_path, *options)
        assert outcome.status == 1 and saying in outcome.err, outcome.err

    plain = kurento.url.removeprefix("kurento+")
    for command in ("publish", "test", "--to", plain), ("rooms", plain):
        outcome = await processes.run_peerd(*command)
        assert outcome.status == 1 and f"Use {kurento.url} in its place" in outcome.err, outcome.err
    await asyncio.gather(
        fails(kurento.url + "x", saying="when the path is wrong"),
        fails("kurento+" + server.url, saying="does not answer as Kurento Media Server does"),
        fails(kurento.url, "--element", "nothing", saying="has no element 'nothing'"),
        fails(kurento.url, "--element", pipeline, saying="is a 'MediaPipeline'"),
        fails(kurento.url, "--element", file, saying="gives no media"),
    )
    assert await kurento.report("releases") == []


async def test_the_console_speaks_the_protocol(console, kurento):
    terminal = await console(kurento.url)
    await terminal.enter("crea\tty\tMediaPipeline")
    assert len(await kurento.objects("MediaPipeline")) == 1
