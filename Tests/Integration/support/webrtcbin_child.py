"""Sends a clip through webrtcbin, and prints what it decodes. Commands and reports are JSON arrays, one on a line."""

import base64
import json
import sys
import threading
import time

import gi

gi.require_versions({"Gst": "1.0", "GstSdp": "1.0", "GstWebRTC": "1.0"})
from gi.repository import Gst, GstSdp, GstWebRTC  # noqa: E402

CLIP, BITS = sys.argv[1], int(sys.argv[2])
# webrtcbin sends sound only if its payloader's `sprop-stereo` is that of the offer, so this is stereo.
SENDER = """webrtcbin name=peer bundle-policy=max-bundle  filesrc name=file ! decodebin name=clip
    clip. ! audio/x-raw ! queue ! audioconvert ! audioresample ! audio/x-raw,channels=2 ! clocksync ! opusenc
        ! rtpopuspay pt=111
        ! application/x-rtp,media=audio,encoding-name=OPUS,clock-rate=48000,payload=111 ! peer.sink_0
    clip. ! video/x-raw ! queue ! clocksync ! vp8enc deadline=1 cpu-used=8 target-bitrate=400000 ! rtpvp8pay pt=96
        ! application/x-rtp,media=video,encoding-name=VP8,clock-rate=90000,payload=96 ! peer.sink_1"""
DECODERS = {
    "audio": "rtpopusdepay ! opusdec ! audioconvert ! audioresample ! audio/x-raw,format=S16LE,channels=1,rate=8000",
    "video": "rtpvp8depay request-keyframe=true ! vp8dec name=decoder ! videoconvert ! videoscale method=0"
    f" add-borders=false ! video/x-raw,format=GRAY8,width={BITS * 2},height=20",
}
OFFER, ANSWER = GstWebRTC.WebRTCSDPType.OFFER, GstWebRTC.WebRTCSDPType.ANSWER
output = threading.Lock()


def say(*report):
    with output:
        print(json.dumps(report), flush=True)


def report_sample(sink, decoder):
    buffer = sink.emit("pull-sample").get_buffer()
    data = buffer.extract_dup(0, buffer.get_size())
    if decoder:
        caps, row = decoder.get_static_pad("src").get_current_caps(), BITS * 2
        size = "x".join(str(caps.get_structure(0).get_value(side)) for side in ("width", "height"))
        data = data[row : 2 * row] + data[3 * row : 4 * row]
        say("picture", time.monotonic(), size, base64.b64encode(data).decode())
    else:
        say("sound", time.monotonic(), base64.b64encode(data).decode())
    return Gst.FlowReturn.OK


def decode(_, pad):
    if pad.direction != Gst.PadDirection.SRC:
        return
    caps = pad.get_current_caps() or pad.query_caps()
    kind = "video" if "VP8" in caps.to_string() else "audio"
    branch = Gst.parse_bin_from_description(
        f"queue ! {DECODERS[kind]} ! appsink name=sink emit-signals=true sync=false async=false", True
    )
    branch.get_by_name("sink").connect("new-sample", report_sample, branch.get_by_name("decoder"))
    pipeline.add(branch)
    branch.sync_state_with_parent()
    pad.link(branch.get_static_pad("sink"))


def drop_until_connected(*_):
    """webrtcbin would hold the first packets, and then send all that is overdue in one burst."""
    is_up = peer.get_property("connection-state") == GstWebRTC.WebRTCPeerConnectionState.CONNECTED
    return Gst.PadProbeReturn.REMOVE if is_up else Gst.PadProbeReturn.DROP


def ask(signal, argument):
    peer.emit(signal, argument, promise := Gst.Promise.new())
    promise.wait()
    if (reply := promise.get_reply()) and reply.has_field("error"):
        sys.exit(f"{signal}: {reply.get_value('error')}")
    return promise


def set_remote(kind, sdp):
    ask("set-remote-description", GstWebRTC.WebRTCSessionDescription.new(kind, GstSdp.SDPMessage.new_from_text(sdp)[1]))


def describe(kind):
    # The description lives only as long as its promise and its reply.
    promise = ask(f"create-{kind}", None)
    reply = promise.get_reply()
    description = reply.get_value(kind)
    say("description", description.sdp.as_text())
    ask("set-local-description", description)


Gst.init(None)
pipeline = Gst.parse_launch(SENDER)
pipeline.get_by_name("file").set_property("location", CLIP)
peer = pipeline.get_by_name("peer")
for pad in peer.sinkpads:
    pad.get_peer().add_probe(Gst.PadProbeType.BUFFER | Gst.PadProbeType.BUFFER_LIST, drop_until_connected)
peer.connect("pad-added", decode)
peer.connect("on-ice-candidate", lambda _, index, text: " UDP " in text and say("candidate", text))
peer.connect("on-negotiation-needed", lambda _: say("ready"))
pipeline.set_state(Gst.State.PLAYING)

for line in sys.stdin:
    match json.loads(line):
        case ["offer"]:
            describe("offer")
        case ["answer", sdp]:
            set_remote(OFFER, sdp)
            describe("answer")
        case ["accept", sdp]:
            set_remote(ANSWER, sdp)
        case ["candidate", index, text]:
            peer.emit("add-ice-candidate", index, text)
