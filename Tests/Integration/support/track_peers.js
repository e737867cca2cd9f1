// A browser whose tracks come and go, for track_peers.py. BITS comes from marks.py.
const connection = new RTCPeerConnection({ bundlePolicy: "max-bundle" });
const senders = {};
const received = {};
let isPaused = false;

function markedVideo(first, scale) {
  const size = { width: BITS * 12 * scale, height: 120 * scale };
  const canvas = Object.assign(document.createElement("canvas"), size).getContext("2d");
  const track = canvas.canvas.captureStream().getTracks()[0];
  const side = 12 * scale;
  let number = first;
  const timer = setInterval(() => {
    if (track.readyState === "ended") return clearInterval(timer);
    if (isPaused) return;
    for (let block = 0; block < 2 * BITS; block++) {
      canvas.fillStyle = (number >> (block >> 1)) % 2 !== block % 2 ? "white" : "black";
      canvas.fillRect((block >> 1) * side, (block % 2) * side, side, side);
    }
    number++;
  }, 66);
  return track;
}

function tone() {
  const audio = new AudioContext();
  const output = audio.createMediaStreamDestination();
  const oscillator = new OscillatorNode(audio, { frequency: 1000 });
  oscillator.connect(output);
  oscillator.start();
  return output.stream.getTracks()[0];
}

function meter(stream) {
  const audio = new AudioContext();
  return audio.createMediaStreamSource(stream).connect(audio.createAnalyser());
}

function isLoud(analyser) {
  const samples = new Float32Array(analyser.fftSize);
  analyser.getFloatTimeDomainData(samples);
  return Math.max(...samples) > 0.25;
}

// Two rows of block brightnesses from the frame that shows now.
function markRows(video) {
  const canvas = new OffscreenCanvas(BITS * 4, 40).getContext("2d");
  canvas.drawImage(video, 0, 0, BITS * 4, 40);
  return [2, 6].map((y) => [...canvas.getImageData(0, y, BITS * 4, 1).data].filter((_, at) => at % 16 === 9));
}

connection.ontrack = ({ track, transceiver }) => {
  const video = Object.assign(document.createElement("video"), { autoplay: true, muted: true });
  video.srcObject = new MediaStream([track]);
  track.onended = () => video.remove();
  document.body.append(video);
  received[transceiver.mid] = track.kind === "audio" ? meter(video.srcObject) : video;
};

async function describe() {
  await connection.setLocalDescription();
  while (connection.iceGatheringState !== "complete") await new Promise((done) => setTimeout(done, 20));
  return connection.localDescription.sdp;
}

window.peer = {
  offer: describe,
  answer: (sdp) => connection.setRemoteDescription({ type: "offer", sdp }).then(describe),
  accept: (sdp) => connection.setRemoteDescription({ type: "answer", sdp }),
  addCandidate: (candidate) => connection.addIceCandidate(candidate),
  pause: (paused) => void (isPaused = paused),
  add(kind, first) {
    const track = kind === "audio" ? tone() : markedVideo(first, 1);
    senders[track.id] = connection.addTrack(track, new MediaStream([track]));
    return track.id;
  },
  addSimulcast(first, rids) {
    const sendEncodings = rids.map((rid, index) => ({ rid, scaleResolutionDownBy: 2 ** (rids.length - 1 - index) }));
    connection.addTransceiver(markedVideo(first, 4), { direction: "sendonly", sendEncodings });
  },
  remove(id, endsSection) {
    const transceiver = connection.getTransceivers().find(({ sender }) => sender === senders[id]);
    senders[id].track.stop();
    if (endsSection) transceiver.stop();
    else connection.removeTrack(senders[id]);
    delete senders[id];
  },
  async report() {
    const report = { sent: {}, received: {} };
    const stats = [...(await connection.getStats()).values()];
    for (const { mid, sender } of connection.getTransceivers()) {
      const outbound = stats.find((each) => each.type === "outbound-rtp" && each.mid === mid);
      const inbound = stats.find((each) => each.type === "inbound-rtp" && each.mid === mid);
      if (sender.track && outbound) report.sent[sender.track.id] = outbound.framesSent ?? 0;
      if (!inbound) continue;
      report.received[mid] = {
        frames: inbound.framesDecoded ?? 0,
        rows: received[mid]?.videoWidth ? markRows(received[mid]) : null,
        isLoud: inbound.kind === "audio" && isLoud(received[mid]),
      };
    }
    return report;
  },
};
