"""Chromium as a sender in a namespace of its own, with a clip for its camera and microphone."""

import subprocess

from aiohttp import web

PORT = 8080
PAGE = """<script type="module">
const query = new URLSearchParams(location.search);
const plain = { echoCancellation: false, noiseSuppression: false, autoGainControl: false };
const camera = await navigator.mediaDevices.getUserMedia({ audio: plain, video: { width: 640, height: 480 } });
const peer = new RTCPeerConnection({ bundlePolicy: "max-bundle" });
for (const track of camera.getTracks()) {
  const maxBitrate = track.kind === "video" ? Number(query.get("bitrate")) : 64000;
  const options = { direction: "sendonly", streams: [camera], sendEncodings: [{ maxBitrate }] };
  const first = track.kind === "video" ? "video/VP8" : query.has("red") ? "audio/red" : "audio/opus";
  const { codecs } = RTCRtpReceiver.getCapabilities(track.kind);
  codecs.sort((a, b) => (b.mimeType === first) - (a.mimeType === first));
  peer.addTransceiver(track, options).setCodecPreferences(codecs);
}
await peer.setLocalDescription();
await new Promise((done) => setTimeout(done, 300));
const socket = new WebSocket(query.get("room"));
const request = (id, method, params) => socket.send(JSON.stringify({ jsonrpc: "2.0", id, method, params }));
socket.onopen = () => request(1, "joinRoom", { user: "Chromium", room: "lobby" });
socket.onmessage = ({ data }) => {
  const { id, result, method, params } = JSON.parse(data);
  if (id === 1) request(2, "publishVideo", { sdpOffer: peer.localDescription.sdp, doLoopback: false });
  if (id === 2) peer.setRemoteDescription({ type: "answer", sdp: result.sdpAnswer });
  if (method === "iceCandidate") peer.addIceCandidate(params);
};
setInterval(() => request(3, "ping", { interval: 60000 }), 3000);
</script>"""


def as_devices(clip):
    """The files that Chromium's fake devices read."""
    pictures, sound = clip.with_suffix(".mjpeg"), clip.with_suffix(".wav")
    if not sound.exists():
        command = ["ffmpeg", "-v", "error", "-i", clip, "-an", "-q:v", "4", pictures, "-vn", "-ar", "48000", sound]
        subprocess.run(command, check=True)
    return [f"--use-file-for-fake-video-capture={pictures}", f"--use-file-for-fake-audio-capture={sound}"]


async def start(processes, host, address, room, clip, bitrate, folder, red=False):
    """Returns the server of its page. `address` is this namespace's, as `host` reaches it."""

    async def page(_):
        return web.Response(text=PAGE, content_type="text/html")

    app = web.Application()
    app.add_routes([web.get("/", page)])
    await (runner := web.AppRunner(app, shutdown_timeout=0.1)).setup()
    await web.TCPSite(runner, address, PORT).start()
    origin = f"http://{address}:{PORT}"
    flags = ["--headless=new", "--no-sandbox", "--use-fake-device-for-media-stream", "--use-fake-ui-for-media-stream"]
    flags += [f"--user-data-dir={folder}", f"--unsafely-treat-insecure-origin-as-secure={origin}", *as_devices(clip)]
    # In a namespace for process ids, so that all of its processes end with the first.
    leader = ["unshare", "--pid", "--fork", "--kill-child"]
    url = f"{origin}/?room={room}&bitrate={bitrate}" + "&red" * red
    await processes.start(*host.prefix, *leader, "chromium", *flags, url)
    return runner
