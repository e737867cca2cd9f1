"""An aiortc sender whose sound and picture are in step however busy the machine is.

By itself aiortc paces each track from its own first frame, and its sender reports state when the encoder happened to
finish the last one. Either can put the tracks 100 ms apart.
"""

import math

from aiortc.contrib.media import MediaPlayer


def looped_tracks(path):
    """The clip's audio and video, paced from one moment."""
    player = MediaPlayer(str(path), loop=True)
    tracks = [track for track in (player.audio, player.video) if track]
    for track in tracks:

        async def recv(own=track.recv, track=track):
            frame = await own()
            for other in tracks:
                other._start = other._start or track._start
            return frame

        track.recv = recv
    return tracks


def report_by_the_promptest_frame(sender):
    next_frame, first, start = sender._next_encoded_frame, None, math.inf

    async def correct_and_continue(codec, track):
        nonlocal first, start
        if sent := sender._RTCRtpSender__rtp_time:
            timestamp = sender._RTCRtpSender__rtp_timestamp
            first = timestamp if first is None else first
            position = (timestamp - first) % 2**32 / codec.clockRate
            start = min(start, sent - position)
            sender._RTCRtpSender__rtp_time = start + position
        return await next_frame(codec, track)

    sender._next_encoded_frame = correct_and_continue
