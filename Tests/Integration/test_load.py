"""`peerd load` against the embedded server, aiortc and MediaMTX."""

import asyncio
import os
import resource
import signal
import subprocess
from xml.etree import ElementTree

import pytest

from support import marks, whip
from support.daemon import ControlError, start_daemon
from support.processes import free_port, until

SMALL = ("--size", "160x120", "--fps", "15", "--ramp", "0")

TINY_BUFFERS = """
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>
int setsockopt(int socket, int level, int name, const void *value, socklen_t size) {
  static const int tiny = 1;
  return syscall(SYS_setsockopt, socket, level, name, level == SOL_SOCKET && name == SO_RCVBUF ? &tiny : value, size);
}
"""


@pytest.fixture
def start(processes):
    return lambda *options, **settings: processes.peerd("load", *SMALL, "--json", *options, **settings)


@pytest.fixture
def load(start):
    async def load(*options, seconds=1.5, **settings):
        return await (await start("--duration", seconds, *options, **settings)).finish()

    return load


def stages(report):
    return {failure["stage"]: failure["count"] for failure in report["failures"]}


def assert_delivered(report, subscribers, verified):
    assert report["subscribers"] == {"started": subscribers, "failed": 0}
    assert report["frames"]["received"] >= 15 * subscribers and report["loss"]["max"] == 0
    assert report["frames"]["expected"] <= report["frames"]["sent"] * subscribers
    assert 0 < report["join"]["min"] < report["firstFrame"]["max"] and report["delay"]["min"] > 0
    assert report["verified"]["subscribers"] == verified
    assert report["verified"]["pictures"] >= 10 * verified and report["verified"]["psnrDb"] > 25


@pytest.mark.real_time
async def test_rooms_are_loaded_and_the_reports_agree(load, server, tmp_path, browser):
    junit, page = tmp_path / "new/load.xml", tmp_path / "load.html"
    url = server.url + "?key=s3cret"
    crowd = ("--room", "lab-{n}", "--publishers", 2, "--subscribers", 6, "--verify", "30%")
    rules = ("--assert", "firstFrame.p95 < 20s", "--assert", "delay.p50<0.001ms", "--assert", "loss<=0")
    rules += ("--assert", "frameRate>1")
    outcome = await load("--to", url, *crowd, *rules, "--junit", junit, "--html", page, seconds=2.5)

    assert outcome.status == 1 and "delay.p50<0.001ms: it was" in outcome.err
    assert_delivered(report := outcome.json, subscribers=6, verified=2)
    assert report["verified"]["beeps"] >= 2
    assert [each["passed"] for each in report["assertions"]] == [True, False, True, True]
    cases = ElementTree.parse(junit).iter("testcase")
    assert [case.get("name") for case in cases if case.find("failure") is not None] == ["delay.p50<0.001ms"]
    browser.get(page.as_uri())
    assert "FAILED delay.p50<0.001ms it was" in browser.find_element("tag name", "body").text
    assert browser.execute_script("return document.querySelector('path').getTotalLength()") > 100
    assert browser.find_element("tag name", "tr").text.startswith("FAILED")
    text = browser.find_element("tag name", "body").text
    assert all(part in text for part in ("Version peerd 0.", "Date 20", "Impairments None", "--assert 'loss<=0'"))
    assert len(browser.find_elements("class name", "threshold")) == 2
    assert browser.execute_script("return performance.getEntriesByType('resource')") == []
    assert "s3cret" not in outcome.out + outcome.err + junit.read_text() + page.read_text()


@pytest.mark.real_time
@pytest.mark.parametrize("sound", [[], ["-an"]], ids=["with sound", "silent"])
async def test_aiortc_plays_on_as_a_crowd_comes_and_goes(processes, load, server, http, aiortc, media, sound):
    """A crowd's packets take another way: in one call for each viewer, and video on the beat of the sound."""
    clip = media(f"crowd{len(sound)}.mp4", *sound, seconds=20)
    await processes.peerd("publish", clip, "--to", server.page + "lab/whip")
    await whip.watch(http, address := server.page + "lab/whep", viewer := aiortc())
    await until(lambda: viewer.tally.frames)
    report = (await load("--from", address, "--subscribers", 20, "--verify", "0", seconds=1)).passed().json
    assert report["packets"]["nacks"] == 0 and report["frames"]["received"] > 20 * 20
    wanted = len(viewer.tally.frames) + 10
    await until(lambda: len(viewer.tally.frames) >= wanted)
    marks.assert_in_order(seen := viewer.tally.summary(), at_least=40)
    assert bool(seen["beeps"]) != bool(sound)


@pytest.mark.real_time
async def test_trees_are_loaded(load, server):
    outcome = await load("--to", whip.tree_url(server), "--tree", "t{n}", "--publishers", 2, "--subscribers", 2)
    assert_delivered(outcome.passed().json, subscribers=2, verified=1)


@pytest.mark.real_time
@pytest.mark.parametrize("codec", ["vp8", "h264"])
async def test_mediamtx_is_loaded(load, processes, tmp_path, codec):
    url = (await whip.start_mediamtx(processes, tmp_path)).url
    crowd = ("--to", url + "/cam{n}/whip", "--publishers", 2, "--subscribers", 4, "--video-codec", codec)
    outcome = await load(*crowd, "--verify", "25%", "--assert", "join.max<0.01ms")
    assert outcome.status == 1 and [each["passed"] for each in outcome.json["assertions"]] == [False]
    assert_delivered(outcome.json, subscribers=4, verified=1)


async def test_a_server_that_re_encodes_is_judged_by_the_marks(load, strict_room):
    room = await strict_room()
    report = (await load("--to", room.url, "--subscribers", 2, "--verify", "50%", seconds=3)).passed().json
    assert report["verified"]["pictures"] > 15 and report["verified"]["psnrDb"] > 25
    assert report["delay"]["min"] > 0 and report["frames"]["received"] > 30
    assert (await room.report())["faults"] == []


async def test_verifying_notices_the_wrong_stream(load, processes, server):
    base = server.page.rstrip("/").partition("/?")[0]
    await processes.peerd("publish", "test", "--size", "160x120", "--to", base + "/other/whip")
    outcome = await load("--to", base + "/ours/whip", "--from", base + "/other/whep", "--subscribers", 1)
    assert outcome.status == 1 and stages(outcome.json) == {"verify": 1}


async def test_subscribers_repair_an_impaired_path(load, server):
    options = ("--subscribers", 4, "--verify", "0", "--loss", "5%", "--delay", "40ms")
    report = (await load("--to", server.url, *options, seconds=2.5)).passed().json
    assert report["packets"]["nacks"] > 0 and report["packets"]["resent"] > 0
    assert report["packets"]["networkLoss"] > 0 == report["packets"]["localDrops"]
    assert report["delay"]["min"] >= 80


async def test_a_server_that_stalls_and_dies_shows_as_gaps_loss_and_failures(start, server):
    run = await start("--to", server.url, "--subscribers", 2, "--duration", 60)
    await until(lambda: "Holding" in run.err)
    server.child.send_signal(signal.SIGSTOP)
    await asyncio.sleep(1)
    await server.stop(signal.SIGKILL)
    outcome = await run.finish()
    assert outcome.status == 1 and stages(outcome.json) == {"media": 3}
    assert outcome.json["loss"]["min"] > 0 and outcome.json["longestGap"]["min"] > 200


async def test_a_source_that_ends_early_cuts_the_run_short(load, server, media):
    clip = media("short.webm", seconds=1).read_bytes()
    reading, writing = os.pipe()
    feeding = asyncio.create_task(asyncio.to_thread(lambda: (os.write(writing, clip), os.close(writing))))
    outcome = await load("-", "--to", server.url, "--subscribers", 0, seconds=600, stdin=reading)
    os.close(reading)
    await feeding
    assert outcome.status == 1 and outcome.json["partial"] and "source ended first" in outcome.err


async def test_failures_are_grouped_by_stage(load):
    nowhere = ("--to", f"ws://127.0.0.1:{free_port()}/room", "--subscribers", 3)
    outcome = await load(*nowhere, seconds=600)
    assert outcome.status == 1 and "cannot be reached" in outcome.err
    assert stages(outcome.json) == {"signaling": 1, "publisher": 3}
    (await load(*nowhere, "--assert", "failures<=100%")).passed()
    unmeasured = await load(*nowhere, "--assert", "failures<5", "--assert", "delay.p95<1s")
    assert unmeasured.status == 1 and "nothing was measured" in unmeasured.err


async def test_ctrl_c_gives_a_partial_report_and_leaves_nobody_behind(start, server, enter):
    await enter(server.url, "witness", room="lobby")
    run = await start("--to", server.url, "--subscribers", 3, "--duration", 600)
    await until(lambda: "Holding" in run.err)
    outcome = await run.stop(signal.SIGINT)
    assert outcome.status == 1 and outcome.json["partial"] and outcome.json["failures"] == []
    assert outcome.json["frames"]["received"] >= 3
    # The server keeps the seat of a socket that merely closed.
    late = await enter(server.url, "late", room="lobby")
    assert [member["id"] for member in late.joined["value"]] == ["witness"]


async def test_a_crowd_beyond_the_descriptor_limit_is_refused_and_one_within_it_runs(load, server):
    def limit(most):
        return lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))

    outcome = await load("--to", server.url, "--subscribers", 200, preexec_fn=limit(256))
    assert (outcome.status, outcome.out) == (1, "") and "the limit is 256" in outcome.err and "ulimit -n" in outcome.err
    needed = int(outcome.err.partition("need about ")[2].split()[0])
    most = (150 - 96) // ((needed - 96) // 201) - 1
    (
        await load("--to", server.url, "--subscribers", most, "--verify", "0", preexec_fn=limit(150), seconds=0.1)
    ).passed()


async def test_a_tiny_receive_buffer_is_blamed_on_the_generator(start, processes, server, tmp_path):
    library = tmp_path / "tiny.so"
    subprocess.run(["clang", "-shared", "-fPIC", "-xc", "-", "-o", library], input=TINY_BUFFERS, text=True, check=True)
    await processes.peerd("publish", "test", "--size", "160x120", "--to", server.url)
    environment = os.environ | {"LD_PRELOAD": str(library)}
    run = await start("--from", server.url, "--subscribers", 2, "--duration", 2, env=environment)
    await until(lambda: "Holding" in run.err)
    run.child.send_signal(signal.SIGSTOP)
    await asyncio.sleep(0.7)
    run.child.send_signal(signal.SIGCONT)
    outcome = await run.finish()
    packets, generator = outcome.json["packets"], outcome.json["generator"]
    assert packets["localDrops"] > 20 and packets["networkLoss"] < packets["localDrops"] / 4
    assert generator["wasTheLimit"] and "rmem_max" in outcome.err and "ms late" in outcome.err
    assert outcome.json["longestGap"]["min"] > 500


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        (["--assert", "firstFrame.p95<1"], "a time with its unit"),
        (["--assert", "latency<1s"], "firstFrame, delay"),
        (["--assert", "delay.p200<1s"], "p1 to p99"),
        (["--assert", "delay"], "in quotes"),
        (["--verify", "5"], "a percentage"),
        (["--subscribers", "-1"], "a whole number"),
        (["--publishers", "2"], "{n} in --to"),
        (["--publishers", "0", "--subscribers", "0"], "do not go together"),
    ],
)
async def test_wrong_usage_is_explained(load, options, complaint):
    outcome = await load("--to", f"http://127.0.0.1:{free_port()}/cam/whip", *options)
    assert outcome.status == 2 and complaint in outcome.err


@pytest.mark.real_time
async def test_the_daemon_runs_a_load_for_as_long_as_its_socket(processes, server, enter, tmp_path):
    control = (await start_daemon(processes, tmp_path, "--allow-scheme", "ws")).control
    with pytest.raises(ControlError, match="may not use the scheme"):
        await control.call("load.start", to=server.url, **{"from": server.page})
    witness = await enter(server.url, "witness", room="lobby")
    await control.call("load.start", to=server.url, user="cam", size="160x120")

    async def watched():
        subscriber = await control.call("load.join")
        await asyncio.sleep(1)
        result = await control.call("load.leave", **subscriber)
        return result["frames"] > 5 and result

    result = await until(watched)
    assert result["failure"] is None and result["loss"] == 0 and result["delay"] > 0
    with pytest.raises(ControlError, match="no subscriber 1"):
        await control.call("load.leave", subscriber=1)
    control.writer.close()
    await until(lambda: "cam" in [each["name"] for each in witness.notified("participantLeft")])


@pytest.mark.parametrize(("verify", "stage"), [("100%", "verify"), ("0", "media")])
async def test_sound_that_stops_fails_the_run(processes, host, media, verify, stage):
    # Beside less video, the missing sound would look like congestion, and the server would stop the video too.
    grainy = media("grainy.mp4", "-vf", "noise=alls=60:allf=t", "-preset", "ultrafast", size="256x192")
    server = await processes.peerd("serve", "--listen", f"{host.gateway}:8443")
    await until(lambda: server.out)
    options = "--subscribers", 1, "--verify", verify, "--duration", 6.5, "--json"
    run = await host.peerd("load", grainy, "--video-bitrate=4M", "--to", f"ws://{host.gateway}:8443/room", *options)
    await until(lambda: "Holding" in run.err)
    await asyncio.sleep(1)
    # RTP with the payload type of Opus, or of its redundant form.
    host.rule("filter", "input", "meta l4proto udp @th,64,2 2 @th,73,7 { 111, 63 } drop")
    outcome = await run.finish()
    assert outcome.status == 1 and stages(outcome.json) == {stage: 1} and "sound" in outcome.err.splitlines()[-1]
