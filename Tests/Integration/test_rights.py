"""Signed tokens. PyJWT makes them, as an application's back end would."""

import asyncio
import time

import aiohttp
import jwt
import pytest
from selenium.webdriver.common.by import By

from support import whip
from support.page import assert_tile_plays, open_page, texts
from support.processes import until

SECRET = "a secret that is at least thirty-two bytes long"


def token(can="watch,publish,chat", seconds=600, secret=SECRET, algorithm="HS256", **claims):
    claims = {"room": "lab", "can": can.split(","), "exp": time.time() + seconds} | claims
    return jwt.encode({name: value for name, value in claims.items() if value is not None}, secret, algorithm)


def holders():
    return {
        "all": token(),
        "watch": token("watch"),
        "publish": token("publish"),
        "chat": token("chat"),
        "other room": token(room="attic"),
        "other user": token(user="zoe"),
        "expired": token(seconds=-5),
        "forged": token(secret="another secret, just as long as the first"),
        "unsigned": token(secret=None, algorithm="none"),
        "none": "",
    }


# Who may do each thing in the room `lab`. Everyone else must be refused.
ALLOWED = {
    "list lab": {"all", "watch", "other user"},
    "snapshot": {"all", "watch", "other user"},
    "WHEP": {"all", "watch", "other user"},
    "WHIP": {"all", "publish"},
    "DELETE a WHIP session": {"all", "publish"},
    "joinRoom": {"all", "watch", "publish", "chat"},
    "receiveVideoFrom": {"all", "watch"},
    "publishVideo": {"all", "publish"},
    "sendMessage": {"all", "chat"},
    "hear the chat": {"all", "chat"},
    "createTree": {"all", "publish"},
    "addTreeSink": {"all", "watch", "other user"},
    "removeTreeSink": {"all", "watch", "other user"},
    "setTreeSource": {"all", "publish"},
    "removeTreeSource": {"all", "publish"},
    "releaseTree": {"all", "publish"},
}


@pytest.fixture
def secret_file(tmp_path):
    (path := tmp_path / "secret").write_text(SECRET + "\n")
    return path


@pytest.fixture
async def guarded(processes, secret_file, media):
    camera = media("rights.mp4", "-profile:v", "baseline", "-g", "15", seconds=30)
    server = await processes.host("serve", "--secret-file", secret_file)
    options = ["--to", server.url, "--room", "lab", "--user", "cam", "--token", token("publish", user="cam")]
    publisher = await processes.peerd("publish", camera, *options)
    await until(lambda: "Publishing" in publisher.err)
    return server


async def test_each_right_holds_on_each_route(guarded, http, enter, aiortc, small_clip):
    (sender := aiortc()).play(small_clip)
    (receiver := aiortc()).receive_only()
    sending, receiving = await sender.offer(), await receiver.offer()
    speaker = await enter(f"{guarded.url}?token={token()}", "speaker")
    gardener = await enter(f"{whip.tree_url(guarded)}?token={token()}")

    async def request(method, path, given, offer=None):
        headers = whip.SDP | ({"Authorization": f"Bearer {given}"} if given else {})
        response = await http.request(method, guarded.page + path.lstrip("/"), data=offer, headers=headers)
        assert response.status in (200, 201, 401, 403), await response.text()
        return response.ok and response

    async def open_socket(url, given):
        try:
            return await enter(f"{url}?token={given}")
        except aiohttp.WSServerHandshakeError as error:
            assert error.status == 401

    async def attempts(given, name):
        listed = await request("GET", "getAllRooms", given)
        yield "list lab", listed and "lab" in await listed.json()
        yield "snapshot", await request("GET", "lab/cam/snapshot.jpg", given)
        yield "WHEP", await request("POST", "lab/cam/whep", given, receiving)
        yield "WHIP", await request("POST", f"lab/whip-{name}/whip", given, sending)
        session = await request("POST", f"lab/gone-{name}/whip", token(), sending)
        yield "DELETE a WHIP session", await request("DELETE", session.headers["Location"], given)
        if not (room := await open_socket(guarded.url, given)):
            return
        for method, params in [
            ("joinRoom", {"user": name, "room": "lab"}),
            ("receiveVideoFrom", {"sender": "cam_webcam", "sdpOffer": receiving}),
            ("publishVideo", {"sdpOffer": sending, "doLoopback": False}),
            ("sendMessage", {"userMessage": name, "roomMessage": "lab", "message": "mine"}),
        ]:
            yield method, "result" in await room.call(method, **params)
        await speaker.result("sendMessage", userMessage="speaker", roomMessage="lab", message="theirs")
        await room.call("ping")
        yield "hear the chat", any(each["message"] == "theirs" for each in room.notified("sendMessage"))
        tree = await open_socket(whip.tree_url(guarded), given)
        yield "createTree", "result" in await tree.call("createTree", treeId="lab")
        await gardener.result("createTree", treeId="lab")
        await gardener.result("setTreeSource", treeId="lab", offerSdp=sending)
        sink = await gardener.result("addTreeSink", treeId="lab", offerSdp=receiving)
        for method, params in [
            ("addTreeSink", {"offerSdp": receiving}),
            ("removeTreeSink", {"sinkId": sink["sinkId"]}),
            ("setTreeSource", {"offerSdp": sending}),
            ("removeTreeSource", {}),
            ("releaseTree", {}),
        ]:
            yield method, "result" in await tree.call(method, treeId="lab", **params)
        await gardener.call("releaseTree", treeId="lab")

    allowed = {action: set() for action in ALLOWED}
    for number, (holder, given) in enumerate(holders().items()):
        async for action, succeeded in attempts(given, f"user{number}"):
            if succeeded:
                allowed[action].add(holder)
    assert allowed == ALLOWED


async def test_peerd_makes_tokens_that_others_can_read(processes, secret_file):
    options = ["--secret-file", secret_file, "--room", "lab", "--user", "door", "--can", "publish,chat"]
    made = (await processes.run_peerd("token", *options, "--expires", "2h")).passed().out.strip()
    claims = jwt.decode(made, SECRET, ["HS256"])
    assert abs(claims.pop("exp") - time.time() - 7200) < 60
    assert claims == {"room": "lab", "user": "door", "can": ["publish", "chat"]}
    refused = await processes.run_peerd("token", "--secret-file", secret_file, "--room", "lab", "--can", "fly")
    assert refused.status == 2 and "watch" in refused.err


async def test_sessions_end_when_their_token_does(guarded, http, enter, aiortc):
    brief = token(seconds=6)
    room = await enter(f"{guarded.url}?token={brief}", "ana")
    session = await whip.watch(http, guarded.page + "lab/cam/whep", viewer := aiortc(), bearer(brief))
    await whip.assert_plays(viewer, frames=10)
    await asyncio.wait_for(room.closed, 10)
    assert room.received[-1]["method"] == "participantEvicted"
    await asyncio.sleep(1)
    frames = len(viewer.tally.frames)
    await asyncio.sleep(1)
    assert len(viewer.tally.frames) == frames
    assert (await http.delete(session.url, headers=bearer(token()))).status == 404


def bearer(given):
    return {"Authorization": f"Bearer {given}"}


async def test_the_page_asks_for_a_token_and_offers_only_what_it_allows(guarded, browser):
    open_page(browser, guarded.page)
    await until(lambda: texts(browser, "#status") == ["This server needs a token."])
    browser.find_element(By.ID, "token").send_keys(token("watch", seconds=8, user="ana") + "\n")
    await until(lambda: "token=" in browser.current_url)
    open_page(browser, browser.current_url)
    await assert_tile_plays(browser, "cam", "320x240")
    assert texts(browser, "h1") == ["lab"] and "ana (you)" in texts(browser, "#people")[0]
    assert not any(browser.find_element(By.ID, name).is_displayed() for name in ("camera", "message", "token"))
    await until(lambda: "has expired" in texts(browser, "#status")[0])
    assert browser.find_element(By.ID, "token").is_displayed() and not texts(browser, ".tile")
