"""The far end of a connection, in Chromium or Firefox. Its methods are those of `AiortcPeer`."""

import asyncio
import base64
from pathlib import Path

import numpy as np

from support.marks import BITS, Tally, number_in


class BrowserPeer:
    script = Path(__file__).with_suffix(".js")

    def __init__(self, browser):
        self.browser = browser
        browser.get("data:text/html,<body>")
        # Firefox would run it in a sandbox of its own, unless it is the page's script.
        browser.execute_script(
            "document.body.append(Object.assign(document.createElement('script'), { text: arguments[0] }))",
            f"const BITS = {BITS};" + self.script.read_text(),
        )

    async def call(self, name, *arguments):
        return await asyncio.to_thread(self.browser.execute_script, f"return peer.{name}(...arguments)", *arguments)

    async def offer(self):
        return await self.call("offer")

    async def answer(self, offer):
        return await self.call("answer", offer)

    async def accept(self, answer):
        await self.call("accept", answer)

    async def add_candidate(self, ice):
        await self.call("addCandidate", ice)

    async def received(self):
        tally, (pictures, sounds) = Tally(), await self.call("received")
        for time, size, rows in pictures:
            tally.add_picture(number_in(np.array(rows)), size, time)
        for time, duration, peak in sounds:
            tally.add_sound(np.array([peak]), duration, time)
        return tally

    async def open_channel(self, label, **options):
        await self.call("openChannel", label, options)

    async def describe_channel(self, label):
        return await self.call("describeChannel", label)

    async def send(self, label, message):
        if isinstance(message, str):
            await self.call("sendText", label, message)
        else:
            await self.call("sendBytes", label, base64.b64encode(message).decode())

    async def messages(self, label):
        found = await self.call("messages", label)
        return [each if isinstance(each, str) else base64.b64decode(each[0]) for each in found]

    async def close_channel(self, label):
        await self.call("closeChannel", label)
