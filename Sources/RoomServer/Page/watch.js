// Playing one stream in a tile, at the size that the tile has, and talking to its publisher.

import { NO_PATH, whenPathFails } from "./room.js";
import { Tile } from "./tile.js";

const MAIN_STREAM = "webcam";
const RETRY_DELAY = 1000;
// A channel that was "negotiated" sends nothing by itself. It only makes the offer ask for data channels.
const SILENT_CHANNEL = { negotiated: true, id: 254 };

// The server leaves out video that the browser has no codec for, and the page cannot tell that from no video.
function noVideoNote() {
  const { codecs } = RTCRtpReceiver.getCapabilities("video");
  const hasH264 = codecs.some(({ mimeType }) => mimeType === "video/H264");
  return hasH264 ? "Sound only" : "Sound only. If there is a picture, it is H.264 or H.265, which this browser lacks.";
}

// The channel "control" is opened when it is first used, so a publisher hears only of those who steer.
function offerSteering(tile, connection) {
  const listen = (channel) => channel.addEventListener("message", ({ data }) => typeof data === "string" && tile.showReply(data));
  let control;
  connection.addEventListener("datachannel", ({ channel }) => listen(channel));
  tile.allowSteering((text) => {
    if (connection.signalingState === "closed") return;
    if (!["connecting", "open"].includes(control?.readyState)) listen((control = connection.createDataChannel("control")));
    if (control.readyState === "open") control.send(text);
    else control.addEventListener("open", ({ target }) => target.send(text), { once: true });
  });
}

export async function watch(room, grid, publisher, streamID, note = "Connecting…") {
  const isMain = streamID === MAIN_STREAM;
  const endpoint = isMain ? publisher : `${publisher}/${streamID}`;
  const sender = `${publisher}_${streamID}`;
  const connection = room.connect(endpoint);
  const stream = new MediaStream();
  // What follows a dot in an id only tells it from the main stream's.
  const tile = new Tile(publisher, isMain ? publisher : `${publisher} · ${streamID.split(".")[0]}`, connection, stream);
  tile.say(note);
  grid.add(endpoint, tile);
  for (const kind of ["audio", "video"]) connection.addTransceiver(kind, { direction: "recvonly" });
  connection.createDataChannel("", SILENT_CHANNEL);
  connection.addEventListener("track", ({ track }) => stream.addTrack(track));
  whenPathFails(connection, () => tile.say(NO_PATH), async () => {
    await room.request("unsubscribeFromVideo", { sender }).catch(() => {});
    setTimeout(() => grid.has(tile) && watch(room, grid, publisher, streamID, NO_PATH), RETRY_DELAY);
  });
  try {
    await room.negotiate(connection, "receiveVideoFrom", { sender });
  } catch (error) {
    return tile.say(error.message);
  }
  if (stream.getAudioTracks().length) tile.allowSound();
  if (connection.sctp) offerSteering(tile, connection);
  if (!stream.getVideoTracks().length) return tile.say(noVideoNote());
  tile.followSize((height) => room.request("customRequest", { view: { sender, height } }).catch(() => {}));
}
