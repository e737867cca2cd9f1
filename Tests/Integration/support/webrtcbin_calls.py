"""What both webrtcbin scripts ask of their peer. They run on the system's Python, which has GStreamer's bindings."""

import sys

import gi

gi.require_versions({"Gst": "1.0", "GstSdp": "1.0", "GstWebRTC": "1.0"})
from gi.repository import Gst, GstSdp, GstWebRTC  # noqa: E402

OFFER, ANSWER = GstWebRTC.WebRTCSDPType.OFFER, GstWebRTC.WebRTCSDPType.ANSWER


def ask(peer, signal, argument):
    peer.emit(signal, argument, promise := Gst.Promise.new())
    promise.wait()
    if (reply := promise.get_reply()) and reply.has_field("error"):
        sys.exit(f"{signal}: {reply.get_value('error')}")
    return promise


def set_remote(peer, kind, sdp):
    message = GstSdp.SDPMessage.new_from_text(sdp)[1]
    ask(peer, "set-remote-description", GstWebRTC.WebRTCSessionDescription.new(kind, message))


def describe(peer, kind, announce=lambda sdp: None):
    """Makes an offer or an answer. `announce` gets its text before any candidate is gathered."""
    # The description lives only as long as its promise and its reply.
    promise = ask(peer, f"create-{kind}", None)
    reply = promise.get_reply()
    description = reply.get_value(kind)
    announce(description.sdp.as_text())
    ask(peer, "set-local-description", description)


def add_branch(pipeline, pad, branch):
    pipeline.add(branch)
    branch.sync_state_with_parent()
    pad.link(branch.get_static_pad("sink"))
