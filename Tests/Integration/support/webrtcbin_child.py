"""Sends a clip through webrtcbin, and prints what it decodes. Commands and reports are JSON arrays, one on a line."""

import base64
import json
import sys
import threading
import time

from webrtcbin_calls import ANSWER, OFFER, Gst, GstWebRTC, add_branch, describe, set_remote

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
    add_branch(pipeline, pad, branch)


def drop_until_connected(*_):
    """webrtcbin would hold the first packets, and then send all that is overdue in one burst."""
    is_up = peer.get_property("connection-state") == GstWebRTC.WebRTCPeerConnectionState.CONNECTED
    return Gst.PadProbeReturn.REMOVE if is_up else Gst.PadProbeReturn.DROP


def announce(sdp):
    say("description", sdp)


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
            describe(peer, "offer", announce)
        case ["answer", sdp]:
            set_remote(peer, OFFER, sdp)
            describe(peer, "answer", announce)
        case ["accept", sdp]:
            set_remote(peer, ANSWER, sdp)
        case ["candidate", index, text]:
            peer.emit("add-ice-candidate", index, text)
