"""`peerd loopback` passes on a good path, and names the stage at which a bad one fails."""

from xml.etree import ElementTree

import pytest

from support.processes import ISOLATED, PEERD


async def loopback_dropping(processes, rule, *options):
    script = f"""nft 'add table inet t; add chain inet t c {{ type filter hook input priority 0; }}'
        nft 'add rule inet t c {rule} drop'
        exec "$@" """
    return await (
        await processes.start(ISOLATED, "sh", "-ec", script, "sh", PEERD, "loopback", "--json", *options)
    ).finish()


@pytest.mark.real_time
async def test_it_passes_with_only_a_loopback_interface(processes):
    bare = ["unshare", "--net", "sh", "-ec", 'ip link set lo up; exec "$@"', "sh"]
    report = (
        (await (await processes.start(*bare, PEERD, "loopback", "--duration", "3", "--json")).finish()).passed().json
    )
    video, audio = report["video"], report["audio"]
    assert report["passed"] and 0 < report["connectMs"] < report["firstFrameMs"]
    assert video["framesSent"] == video["framesDecoded"] == 90 - video["framesDropped"]
    assert (video["width"], video["height"]) == (640, 480) and 35 < video["psnrDb"]["mean"] < 100
    assert 0 < video["delayMs"]["p50"] <= video["delayMs"]["p95"] <= video["delayMs"]["max"]
    assert audio["continuity"] == 1 and audio["beepsHeard"] == 3 and abs(report["avOffsetMs"]) < 15


@pytest.mark.real_time
async def test_a_file_goes_through_another_server(processes, strict_room, small_clip):
    room = await strict_room()
    table = (
        (await processes.run_peerd("loopback", small_clip, "--via", room.url, "--room", "lab", "--duration", "3"))
        .passed()
        .out
    )
    assert [line.split("  ")[0] for line in table.splitlines()] == [
        *("Source", "Connect", "First frame", "Frames", "Delay", "Freezes", "Picture", "Audio", "A/V offset", "Result")
    ]
    assert "SRTP_AES128_CM_SHA1_80" in table and (await room.report())["faults"] == []


@pytest.mark.parametrize(
    ("rule", "stage"),
    [
        ("udp length > 1000", "video"),
        ("udp length > 300", "dtls"),
        ("meta l4proto udp", "ice"),
        ("@th,73,7 111", "audio"),
    ],
)
async def test_it_fails_at_the_stage_that_is_broken(processes, small_clip, rule, stage):
    rule = rule if "udp" in rule else f"meta l4proto udp @th,64,2 2 {rule}"  # RTP with Opus's payload type.
    outcome = await loopback_dropping(processes, rule, small_clip, "--duration", "2")
    assert (outcome.status, outcome.json["passed"], outcome.json["failedStage"]) == (1, False, stage)
    assert f"failed at the {stage} stage" in outcome.err


async def test_no_packet_is_too_large_for_a_vpn(processes, clip):
    (await loopback_dropping(processes, "udp length > 1240", clip, "--duration", "2")).passed()


@pytest.mark.real_time
async def test_it_blames_the_source_and_the_signaling(processes):
    assert (await processes.run_peerd("loopback", "absent.mp4", "--json")).json["failedStage"] == "source"
    assert (await processes.run_peerd("loopback", "--via", "ws://127.0.0.1:9/room", "--json")).json[
        "failedStage"
    ] == "signaling"


@pytest.mark.real_time
async def test_it_passes_over_a_round_trip_of_two_seconds(processes):
    options = "--size", "160x120", "--delay", "1s", "--duration", "3", "--json"
    report = (await processes.run_peerd("loopback", *options)).passed().json
    assert report["video"]["framesDecoded"] == report["video"]["framesSent"] and report["audio"]["beepsHeard"] == 3
    assert report["video"]["delayMs"]["p50"] > 2000 and abs(report["avOffsetMs"]) < 50


async def test_rules_decide_the_verdict_and_go_into_junit(processes, tmp_path):
    rules = ["--assert", "psnr.mean>25", "--assert", "delay.p95<0.001ms", "--assert", "fps>5"]
    options = ["--size", "320x240", "--duration", "2", "--json", "--junit", tmp_path / "a.xml"]
    outcome = await processes.run_peerd("loopback", *rules, *options)
    assert (outcome.status, outcome.json["failedStage"]) == (1, "assert") and "delay.p95<0.001ms: it was" in outcome.err
    assert [each["passed"] for each in outcome.json["assertions"]] == [True, False, True]
    cases = list(ElementTree.parse(tmp_path / "a.xml").iter("testcase"))
    assert [case.find("failure") is None for case in cases] == [True, True, False, True]
    refused = await processes.run_peerd("loopback", "--assert", "join<1s")
    assert refused.status == 2 and "connect, firstFrame" in refused.err
