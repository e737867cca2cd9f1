// One RTCPeerConnection for browser_peer.py, in what Chromium and Firefox both have. BITS comes from marks.py.
const connection = new RTCPeerConnection();
const [channels, messages, pictures, sounds] = [{}, {}, [], []];
const event = (target, name) => new Promise((done) => target.addEventListener(name, done, { once: true }));
let audio;

function adopt(channel) {
  channel.binaryType = "arraybuffer";
  [channels[channel.label], messages[channel.label]] = [channel, []];
  channel.onmessage = ({ data }) => messages[channel.label].push(data);
}

function watch(track) {
  const video = Object.assign(document.createElement("video"), { autoplay: true, muted: true });
  video.srcObject = new MediaStream([track]);
  document.body.append(video);
  if (track.kind === "audio") return listen(video.srcObject);
  const canvas = new OffscreenCanvas(BITS * 4, 40).getContext("2d", { willReadFrequently: true });
  const sample = () => {
    canvas.drawImage(video, 0, 0, BITS * 4, 40);
    const rows = [2, 6].map((y) => [...canvas.getImageData(0, y, BITS * 4, 1).data].filter((_, at) => at % 16 === 9));
    // The first callbacks can draw plain black.
    if (pictures.length || rows.flat().some(Boolean)) {
      pictures.push([performance.now() / 1000, `${video.videoWidth}x${video.videoHeight}`, rows]);
    }
    video.requestVideoFrameCallback(sample);
  };
  video.requestVideoFrameCallback(sample);
}

// Keeps the peak of each block of sound.
function listen(stream) {
  audio ??= new AudioContext();
  const [source, meter] = [audio.createMediaStreamSource(stream), audio.createScriptProcessor(2048, 1, 1)];
  meter.onaudioprocess = ({ inputBuffer, playbackTime }) =>
    sounds.push([playbackTime, inputBuffer.duration, Math.max(...inputBuffer.getChannelData(0))]);
  source.connect(meter).connect(audio.destination);
  window.keptNodes = [source, meter];
}

function markedPictures() {
  const canvas = Object.assign(document.createElement("canvas"), { width: BITS * 24, height: 240 }).getContext("2d");
  let number = 0;
  setInterval(() => {
    for (let block = 0; block < 2 * BITS; block++) {
      canvas.fillStyle = (number >> (block >> 1)) % 2 !== block % 2 ? "white" : "black";
      canvas.fillRect((block >> 1) * 24, (block % 2) * 24, 24, 24);
    }
    number++;
  }, 66);
  document.body.append(canvas.canvas);
  return canvas.canvas.captureStream().getTracks()[0];
}

function beeps() {
  audio ??= new AudioContext();
  const buffer = audio.createBuffer(1, 48000, 48000);
  buffer.copyToChannel(Float32Array.from({ length: 4800 }, (_, index) => Math.sin((index * Math.PI) / 24) / 2), 0);
  const [source, output] = [new AudioBufferSourceNode(audio, { buffer, loop: true }), audio.createMediaStreamDestination()];
  source.connect(output);
  source.start();
  return output.stream.getTracks()[0];
}

async function describe() {
  await connection.setLocalDescription();
  while (connection.iceGatheringState !== "complete") await event(connection, "icegatheringstatechange");
  return connection.localDescription.sdp;
}

connection.ondatachannel = ({ channel }) => adopt(channel);
connection.ontrack = ({ track }) => watch(track);

window.peer = {
  offer: describe,
  answer: (sdp) => connection.setRemoteDescription({ type: "offer", sdp }).then(describe),
  accept: (sdp) => connection.setRemoteDescription({ type: "answer", sdp }),
  addCandidate: (candidate) => connection.addIceCandidate(candidate),
  play() {
    const stream = new MediaStream([beeps(), markedPictures()]);
    for (const track of stream.getTracks()) connection.addTrack(track, stream);
  },
  received: () => [pictures, sounds],
  openChannel: (label, options) => adopt(connection.createDataChannel(label, options)),
  describeChannel(label) {
    if (!channels[label]) return {};
    const { readyState, ordered, protocol, maxRetransmits, maxPacketLifeTime } = channels[label];
    return { readyState, ordered, protocol, maxRetransmits, maxPacketLifeTime };
  },
  sendText: (label, text) => channels[label].send(text),
  sendBytes: (label, base64) => channels[label].send(Uint8Array.fromBase64(base64)),
  messages: (label) =>
    (messages[label] ?? []).map((data) => (typeof data === "string" ? data : [new Uint8Array(data).toBase64()])),
  closeChannel: (label) => channels[label].close(),
  // Each message is filled with the low byte of its number.
  flood(label, count, size) {
    const channel = channels[label];
    channel.bufferedAmountLowThreshold = 1 << 20;
    (async () => {
      for (window.flooded = 0; flooded < count; flooded++) {
        if (channel.bufferedAmount > 2 << 20) await event(channel, "bufferedamountlow");
        channel.send(new Uint8Array(size).fill(flooded));
      }
    })();
  },
  flooded: () => flooded,
};
