"""Watches by WHEP with webrtcbin, asking for codecs by name alone: webrtcbin_viewer.py URL VIDEO_CODEC.

It prints "audio" or "video" for each buffer that it decodes.
"""

import sys
import threading
import time
import urllib.request

import gi

gi.require_versions({"Gst": "1.0", "GstSdp": "1.0", "GstWebRTC": "1.0"})
from gi.repository import Gst, GstSdp, GstWebRTC  # noqa: E402

URL, CODEC = sys.argv[1:]
DECODERS = {
    "OPUS": "rtpopusdepay ! opusdec",
    "VP8": "rtpvp8depay ! vp8dec",
    "H264": "rtph264depay ! h264parse ! openh264dec",
}
TRACKS = [
    "audio,encoding-name=OPUS,payload=111,clock-rate=48000,encoding-params=(string)2",
    f"video,encoding-name={CODEC},payload=127,clock-rate=90000",
]


def ask(signal, argument):
    peer.emit(signal, argument, promise := Gst.Promise.new())
    promise.wait()
    if (reply := promise.get_reply()) and reply.has_field("error"):
        sys.exit(f"{signal}: {reply.get_value('error')}")
    return promise


def decode(_, pad):
    caps = pad.get_current_caps() or pad.query_caps()
    track = caps.get_structure(0)
    line, decoder = track.get_string("media") + "\n", DECODERS[track.get_string("encoding-name")]
    branch = Gst.parse_bin_from_description(f"{decoder} ! fakesink name=sink async=false signal-handoffs=true", True)
    branch.get_by_name("sink").connect("handoff", lambda *_: print(line, end="", flush=True))
    pipeline.add(branch)
    branch.sync_state_with_parent()
    pad.link(branch.get_static_pad("sink"))


Gst.init(None)
pipeline, peer = Gst.Pipeline(), Gst.ElementFactory.make("webrtcbin")
pipeline.add(peer)
peer.props.bundle_policy = GstWebRTC.WebRTCBundlePolicy.MAX_BUNDLE
peer.connect("pad-added", decode)
for wanted in TRACKS:
    caps = Gst.Caps.from_string(f"application/x-rtp,media={wanted}")
    peer.emit("add-transceiver", GstWebRTC.WebRTCRTPTransceiverDirection.RECVONLY, caps)
pipeline.set_state(Gst.State.PLAYING)

# The description lives only as long as its promise and its reply.
promise = ask("create-offer", None)
reply = promise.get_reply()
ask("set-local-description", reply.get_value("offer"))
while peer.props.ice_gathering_state != GstWebRTC.WebRTCICEGatheringState.COMPLETE:
    time.sleep(0.02)
offer = peer.props.local_description
request = urllib.request.Request(URL, offer.sdp.as_text().encode(), {"Content-Type": "application/sdp"})
with urllib.request.urlopen(request, timeout=10) as response:
    answer = GstSdp.SDPMessage.new_from_text(response.read().decode())[1]
ask("set-remote-description", GstWebRTC.WebRTCSessionDescription.new(GstWebRTC.WebRTCSDPType.ANSWER, answer))
threading.Event().wait()
