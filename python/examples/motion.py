"""Reads everyone's pictures twice a second, and says who has moved.

python motion.py ws://127.0.0.1:8443/room lab
"""

import asyncio
import sys

import peerd

CHANGED = 32
MIN_SHARE = 0.01


async def main(url: str, room: str) -> None:
    async with peerd.join(url, room=room, user="watcher", speaks=False) as call:
        last: dict[str, bytes] = {}
        async for picture in call.video(fps=2, width=160, height=120):
            before = last.get(picture.user, picture.rgb)
            last[picture.user] = picture.rgb
            share = sum(abs(old - new) > CHANGED for old, new in zip(before, picture.rgb, strict=True)) / len(before)
            if share > MIN_SHARE:
                print(f"{picture.user!r} has moved: {share:.0%} of the picture changed", flush=True)


asyncio.run(main(*sys.argv[1:3]))
