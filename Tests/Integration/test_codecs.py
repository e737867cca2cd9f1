"""VP9, AV1, H.265 and G.711, against Chromium, MediaMTX and FFmpeg."""

import json
import math

import pytest
from selenium.webdriver.common.by import By

from support import marks, whip
from support.files import ffprobe
from support.page import all_statistics, open_page, share_marked_camera, shown, statistics
from support.processes import free_port, until

SENDS_ONLY = """
const [mimeType, describe] = [arguments[0], RTCPeerConnection.prototype.setLocalDescription];
RTCPeerConnection.prototype.setLocalDescription = function () {
  const codecs = RTCRtpSender.getCapabilities("video").codecs.filter((codec) => codec.mimeType === mimeType);
  for (const each of this.getTransceivers()) if (each.sender.track?.kind === "video") each.setCodecPreferences(codecs);
  return describe.call(this);
};"""


def codec_names(path):
    return {each["codec_name"] for each in ffprobe(path, "-show_streams")["streams"]}


def assert_readable(summary):
    assert (summary["unreadable"], summary["repeated"], summary["wentBack"]) == (0, 0, 0), summary


def assert_readable_from_chromium(summary, codec):
    """Now and then Chromium's AV1 encoder leaves one block as it was, which spoils the mark in up to 2 frames of 7.

    The stream is valid: dav1d and libaom decode it alike. Damage on the way would spoil every frame up to a key frame.
    """
    spoilt = 2 * math.ceil(summary["frames"] / 7) if codec == "av1" else 0
    assert summary["unreadable"] <= spoilt and (summary["repeated"], summary["wentBack"]) == (0, 0), summary


def received_codecs(browser):
    report = {each["id"]: each for each in all_statistics(browser)}
    return {report[each["codecId"]]["mimeType"] for each in report.values() if each["type"] == "inbound-rtp"}


@pytest.fixture
def h265_clip(media):
    video = "-c:v libx265 -preset ultrafast -x265-params log-level=none:bframes=0:keyint=10"
    return media("h265.mkv", *video.split(), "-c:a", "pcm_alaw", "-ar", "8000", seconds=12, fps=10)


@pytest.mark.real_time
@pytest.mark.parametrize(("video", "audio"), [("vp9", "pcmu"), ("av1", "pcma")])
async def test_chromium_decodes_what_peerd_encodes(processes, browser, media, video, audio):
    host = await processes.host("publish", whip.light_clip(media), "--video-codec", video, "--audio-codec", audio)
    open_page(browser, host.page)
    await until(lambda: len(shown(browser).frames) >= 15)
    summary = shown(browser).summary()
    assert (summary["unreadable"], summary["wentBack"], summary["sizes"]) == (0, 0, ["320x240"]), summary
    assert received_codecs(browser) == {f"video/{video.upper()}", f"audio/{audio.upper()}"}
    assert statistics(browser, "video")["keyFramesDecoded"] < 4
    browser.find_element(By.TAG_NAME, "video").click()
    await until(lambda: statistics(browser, "audio").get("totalAudioEnergy", 0) > 0.005)


@pytest.mark.real_time
@pytest.mark.parametrize("codec", ["vp9", "av1"])
async def test_peerd_records_and_relays_what_chromium_encodes(processes, server, browser, far_end, tmp_path, codec):
    recorder = await processes.peerd("record", "--from", server.url, "--room", "lab", "--out", tmp_path)
    open_page(browser, server.page + "?room=lab&user=web")
    browser.execute_script(SENDS_ONLY, f"video/{codec.upper()}")
    await share_marked_camera(browser)
    await until(lambda: "Writing" in recorder.out)
    viewer = await far_end()
    await processes.peerd("publish", server.url, "--from-room=lab", "--from-user=web", "--to", viewer.url)
    # The relay starts by running through the server's cache, and its encoder skips some of that.
    await until(lambda: len(viewer.tally.frames) >= 25 and viewer.tally.beeps)
    assert_readable_from_chromium(viewer.tally.summary(), codec)

    (await recorder.stop()).passed()
    (path,) = tmp_path.glob("*.webm")
    assert_readable_from_chromium(recorded := marks.read(str(path)), codec)
    assert recorded["frames"] >= 25 and recorded["beeps"] and codec_names(path) == {codec, "opus"}
    # A busy Chromium leaves frames out. Any that peerd left out after the start would be counted here.
    dropped = json.loads(path.with_suffix(".json").read_text())["dropped"]
    assert {each["reason"] for each in dropped if each["kind"] == "video"} <= {"no-key-frame"}, dropped


@pytest.mark.real_time
async def test_h265_and_g711_go_through_mediamtx_both_ways(processes, h265_clip, tmp_path, monkeypatch):
    """FFmpeg is at the other end of each way, over RTSP, so MediaMTX takes every packet apart or makes it."""
    rtsp = f"rtsp://127.0.0.1:{(port := free_port())}"
    for name, value in {"RTSP": "yes", "RTSPADDRESS": f"127.0.0.1:{port}", "RTSPTRANSPORTS": "tcp"}.items():
        monkeypatch.setenv("MTX_" + name, value)
    server = await whip.start_mediamtx(processes, tmp_path)
    ffmpeg, tcp = ("ffmpeg", "-v", "error"), ("-rtsp_transport", "tcp")

    await processes.start(*ffmpeg, "-re", "-i", h265_clip, "-c", "copy", *tcp, "-f", "rtsp", rtsp + "/down")
    recorder = await processes.peerd("record", "--from", server.url + "/down/whep", "--out", tmp_path / "out", "--wait")
    codecs = "--video-codec", "h265", "--audio-codec", "pcma"
    publisher = await processes.peerd("publish", h265_clip, *codecs, "--to", server.url + "/up/whip")
    # The other law goes both ways meanwhile, with no video.
    mulaw = "-vn", "-c:a", "pcm_mulaw"
    await processes.start(*ffmpeg, "-re", "-i", h265_clip, *mulaw, *tcp, "-f", "rtsp", rtsp + "/mu-down")
    mu_recorder = await processes.peerd(
        "record", "--from", server.url + "/mu-down/whep", "--out", tmp_path / "mu", "--wait"
    )
    await processes.peerd("publish", h265_clip, "--no-video", "--audio-codec=pcmu", "--to", server.url + "/mu-up/whip")
    await until(lambda: all(f"is publishing to path '{path}'" in server.out for path in ("up", "mu-up")))
    await until(lambda: "Writing" in recorder.out and "Writing" in mu_recorder.out)
    mu_reader = await processes.start(*ffmpeg, *tcp, "-i", rtsp + "/mu-up", "-t", 3, "-c", "copy", tmp_path / "mu.mkv")
    reader = await processes.start(*ffmpeg, *tcp, "-i", rtsp + "/up", "-t", 3, "-c", "copy", tmp_path / "up.mkv")
    (await reader.finish()).passed()
    (await mu_reader.finish()).passed()
    (await mu_recorder.stop()).passed()

    assert (await publisher.stop()).passed().err.count("; copied") == 2
    sent = marks.read(str(tmp_path / "up.mkv"), fps=10)
    marks.assert_in_order(sent, at_least=18)
    assert sent["beeps"] >= 2 and codec_names(tmp_path / "up.mkv") == {"hevc", "pcm_alaw"}

    (await recorder.stop()).passed()
    path = whip.assert_recorded(tmp_path / "out", frames=18)
    manifest = json.loads(path.with_suffix(".json").read_text())
    assert (path.suffix, manifest["video"], manifest["audio"]) == (".mkv", "h265", "pcma")

    (mu_recorded,) = (tmp_path / "mu").glob("*.mkv")
    for path in tmp_path / "mu.mkv", mu_recorded:
        assert marks.read(str(path))["beeps"] >= 2 and codec_names(path) == {"pcm_mulaw"}


async def test_h265_is_only_ever_copied_and_only_when_asked(processes, receive, media, h265_clip):
    for source, *options in ([whip.light_clip(media)], [h265_clip, "--size", "160x120"]):
        refused = await processes.run_peerd(
            "publish", source, *options, "--video-codec", "h265", "--listen", "127.0.0.1:0"
        )
        assert refused.status != 0 and "no H265 encoder" in refused.err, refused.err
    viewer = await receive(h265_clip, "--duration", 2)
    marks.assert_in_order(viewer.tally.summary(), at_least=8)
