"""encode|copy|H.264|H.265 FILE WHIP-URL..."""

import sys
import threading
import urllib.request

import gi

gi.require_versions({"Gst": "1.0", "GstSdp": "1.0", "GstWebRTC": "1.0"})
from gi.repository import Gst, GstSdp, GstWebRTC  # noqa: E402

MODE, PATH, *URLS = sys.argv[1:]
# For 1080p with no sound, at the bitrate that peerd is given.
LARGE = """qtdemux ! queue ! DECODER ! queue ! vp8enc deadline=1 cpu-used=8 end-usage=cbr target-bitrate=4000000
    keyframe-max-dist=3000 threads=2 ! {video}"""
SOURCES = {
    "H.264": LARGE.replace("DECODER", "avdec_h264"),
    "H.265": LARGE.replace("DECODER", "avdec_h265"),
    "encode": """qtdemux name=file
        file.audio_0 ! queue ! avdec_aac ! audioconvert ! audioresample ! audio/x-raw,channels=2 ! opusenc ! {audio}
        file.video_0 ! queue ! avdec_h264 max-threads=1
            ! vp8enc deadline=1 cpu-used=8 end-usage=cbr target-bitrate=1000000 keyframe-max-dist=3000 ! {video}""",
    "copy": "matroskademux name=file  file.audio_0 ! queue ! {audio}  file.video_0 ! queue ! {video}",
}
TRACKS = {
    "audio": "rtpopuspay pt=111 ! application/x-rtp,media=audio,encoding-name=OPUS,clock-rate=48000,payload=111",
    "video": "rtpvp8pay pt=96 mtu=1200 picture-id-mode=15-bit"
    " ! application/x-rtp,media=video,encoding-name=VP8,clock-rate=90000,payload=96",
}


def connect(peer, url, is_ready):
    is_ready.wait()
    peer.emit("create-offer", None, promise := Gst.Promise.new())
    promise.wait()
    reply = promise.get_reply()
    offer = reply.get_value("offer")
    peer.emit("set-local-description", offer, None)
    # The other side learns this side's address from its checks.
    with urllib.request.urlopen(url, offer.sdp.as_text().encode()) as response:
        answer = GstSdp.SDPMessage.new_from_text(response.read().decode())[1]
    peer.emit(
        "set-remote-description", GstWebRTC.WebRTCSessionDescription.new(GstWebRTC.WebRTCSDPType.ANSWER, answer), None
    )


Gst.init(None)
tees = {kind: f"{track} ! tee name={kind}" for kind, track in TRACKS.items()}
kinds = [kind for kind in TRACKS if f"{{{kind}}}" in SOURCES[MODE]]
branches = [
    f"webrtcbin name=peer{index} bundle-policy=max-bundle "
    + " ".join(f"{kind}. ! queue ! peer{index}.sink_{number}" for number, kind in enumerate(kinds))
    for index in range(len(URLS))
]
pipeline = Gst.parse_launch(" ".join(["filesrc name=source !", SOURCES[MODE].format(**tees), *branches]))
pipeline.get_by_name("source").set_property("location", PATH)
peers = [(pipeline.get_by_name(f"peer{index}"), url, threading.Event()) for index, url in enumerate(URLS)]
for peer, _, is_ready in peers:
    peer.connect("on-negotiation-needed", lambda _, is_ready=is_ready: is_ready.set())
    peer.emit("get-transceiver", kinds.index("video")).set_property("do-nack", True)
pipeline.set_state(Gst.State.PLAYING)
for each in peers:
    connect(*each)
sys.exit(str(pipeline.get_bus().timed_pop_filtered(Gst.CLOCK_TIME_NONE, Gst.MessageType.ERROR).parse_error()))
