"""Makes aiortc treat media as Kurento Media Server does. Each function changes aiortc for the whole process."""

import re
import struct
import time

from aiortc import RTCRtpReceiver, RTCRtpSender, codecs, rtcdtlstransport, rtcrtpreceiver
from aiortc.jitterbuffer import JitterBuffer, JitterFrame
from aiortc.rtp import RtcpPsfbPacket, RtcpSrPacket
from aiortc.utils import uint16_gt

faults = []
# When a publisher or a viewer last came.
arrivals = []


def negotiate_only(video_codec):
    codecs.CODECS["video"] = [codec for codec in codecs.CODECS["video"] if codec.name == video_codec]
    for kind, extensions in codecs.HEADER_EXTENSIONS.items():
        codecs.HEADER_EXTENSIONS[kind] = [extension for extension in extensions if "abs-send-time" in extension.uri]
    rtcdtlstransport.SRTP_PROFILES[:] = [rtcdtlstransport.SRTP_AES128_CM_SHA1_80]


def sps_of(picture):
    return next((unit for unit in re.split(b"\0{2,3}\1", picture)[1:4] if unit and unit[0] & 0x1F == 7), None)


class VideoBuffer(JitterBuffer):
    """Passes video on only from a key frame, at the start and after each loss. aiortc alone would decode garbage."""

    is_h264 = False
    frames_dropped_at_start = 0

    def __init__(self, capacity):
        super().__init__(capacity, is_video=True)
        self.awaits_key_frame = True
        self.has_dropped = False
        self.to_drop = self.frames_dropped_at_start
        self.sps = None
        self.asked = 0

    def add(self, packet, retransmitted=False):
        _, frames = super().add(packet, retransmitted)
        is_stuck = self.awaits_key_frame and self.has_dropped and not self.to_drop
        if asks := is_stuck and time.monotonic() - self.asked > 0.5:
            self.asked = time.monotonic()
        return asks, frames

    def smart_remove(self, count):
        self.awaits_key_frame = self.has_dropped = True
        return super().smart_remove(count)

    def _remove_frames(self, keep):
        # Without RTX, senders pad on the media SSRC. aiortc would decode that as an empty frame, and stop for good.
        return [frame for frame in super()._remove_frames(keep) if frame.data and self.passes(frame.data)]

    def passes(self, data):
        if sps := self.is_h264 and sps_of(data):
            if sps != (self.sps or sps):
                faults.append("the SPS changed, which breaks Kurento's viewers and stops its recorder")
            self.sps = sps
        is_key_frame = bool(sps) if self.is_h264 else not data[0] & 1 and data[3:6] == b"\x9d\x01\x2a"
        if is_key_frame and not self.to_drop:
            self.awaits_key_frame = False
        self.to_drop = max(0, self.to_drop - 1)
        self.has_dropped |= self.awaits_key_frame
        return not self.awaits_key_frame


class AudioBuffer:
    """Passes each packet on as it comes. aiortc learns that a frame is whole only from the next packet, and so loses
    the one before each gap too."""

    newest = None

    def add(self, packet, retransmitted=False):
        if not packet._data or self.newest is not None and not uint16_gt(packet.sequence_number, self.newest):
            return False, []
        self.newest = packet.sequence_number
        return False, [JitterFrame(packet._data, packet.timestamp)]


def buffer_as_kurento(video_codec):
    VideoBuffer.is_h264 = video_codec == "H264"
    rtcrtpreceiver.JitterBuffer = lambda capacity, prefetch=0, is_video=False: (
        VideoBuffer(capacity) if is_video else AudioBuffer()
    )


def repeat_nacks():
    """aiortc asks for a packet again only when it misses another, so one lost request costs a key frame."""
    add = rtcrtpreceiver.NackGenerator.add

    def add_and_repeat(generator, packet):
        is_due = time.monotonic() - getattr(generator, "asked", 0) > 0.05
        if asks := add(generator, packet) or (is_due and bool(generator.missing)):
            generator.asked = time.monotonic()
        return asks

    rtcrtpreceiver.NackGenerator.add = add_and_repeat


def drop_the_start(frames):
    """Drops that many frames of each publisher, sends a FIR, and drops more until a key frame answers it."""
    VideoBuffer.frames_dropped_at_start = frames

    async def send_fir(receiver, media_ssrc):
        receiver.fir_serial = (getattr(receiver, "fir_serial", 0) + 1) % 256
        entry = struct.pack("!IB3x", media_ssrc, receiver.fir_serial)
        sender = receiver._RTCRtpReceiver__rtcp_ssrc
        await receiver._send_rtcp([RtcpPsfbPacket(fmt=4, ssrc=sender, media_ssrc=0, fci=entry)])

    RTCRtpReceiver._send_rtcp_pli = send_fir


def cap_remb(cap, dip_seconds):
    """REMB is the cap, except that it dips to 300 kbit/s whenever a publisher or a viewer comes."""
    pack = rtcrtpreceiver.pack_remb_fci

    def pack_by_policy(_, sources):
        return pack(300_000 if time.monotonic() - arrivals[-1] < dip_seconds else cap, sources)

    rtcrtpreceiver.pack_remb_fci = pack_by_policy


def falsify_sender_reports(how):
    """On GStreamer 1.22 their RTP time runs `ahead` by the pipeline's age. On 1.24 it is `hours` off, and steady."""
    started, send = time.monotonic(), RTCRtpSender._send_rtcp

    async def send_falsified(sender, packets):
        is_audio = sender.kind == "audio"
        error = 2 + time.monotonic() - started if how == "ahead" else (3 if is_audio else 5) * 3600
        for packet in packets:
            if isinstance(packet, RtcpSrPacket):
                ticks = round(error * (48_000 if is_audio else 90_000))
                packet.sender_info.rtp_timestamp = (packet.sender_info.rtp_timestamp + ticks) % 2**32
        await send(sender, packets)

    RTCRtpSender._send_rtcp = send_falsified
