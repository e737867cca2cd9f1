"""Hear, see, speak and show in WebRTC calls, through the peerd daemon.

async with peerd.join("ws://127.0.0.1:8443/room", room="lab", user="bot") as call:
    async for chunk in call.audio(rate=16_000):
        print(chunk.user, len(chunk.pcm))
"""

from peerd._call import AudioChunk, Call, Event, Participant, Picture
from peerd._daemon import Daemon, Notification, connect, join
from peerd._errors import CallEnded, DaemonUnavailable, Error, RequestError

__all__ = [
    "AudioChunk",
    "Call",
    "CallEnded",
    "Daemon",
    "DaemonUnavailable",
    "Error",
    "Event",
    "Notification",
    "Participant",
    "Picture",
    "RequestError",
    "connect",
    "join",
]
