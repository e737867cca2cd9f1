"""Watches by WHEP with webrtcbin, asking for codecs by name alone: webrtcbin_viewer.py URL VIDEO_CODEC.

It prints "audio" or "video" for each buffer that it decodes.
"""

import sys
import threading
import time
import urllib.request

from webrtcbin_calls import ANSWER, Gst, GstWebRTC, add_branch, describe, set_remote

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


def decode(_, pad):
    caps = pad.get_current_caps() or pad.query_caps()
    track = caps.get_structure(0)
    line, decoder = track.get_string("media") + "\n", DECODERS[track.get_string("encoding-name")]
    branch = Gst.parse_bin_from_description(f"{decoder} ! fakesink name=sink async=false signal-handoffs=true", True)
    branch.get_by_name("sink").connect("handoff", lambda *_: print(line, end="", flush=True))
    add_branch(pipeline, pad, branch)


Gst.init(None)
pipeline, peer = Gst.Pipeline(), Gst.ElementFactory.make("webrtcbin")
pipeline.add(peer)
peer.props.bundle_policy = GstWebRTC.WebRTCBundlePolicy.MAX_BUNDLE
peer.connect("pad-added", decode)
for wanted in TRACKS:
    caps = Gst.Caps.from_string(f"application/x-rtp,media={wanted}")
    peer.emit("add-transceiver", GstWebRTC.WebRTCRTPTransceiverDirection.RECVONLY, caps)
pipeline.set_state(Gst.State.PLAYING)

describe(peer, "offer")
while peer.props.ice_gathering_state != GstWebRTC.WebRTCICEGatheringState.COMPLETE:
    time.sleep(0.02)
offer = peer.props.local_description
request = urllib.request.Request(URL, offer.sdp.as_text().encode(), {"Content-Type": "application/sdp"})
with urllib.request.urlopen(request, timeout=10) as response:
    set_remote(peer, ANSWER, response.read().decode())
threading.Event().wait()
