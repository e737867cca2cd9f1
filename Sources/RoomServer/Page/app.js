// The page: joins a room and stays in it, and shows the chat and the list of rooms.

import { Room } from "./room.js";
import { Sharing } from "./share.js";
import { Grid, byId, element } from "./tile.js";
import { watch } from "./watch.js";

const MAX_MESSAGES = 500;
const NAME_TAKEN = 104;
const FETCH_TIMEOUT = 4000;
const RETRY_DELAY = 1000;
const AWAY = "The server is away. Trying again…";

const query = new URLSearchParams(location.search);
const access = query.has("token") ? { token: query.get("token") } : {};
const withAccess = (address) => (access.token ? `${address}?${new URLSearchParams(access)}` : address);
const get = (address) => fetch(withAccess(address), { signal: AbortSignal.timeout(FETCH_TIMEOUT) });
const socketURL = new URL("room", location.href.replace(/^http/, "ws")).href;
const guestName = (base) => `${base}-${Math.random().toString(36).slice(2, 6)}`;
const grid = new Grid(byId("grid"));
const sharing = new Sharing(grid, say);
const people = new Set();
let roomName = query.get("room");
let user = query.get("user") || guestName("guest");
let rights = [];
let room;

// The page has one line for what is going on, so messages never pile up or contradict each other.
function say(text) {
  byId("status").textContent = text;
}

async function listRooms() {
  if (!rights.includes("watch")) return [];
  return get("getAllRooms").then((response) => response.json()).catch(() => []);
}

async function showRooms() {
  if (!roomName) return;
  const names = [...new Set([...(await listRooms()), roomName])].sort();
  const list = byId("rooms");
  if (list.dataset.names === JSON.stringify(names)) return;
  list.dataset.names = JSON.stringify(names);
  const link = (name) => element("a", { href: `?${new URLSearchParams({ room: name, ...access })}`, ariaCurrent: name === roomName ? "page" : null }, name);
  list.replaceChildren(...names.map((name) => element("li", {}, link(name))));
}

function showRoom() {
  document.title = `${roomName} · peerd`;
  byId("room-name").textContent = roomName;
  byId("hint").textContent = `peerd publish test --to ${socketURL} --room '${roomName.replaceAll("'", "'\\''")}'`;
  byId("sharing").hidden = !rights.includes("publish");
  byId("compose").hidden = !rights.includes("chat");
  showRooms();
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

function askForToken(reason) {
  say(reason);
  sharing.stop();
  byId("access").hidden = false;
  byId("token").focus();
}

function watchAll({ id, streams }) {
  if (!rights.includes("watch")) return;
  for (const stream of streams ?? []) watch(room, grid, id, stream.id);
}

function retry(reason) {
  say(reason);
  setTimeout(start, RETRY_DELAY);
}

// A refused WebSocket tells a page nothing, so it first asks over HTTP what it may do.
async function start() {
  try {
    const response = await get("session");
    if (response.status === 401) return askForToken(access.token ? await response.text() : "This server needs a token.");
    if (!response.ok) return retry(response.status === 403 ? await response.text() : AWAY);
    const session = await response.json();
    rights = session.can;
    user = session.user ?? user;
    roomName ||= session.room || (await listRooms())[0] || "lobby";
    if (session.room && session.room !== roomName) return askForToken(`The token is for the room ${session.room} only.`);
    showRoom();
    await join(session);
  } catch {
    retry(AWAY);
  }
}

async function join(session) {
  let reason = "The server answers, but its WebSocket does not. A proxy in between may not pass WebSockets.";
  room = new Room(withAccess(socketURL), session.iceServers, {
    participantJoined: ({ id }) => showPeople(people.add(id)),
    participantLeft: ({ name }) => {
      people.delete(name);
      showPeople();
      grid.removeAllOf(name);
    },
    participantPublished: watchAll,
    participantUnpublished: ({ name }) => grid.removeAllOf(name),
    participantEvicted: () => room.close(),
    sendMessage: showMessage,
    closed: () => {
      grid.clear();
      people.clear();
      sharing.pause();
      byId("empty").hidden = true;
      retry(reason);
    },
  });
  await room.opened;
  reason = AWAY;
  try {
    const { value: members } = await room.request("joinRoom", { user, room: roomName, dataChannels: false });
    for (const member of members) {
      people.add(member.id);
      watchAll(member);
    }
    showPeople();
    say(rights.includes("watch") ? "" : "The token has no right to watch, so only your own stream is shown.");
    byId("empty").hidden = !rights.includes("watch");
    sharing.resume(room, user);
  } catch (error) {
    if (error.code === NAME_TAKEN) user = guestName(query.get("user") || "guest");
    reason = error.message;
    room.close();
  }
}

if (access.token) document.querySelector("nav form").append(element("input", { type: "hidden", name: "token", value: access.token }));
byId("access").addEventListener("submit", (event) => {
  event.preventDefault();
  query.set("token", byId("token").value.trim());
  location.search = query;
});
byId("compose").addEventListener("submit", async (event) => {
  event.preventDefault();
  const input = byId("message");
  try {
    await room.request("sendMessage", { userMessage: user, roomMessage: roomName, message: input.value });
    input.value = "";
  } catch (error) {
    say(`The message was not sent: ${error.message}`);
  }
});
setInterval(showRooms, 3000);
say("Connecting…");
start();
