"""Reading what Chromium shows and plays."""

import re

import numpy as np
from selenium.webdriver.common.by import By

from support.hosts import HERE
from support.marks import BITS, Tally, number_in
from support.processes import until
from support.scripted_server import ScriptedServer

# Runs before the page's own scripts, and samples the marks of every picture that a video element presents.
WATCHER = """
window.shown = [];
window.connections = [];
window.RTCPeerConnection = class extends RTCPeerConnection {
  constructor(...options) { super(...options); connections.push(this); this.madeAt = performance.now() / 1000; }
};
const canvas = new OffscreenCanvas(BITS * 4, 40).getContext("2d", { willReadFrequently: true });
document.addEventListener("loadstart", ({ target: video }) => {
  const label = video.closest(".tile")?.querySelector(".name").textContent;
  let hasBegun = false;
  const sample = () => {
    canvas.drawImage(video, 0, 0, BITS * 4, 40);
    const lines = [2, 6].map((y) => [...canvas.getImageData(0, y, BITS * 4, 1).data]);
    const rows = lines.map((line) => line.filter((_, index) => index % 16 === 9));
    // Drawing in an element's first callbacks can give plain black. The picture counts only from after those.
    const size = `${video.videoWidth}x${video.videoHeight}`;
    hasBegun ||= rows.flat().some(Boolean);
    if (hasBegun) shown.push([performance.now() / 1000, size, rows, label]);
    video.requestVideoFrameCallback(sample);
  };
  video.requestVideoFrameCallback(sample);
}, true);
""".replace("BITS", str(BITS))


# Gives the page a camera that shows numbered pictures at 25 fps and beeps on each second, both from one clock.
MARKED_CAMERA = """
Object.defineProperty(navigator, "mediaDevices", { value: { enumerateDevices: async () => [] } });
navigator.mediaDevices.getUserMedia = async () => {
  const tracks = ["audio", "video"].map((kind) => new MediaStreamTrackGenerator({ kind }));
  const [sound, pictures] = tracks.map((track) => track.writable.getWriter());
  const canvas = new OffscreenCanvas(BITS * 24, 240).getContext("2d");
  const start = performance.now();
  let tick = 0;
  setInterval(() => {
    for (; start + tick * 10 <= performance.now(); tick++) {
      const timestamp = (start + tick * 10) * 1000;
      const data = Float32Array.from({ length: 480 }, (_, index) => (tick % 100 < 10) * Math.sin(index / 7.64) / 2);
      const shape = { format: "f32", sampleRate: 48000, numberOfFrames: 480, numberOfChannels: 1 };
      sound.write(new AudioData({ ...shape, timestamp, data }));
      if (tick % 4) continue;
      for (let block = 0; block < 2 * BITS; block++) {
        canvas.fillStyle = ((tick / 4) >> (block >> 1)) % 2 !== block % 2 ? "white" : "black";
        canvas.fillRect((block >> 1) * 24, (block % 2) * 24, 24, 24);
      }
      // Chromium probes its path only behind packets of some size, which a still picture does not make.
      for (let stripe = 0; stripe < 12; stripe++) {
        canvas.fillStyle = `hsl(${(tick * 7 + stripe * 53) % 360} 80% 50%)`;
        canvas.fillRect((tick * stripe) % 330, 60 + stripe * 15, 40, 12);
      }
      pictures.write(new VideoFrame(canvas.canvas, { timestamp, alpha: "discard" }));
    }
  }, 4);
  return new MediaStream(tracks);
};
""".replace("BITS", str(BITS))


# A bare peer that shows what it receives. `describe` takes the far end's description, and returns its own.
BROWSER_PEER = """
window.peer = new RTCPeerConnection({ bundlePolicy: "max-bundle" });
const video = Object.assign(document.createElement("video"), { autoplay: true, muted: true });
peer.ontrack = ({ streams }) => (video.srcObject = streams[0]);
document.body.prepend(video);
window.describe = async (type, sdp) => {
  if (sdp) await peer.setRemoteDescription({ type, sdp });
  if (type === "answer") return;
  await peer.setLocalDescription();
  await new Promise((done) => setTimeout(done, 200));
  return peer.localDescription.sdp;
};"""


# What a WHIP or WHEP client in a page does, from another origin than the server's.
BROWSER_CLIENT = """
window.start = async (url, sends) => {
  const tracks = sends ? (await navigator.mediaDevices.getUserMedia()).getTracks() : ["audio", "video"];
  for (const track of tracks) peer.addTransceiver(track, { direction: sends ? "sendonly" : "recvonly" });
  const headers = { "Content-Type": "application/sdp" };
  const response = await fetch(url, { method: "POST", headers, body: await describe() });
  window.session = new URL(response.headers.get("Location"), url);
  await describe("answer", await response.text());
};
window.restart = async () => {
  peer.restartIce();
  const body = (await describe()).match(/^(m=|a=(mid|ice-ufrag|ice-pwd|candidate):).*\\r\\n/gm).join("");
  const headers = { "Content-Type": "application/trickle-ice-sdpfrag", "If-Match": "*" };
  const fragment = await (await fetch(session, { method: "PATCH", headers, body })).text();
  let answer = peer.remoteDescription.sdp;
  for (const line of [/a=ice-ufrag:.*/g, /a=ice-pwd:.*/g, /a=candidate:.*/g]) {
    answer = answer.replace(line, fragment.match(line)[0]);
  }
  await describe("answer", answer);
};"""


def open_page(browser, url):
    script = browser.execute_cdp_cmd("Page.addScriptToEvaluateOnNewDocument", {"source": WATCHER})
    browser.get(url)
    browser.execute_cdp_cmd("Page.removeScriptToEvaluateOnNewDocument", script)


async def chromium_as_room(browser, address):
    """A one-seat Room server, whose publisher talks straight to Chromium."""
    room = await ScriptedServer().start(host=address)
    open_page(browser, "data:text/html,<body>")
    browser.execute_script(BROWSER_PEER)

    async def answer(call):
        sdp = browser.execute_script("return describe('offer', arguments[0])", call["params"]["sdpOffer"])
        port = re.search(r"a=candidate:\S+ 1 udp \d+ (?:\S+\.local|" + re.escape(HERE) + r") (\d+)", sdp)[1]
        candidate = f"a=candidate:1 1 udp 2113937151 {HERE} {port} typ host\r\n"
        sdp = re.sub(r"a=(candidate|end-of-c).*\n", "", sdp)
        return {"result": {"sdpAnswer": sdp.replace("a=ice-ufrag", candidate + "a=ice-ufrag", 1)}}

    room.replies = {"joinRoom": {"value": [], "sessionId": "S", "server": "peerd"}, "publishVideo": answer}
    return room


def shown(browser, tile=None):
    """The frames presented so far, timed from the start of navigation. `tile` picks one by its caption."""
    tally = Tally()
    for time, size, rows, label in browser.execute_script("return shown"):
        if tile in (None, label):
            tally.add_picture(number_in(np.array(rows)), size, time)
    return tally


async def assert_tile_plays(browser, tile, size):
    await until(lambda: len(shown(browser, tile).frames) >= 10)
    summary = shown(browser, tile).summary()
    assert (summary["sizes"], summary["unreadable"], summary["wentBack"]) == ([size], 0, 0), summary


async def share_marked_camera(browser):
    browser.execute_script(MARKED_CAMERA)
    await until(lambda: browser.find_element(By.ID, "camera").is_enabled())
    browser.find_element(By.ID, "camera").click()


def all_statistics(browser):
    """Of the page's latest connection."""
    return browser.execute_script("return connections.at(-1)?.getStats().then((report) => [...report.values()]) ?? []")


def statistics(browser, kind, of="inbound-rtp"):
    return next((each for each in all_statistics(browser) if each["type"] == of and each.get("kind") == kind), {})


def texts(browser, selector):
    return browser.execute_script(
        "return [...document.querySelectorAll(arguments[0])].map((each) => each.textContent)", selector
    )
