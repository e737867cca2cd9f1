"""Reading what Chromium shows and plays."""

import numpy as np

from support.marks import BITS, Tally, number_in

# Runs before the page's own scripts, and samples the marks of every picture that a video element presents.
WATCHER = """
window.shown = [];
window.connections = [];
window.RTCPeerConnection = class extends RTCPeerConnection {
  constructor(...options) { super(...options); connections.push(this); }
};
const canvas = new OffscreenCanvas(BITS * 4, 40).getContext("2d", { willReadFrequently: true });
document.addEventListener("loadstart", ({ target: video }) => {
  let isFirst = true;
  const sample = () => {
    canvas.drawImage(video, 0, 0, BITS * 4, 40);
    const lines = [2, 6].map((y) => [...canvas.getImageData(0, y, BITS * 4, 1).data]);
    const rows = lines.map((line) => line.filter((_, index) => index % 16 === 9));
    // Drawing in an element's first callback can give plain black. The picture counts only from the next one then.
    const size = `${video.videoWidth}x${video.videoHeight}`;
    if (!isFirst || rows.flat().some(Boolean)) shown.push([performance.now() / 1000, size, rows]);
    isFirst = false;
    video.requestVideoFrameCallback(sample);
  };
  video.requestVideoFrameCallback(sample);
}, true);
""".replace("BITS", str(BITS))


def open_page(browser, url):
    script = browser.execute_cdp_cmd("Page.addScriptToEvaluateOnNewDocument", {"source": WATCHER})
    browser.get(url)
    browser.execute_cdp_cmd("Page.removeScriptToEvaluateOnNewDocument", script)


def shown(browser):
    """The pictures presented so far, timed from the start of navigation."""
    tally = Tally()
    for time, size, rows in browser.execute_script("return shown"):
        tally.add_picture(number_in(np.array(rows)), size, time)
    return tally


def statistics(browser, kind, of="inbound-rtp"):
    """Of the page's latest connection."""
    every = browser.execute_script("return connections.at(-1)?.getStats().then((report) => [...report.values()]) ?? []")
    return next((each for each in every if each["type"] == of and each.get("kind") == kind), {})


def texts(browser, selector):
    return browser.execute_script(
        "return [...document.querySelectorAll(arguments[0])].map((each) => each.textContent)", selector
    )
