"""Tracks that come and go on a live connection, against Chromium and aiortc."""

import asyncio
import base64
import re

import numpy as np
import pytest

from support.marks import number_in
from support.processes import descriptors, thread_names, until
from support.track_peers import AiortcTracks, BrowserTracks

# Each video counts from a number of its own, so a frame on the wrong track shows.
FIRST_NUMBER = {"front": 2000, "rear": 4000, "side": 6000}


class Call:
    """peerd and a far end, each of which sends the same named tracks."""

    def __init__(self, driver, far, role):
        self.driver, self.far, self.role = driver, far, role
        self.ours, self.theirs = {}, {}

    async def peerd(self, action, **arguments):
        return await self.driver("peer." + action, connection="a", **arguments)

    async def start(self, *names):
        await self.peerd("open")
        for name in names:
            await self.add(name)
        theirs = await self.negotiate()
        await self.peerd("addCandidate", candidate=re.search(r"a=(candidate:.*)\r", theirs)[1])
        await until(lambda: self.driver.seen("gathered"))
        for event in self.driver.seen("candidate"):
            await self.far.add_candidate(event["ice"])
        await self.until_decoded(*names)

    async def add_ours(self, name):
        kind = "audio" if name == "voice" else "video"
        self.ours[name] = await self.peerd("track.add", kind=kind, stream=name, first=FIRST_NUMBER.get(name))

    async def add_theirs(self, name):
        self.theirs[name] = await self.far.add("audio" if name == "voice" else "video", FIRST_NUMBER.get(name))

    async def add(self, name):
        await self.add_ours(name)
        await self.add_theirs(name)

    async def remove(self, name, ends_section=False):
        await self.peerd("track.remove", track=self.ours.pop(name))
        await self.far.remove(self.theirs.pop(name), ends_section)

    async def negotiate(self, role=None):
        if (role or self.role) == "offerer":
            theirs = await self.far.answer(await self.peerd("makeOffer"))
            await self.peerd("processAnswer", sdp=theirs)
        else:
            theirs = await self.far.offer()
            await self.far.accept(await self.peerd("processOffer", sdp=theirs))
        return theirs

    def numbers(self, track):
        """Of the frames that peerd decoded."""
        frames = [base64.b64decode(each["data"]) for each in self.driver.seen("picture", track=track)]
        return [number_in(np.frombuffer(each, np.uint8).reshape(3, 40, 56)[0][[2, 6], 2::4]) for each in frames]

    def is_loud(self, track):
        sounds = self.driver.seen("sound", track=track)[-3:]
        return any(np.frombuffer(base64.b64decode(each["data"]), np.int16).max() > 8000 for each in sounds)

    async def sent_by_peerd(self):
        return {each["track"]: each for each in await self.peerd("track.statistics") if each["framesSent"] is not None}

    async def until_decoded(self, *names, theirs=True):
        async def far_end_decodes(name):
            mid = (await self.sent_by_peerd()).get(self.ours[name], {}).get("mid")
            if not (got := (await self.far.report())[1].get(mid)) or name == "voice":
                return got and got.is_loud
            return got.frames >= 5 and 0 <= (got.number or 0) - FIRST_NUMBER[name] < 2000

        def peerd_decodes(name):
            return self.is_loud(self.theirs[name]) if name == "voice" else len(self.numbers(self.theirs[name])) >= 5

        for name in names:
            await until(lambda name=name: far_end_decodes(name))
            await until(lambda name=name: not theirs or peerd_decodes(name))
            if theirs and name != "voice":
                assert all(0 <= number - FIRST_NUMBER[name] < 2000 for number in self.numbers(self.theirs[name]))

    async def frames_missing(self, name):
        """Sent and not decoded, each way. The video stops meanwhile, so that none is on its way."""

        async def counts():
            (sent, received), ours = await self.far.report(), (await self.sent_by_peerd())[self.ours[name]]
            decoded = len(self.driver.seen("picture", track=self.theirs[name]))
            return ours["framesSent"], received[ours["mid"]].frames, sent[self.theirs[name]], decoded

        await self.pause(True)
        earlier = None
        while (latest := await counts()) != earlier:
            earlier = latest
            await asyncio.sleep(0.4)
        await self.pause(False)
        times = [each["time"] for each in self.driver.seen("picture", track=self.theirs[name])]
        assert len(set(times)) == len(times), "peerd decoded a frame twice"
        # Now and then Chromium has sent one frame more than it counts.
        return latest[0] - latest[1], max(0, latest[2] - latest[3])

    async def pause(self, paused):
        await self.peerd("track.pause", paused=paused)
        await self.far.pause(paused)


@pytest.fixture(params=["chromium", "aiortc"])
async def far(request):
    if request.param == "chromium":
        yield BrowserTracks(request.getfixturevalue("browser"))
    else:
        yield (peer := AiortcTracks())
        await peer.close()


@pytest.mark.real_time
@pytest.mark.parametrize("role", ["offerer", "answerer"])
async def test_tracks_come_and_go_while_the_others_lose_no_frame(driver, far, role):
    call = Call(driver, far, role)
    await call.start("voice", "front", "rear")
    missing = await call.frames_missing("front")

    rear = call.theirs["rear"]
    await call.add("side")
    await call.remove("rear")
    await call.negotiate()
    await call.until_decoded("side", "voice")
    await until(lambda: driver.seen("trackEnded", track=rear))

    async def churn(renegotiations):
        for _ in range(renegotiations // 2):
            await call.remove("side", ends_section=role == "answerer")
            await call.negotiate()
            await call.add("side")
            await call.negotiate()
            await until(lambda: driver.seen("picture", track=call.theirs["side"]))
        await call.until_decoded("side")
        assert not await call.peerd("track.needsOffer") and len(await call.peerd("track.statistics")) == 6
        return descriptors(driver.pid), thread_names(driver.pid), await smallest_heap()

    async def smallest_heap():
        return min([await asyncio.sleep(0.03, await driver("heap")) for _ in range(5)])

    # An encoder that shrinks its picture for a while needs less, so the larger of two early figures counts.
    early, before, after = await churn(2), await churn(2), await churn(20)
    assert after[:2] == before[:2] and after[2] - max(early[2], before[2]) < 400_000
    assert await call.frames_missing("front") == missing
    assert {each["packetsLost"] for each in await call.peerd("track.statistics")} == {None, 0}
    assert not driver.seen("trackEnded", track=call.theirs["front"])


@pytest.mark.parametrize("polite", ["peerd", "chromium"])
async def test_when_both_offer_at_once_the_polite_side_answers_and_offers_again(driver, browser, polite):
    call = Call(driver, BrowserTracks(browser), "offerer")
    await call.start("front")
    await call.add_ours("rear")
    await call.add_ours("side")
    await call.add_theirs("side")
    ours, theirs = await call.peerd("makeOffer"), await call.far.offer()
    if polite == "peerd":
        await call.far.accept(await call.peerd("processOffer", sdp=theirs))
        assert await call.peerd("track.needsOffer")
        await call.negotiate("offerer")
    else:
        await call.peerd("processAnswer", sdp=await call.far.answer(ours))
        await call.negotiate("answerer")
    await call.until_decoded("rear", theirs=False)
    await call.until_decoded("side")


async def test_the_layers_of_a_simulcast_are_told_apart_by_rid(driver, browser):
    call = Call(driver, BrowserTracks(browser), "answerer")
    await call.far.call("addSimulcast", 2000, ["low", "high"])
    await call.start()
    await until(lambda: all(len(call.numbers(rid)) >= 5 for rid in ("low", "high")), 20)
    sizes = [{each["size"] for each in driver.seen("picture", track=rid)} for rid in ("low", "high")]
    assert "336x240" in sizes[0] and "672x480" in sizes[1] and "672x480" not in sizes[0]
    assert all(number >= 2000 for rid in ("low", "high") for number in call.numbers(rid))
