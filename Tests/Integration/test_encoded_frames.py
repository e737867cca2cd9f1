"""Frames that a library's user encodes, here with PyAV, as Chromium decodes them."""

import asyncio
import base64
import fractions

import av
import numpy as np
import pytest

from support.processes import until
from support.track_peers import BrowserTracks, MarkedVideo

FIRST_NUMBER = 3000
ENCODERS = {
    "vp8": ("libvpx", {"deadline": "realtime", "lag-in-frames": "0"}),
    "h264": ("libx264", {"tune": "zerolatency", "profile": "baseline", "forced-idr": "1"}),
}


async def send(driver, codec, packets, milliseconds):
    """Returns whether a key frame is wanted."""
    needs_key_frame = False
    for packet in packets:
        data = base64.b64encode(bytes(packet)).decode()
        needs_key_frame = await driver("peer.encoded.send", codec=codec, data=data, milliseconds=milliseconds)
    return needs_key_frame


async def send_video(driver, codec):
    """After the first, which comes before anyone is connected, it makes a key frame only when it is asked."""
    name, options = ENCODERS[codec]
    encoder = av.CodecContext.create(name, "w")
    encoder.options, encoder.gop_size, encoder.time_base = options, 10_000, fractions.Fraction(1, 15)
    playing = asyncio.Event()
    playing.set()
    source, needs_key_frame = MarkedVideo(FIRST_NUMBER, playing), False
    while frame := await source.recv():
        if not encoder.is_open:
            encoder.width, encoder.height, encoder.pix_fmt = frame.width, frame.height, "yuv420p"
        frame.pts, frame.time_base = source.count, encoder.time_base
        frame.pict_type = av.video.frame.PictureType.I if needs_key_frame else av.video.frame.PictureType.NONE
        needs_key_frame = await send(driver, codec, encoder.encode(frame), 66 * source.count)
        yield


async def send_tone(driver):
    encoder = av.CodecContext.create("libopus", "w")
    encoder.sample_rate, encoder.format, encoder.layout = 48_000, "s16", "mono"
    wave = (16000 * np.sin(2 * np.pi * np.arange(960) / 48)).astype(np.int16)
    for number in range(3000):
        frame = av.AudioFrame.from_ndarray(wave[None], format="s16", layout="mono")
        frame.sample_rate, frame.pts = 48_000, 960 * number
        await send(driver, "opus", encoder.encode(frame), 20 * number)
        await asyncio.sleep(0.018)


@pytest.mark.parametrize("codec", ENCODERS)
async def test_chromium_decodes_frames_that_the_user_encoded(driver, browser, codec):
    far = BrowserTracks(browser)
    offer = await driver("peer.encoded.offer", connection="a", codec=codec)
    video = send_video(driver, codec)
    await anext(video)
    await driver("peer.processAnswer", connection="a", sdp=await far.answer(offer))
    await until(lambda: driver.seen("gathered"))
    for event in driver.seen("candidate"):
        await far.add_candidate(event["ice"])

    async def decodes_both():
        for _ in range(3):
            await anext(video)
        received = (await far.report())[1].values()
        has_video = any(each.frames >= 10 and (each.number or 0) > FIRST_NUMBER + 5 for each in received)
        return has_video and any(each.is_loud for each in received)

    tone = asyncio.create_task(send_tone(driver))
    try:
        await until(decodes_both)
    finally:
        tone.cancel()
