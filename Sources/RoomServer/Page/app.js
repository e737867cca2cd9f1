// The page: joins a room, plays every stream, shares the camera, and shows the chat and the list of rooms.

import { Room } from "./room.js";
import { Tile, element } from "./tile.js";

const MAX_MESSAGES = 500;
const NAME_TAKEN = 104;
const MAIN_STREAM = "webcam";

const byId = (id) => document.getElementById(id);
const query = new URLSearchParams(location.search);
const access = query.has("token") ? { token: query.get("token") } : {};
const withAccess = (address) => (access.token ? `${address}?token=${encodeURIComponent(access.token)}` : address);
const socketURL = new URL("room", location.href.replace(/^http/, "ws")).href;
const guestName = (base) => `${base}-${Math.random().toString(36).slice(2, 6)}`;
const endpointName = (publisher, streamID) => (streamID === MAIN_STREAM ? publisher : `${publisher}/${streamID}`);
const roomName = query.get("room") || (await listRooms())[0] || "lobby";
// By the name of their endpoint.
const tiles = new Map();
const people = new Set();
let user = query.get("user") || guestName("guest");
let room;
let camera;

async function listRooms() {
  try {
    const response = await fetch(withAccess("getAllRooms"));
    if (response.status === 401) complain(await response.text());
    return await response.json();
  } catch {
    return [];
  }
}

async function showRooms() {
  const names = [...new Set([...(await listRooms()), roomName])].sort();
  const list = byId("rooms");
  if (list.dataset.names === JSON.stringify(names)) return;
  list.dataset.names = JSON.stringify(names);
  const link = (name) => element("a", { href: `?${new URLSearchParams({ room: name, ...access })}`, ariaCurrent: name === roomName ? "page" : null }, name);
  list.replaceChildren(...names.map((name) => element("li", {}, link(name))));
}

function showPeople() {
  byId("people").textContent = `Here: ${[`${user} (you)`, ...people].join(", ")}`;
}

function showMessage({ user: sender, message }) {
  const list = byId("messages");
  list.append(element("li", {}, element("bdi", {}, sender), message));
  if (list.children.length > MAX_MESSAGES) list.firstChild.remove();
  list.scrollTop = list.scrollHeight;
}

function complain(text) {
  Object.assign(byId("notice"), { textContent: text, hidden: !text });
}

function addTile(endpoint, tile) {
  const earlier = tiles.get(endpoint);
  if (earlier) earlier.element.replaceWith(tile.element);
  else byId("grid").append(tile.element);
  tiles.set(endpoint, tile);
}

function removeTile(endpoint) {
  room.release(endpoint);
  tiles.get(endpoint)?.element.remove();
  tiles.delete(endpoint);
}

function removeTilesOf(publisher) {
  for (const [endpoint, tile] of tiles) if (tile.user === publisher) removeTile(endpoint);
}

function watchAll({ id, streams }) {
  for (const stream of streams ?? []) watch(id, stream.id);
}

// The server leaves out video that the browser has no codec for, and the page cannot tell that from no video.
function noVideoNote() {
  const { codecs } = RTCRtpReceiver.getCapabilities("video");
  const hasH264 = codecs.some(({ mimeType }) => mimeType === "video/H264");
  return hasH264 ? "Sound only" : "Sound only. If there is a picture, it is H.264 or H.265, which this browser lacks.";
}

async function watch(publisher, streamID) {
  const endpoint = endpointName(publisher, streamID);
  const connection = room.connect(endpoint);
  const stream = new MediaStream();
  // What follows a dot in an id only tells it from the main stream's.
  const streamName = streamID === MAIN_STREAM ? undefined : streamID.split(".")[0];
  const tile = new Tile(publisher, connection, stream, { streamName });
  const sender = `${publisher}_${streamID}`;
  addTile(endpoint, tile);
  for (const kind of ["audio", "video"]) connection.addTransceiver(kind, { direction: "recvonly" });
  connection.addEventListener("track", ({ track }) => stream.addTrack(track));
  connection.addEventListener("connectionstatechange", async () => {
    if (connection.connectionState !== "failed") return;
    tile.say("No media path. Check that UDP is not blocked. Trying again…");
    await room.request("unsubscribeFromVideo", { sender }).catch(() => {});
    setTimeout(() => tiles.get(endpoint) === tile && watch(publisher, streamID), 1000);
  });
  try {
    await room.negotiate(connection, "receiveVideoFrom", { sender });
    if (!stream.getVideoTracks().length) tile.say(noVideoNote());
  } catch (error) {
    tile.say(error.message);
  }
}

// A browser sends RED only if that comes first.
function preferRedundantAudio(transceiver) {
  const isRED = ({ mimeType }) => mimeType === "audio/red";
  transceiver.setCodecPreferences?.(RTCRtpReceiver.getCapabilities("audio").codecs.sort((a, b) => isRED(b) - isRED(a)));
}

async function publish() {
  const connection = room.connect(user);
  for (const track of camera.getTracks()) {
    const transceiver = connection.addTransceiver(track, { direction: "sendonly", streams: [camera] });
    if (track.kind === "audio") preferRedundantAudio(transceiver);
  }
  addTile(user, new Tile(user, connection, camera, { isOwn: true }));
  if (!camera.getVideoTracks().length) tiles.get(user).say("Sound only");
  await room.negotiate(connection, "publishVideo", { doLoopback: false });
}

function stopCamera() {
  for (const track of camera?.getTracks() ?? []) track.stop();
  camera = undefined;
  removeTile(user);
}

async function toggleCamera() {
  const button = byId("camera");
  button.disabled = true;
  complain("");
  try {
    if (camera) {
      await room.request("unpublishVideo").catch(() => {});
      stopCamera();
    } else {
      if (!navigator.mediaDevices) throw new Error("browsers allow it only on localhost or over HTTPS");
      const kinds = (await navigator.mediaDevices.enumerateDevices()).map(({ kind }) => kind);
      const audio = kinds.includes("audioinput");
      camera = await navigator.mediaDevices.getUserMedia({ audio, video: kinds.includes("videoinput") || !audio });
      await publish();
    }
  } catch (error) {
    stopCamera();
    complain(`The camera could not be shared: ${error.message}`);
  }
  Object.assign(button, { disabled: false, textContent: camera ? "Stop camera" : "Share camera" });
}

async function join() {
  byId("status").textContent = "Connecting…";
  room = new Room(withAccess(socketURL), {
    participantJoined: ({ id }) => showPeople(people.add(id)),
    participantLeft: ({ name }) => {
      people.delete(name);
      showPeople();
      removeTilesOf(name);
    },
    participantPublished: watchAll,
    participantUnpublished: ({ name }) => removeTilesOf(name),
    sendMessage: showMessage,
    closed: () => {
      for (const endpoint of tiles.keys()) removeTile(endpoint);
      people.clear();
      byId("camera").disabled = true;
      byId("status").textContent = "The server is away. Trying again…";
      setTimeout(join, 1000);
    },
  });
  await room.opened;
  try {
    const { value: members } = await room.request("joinRoom", { user, room: roomName, dataChannels: false });
    for (const member of members) {
      people.add(member.id);
      watchAll(member);
    }
    showPeople();
    complain("");
    byId("status").textContent = "";
    byId("camera").disabled = false;
    if (camera) await publish();
  } catch (error) {
    if (error.code === NAME_TAKEN) user = guestName(query.get("user") || "guest");
    complain(error.message);
    room.close();
  }
}

document.title = `${roomName} · peerd`;
byId("room-name").textContent = roomName;
byId("hint").textContent = `peerd publish test --to ${socketURL} --room '${roomName.replaceAll("'", "'\\''")}'`;
if (access.token) document.querySelector("nav form").append(element("input", { type: "hidden", name: "token", value: access.token }));
byId("camera").addEventListener("click", toggleCamera);
byId("compose").addEventListener("submit", async (event) => {
  event.preventDefault();
  const input = byId("message");
  try {
    await room.request("sendMessage", { userMessage: user, roomMessage: roomName, message: input.value });
    input.value = "";
  } catch (error) {
    complain(`The message was not sent: ${error.message}`);
  }
});
setInterval(() => tiles.forEach((tile) => tile.refresh().catch(() => {})), 1000);
setInterval(showRooms, 3000);
showRooms();
join();
