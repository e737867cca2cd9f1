"""Mends to aiortc's VP8 coders, which hold for the whole process once this is imported."""

from aiortc.codecs.vpx import Vp8Decoder, Vp8Encoder


def decode_and_flag_key_frames(decoder, encoded, decode=Vp8Decoder.decode):
    """libvpx's decoder leaves the flag unset."""
    frames = decode(decoder, encoded)
    for frame in frames:
        frame.key_frame = not encoded.data[0] & 1
    return frames


def codec_without_static_threshold(encoder):
    """With that beside the denoiser, libvpx may leave a changed block as it was, and spoil a frame's number."""
    if (codec := encoder.context) and not codec.is_open:
        codec.options["static-thresh"] = "0"
    return codec


Vp8Decoder.decode = decode_and_flag_key_frames
Vp8Encoder.codec = property(codec_without_static_threshold, lambda encoder, codec: setattr(encoder, "context", codec))
