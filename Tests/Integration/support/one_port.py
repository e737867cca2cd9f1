"""A server on a host of its own, behind a firewall that lets in one port number."""

import asyncio

from support.processes import until, until_listening

PORT = 8443

# WHIP and WHEP clients in a page, any number at once. Each uses only the server's candidates at `address`, if given.
# The one named `fast` notes the last bytes of each video frame.
CLIENTS = """
window.clients = {};
window.frameEnds = [];
const noteEnd = (frame, next) => {
  if (frame.type) frameEnds.push([...new Uint8Array(frame.data.slice(-16))]);
  next.enqueue(frame);
};
window.post = async (name, url, address, prepare) => {
  const settings = { bundlePolicy: "max-bundle", encodedInsertableStreams: name === "fast" };
  const peer = (clients[name] = new RTCPeerConnection(settings));
  prepare(peer);
  await peer.setLocalDescription();
  const headers = { "Content-Type": "application/sdp" };
  const answer = await (await fetch(url, { method: "POST", headers, body: peer.localDescription.sdp })).text();
  const isWanted = (line) => !line.startsWith("a=candidate") || !address || line.includes(` ${address} `);
  await peer.setRemoteDescription({ type: "answer", sdp: answer.split("\\r\\n").filter(isWanted).join("\\r\\n") });
};
window.view = (name, url, address) => post(name, url, address, (peer) => {
  const add = (parent, tag, properties) => parent.appendChild(Object.assign(document.createElement(tag), properties));
  const tile = add(document.body, "div", { className: "tile" });
  add(tile, "span", { className: "name", textContent: name });
  const receivers = ["audio", "video"].map((kind) => peer.addTransceiver(kind, { direction: "recvonly" }).receiver);
  const srcObject = new MediaStream(receivers.map(({ track }) => track));
  add(tile, "video", { autoplay: true, muted: true, width: 200, srcObject });
  for (const receiver of name === "fast" ? receivers : []) {
    const { readable, writable } = receiver.createEncodedStreams();
    readable.pipeThrough(new TransformStream({ transform: noteEnd })).pipeTo(writable);
  }
});
window.figures = async (name, type) =>
  [...(await clients[name].getStats()).values()].filter((each) => each.type === type && each.kind !== "audio");
"""


async def serve(host, *options, udp=True, listen=f"0.0.0.0:{PORT}"):
    """The process, with its `page` and `url`. Without `udp`, only TCP gets in from outside."""
    protocols = "tcp, udp" if udp else "tcp"
    host.rule("filter", "input", f"iifname eth0 meta l4proto {{ {protocols} }} th dport {PORT} accept")
    host.rule("filter", "input", "iifname eth0 meta l4proto { tcp, udp } drop")
    server = await host.peerd("serve", "--listen", listen, *options)
    await until_listening(PORT, host.address)
    server.page, server.url = f"http://{host.address}:{PORT}/", f"ws://{host.address}:{PORT}/room"
    return server


async def publish_beside(host, source, *options):
    publisher = await host.peerd("publish", source, "--loop", "--to", f"ws://127.0.0.1:{PORT}/room", *options)
    await until(lambda: "Publishing" in publisher.err)
    return publisher


async def in_page(browser, script, *arguments):
    """It leaves the event loop free, so that the children's pipes are read meanwhile."""
    return await asyncio.to_thread(browser.execute_script, script, *arguments)
