"""Answers what it hears: whoever pauses gets their words back, and speaking again cuts the answer off.

python parrot.py ws://127.0.0.1:8443/room lab
"""

import array
import asyncio
import sys

import peerd

RATE = 16_000
LOUD = 1000
PAUSE_SECONDS = 0.6
MAX_BYTES = 2 * RATE * 30


async def main(url: str, room: str) -> None:
    async with peerd.join(url, room=room, user="parrot") as call:
        words, last_loud = bytearray(), 0.0
        async for chunk in call.audio(rate=RATE, mix=True):
            is_loud = max(array.array("h", chunk.pcm), default=0) > LOUD
            if is_loud:
                last_loud = chunk.time
                if not words:
                    await call.interrupt()
            if is_loud or words:
                words += chunk.pcm
            if words and (chunk.time - last_loud > PAUSE_SECONDS or len(words) > MAX_BYTES):
                print(f"Saying {len(words) / 2 / RATE:.1f} s back", flush=True)
                await call.queue(words, rate=RATE)
                words.clear()


asyncio.run(main(*sys.argv[1:3]))
