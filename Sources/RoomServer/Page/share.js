// Sharing this browser's camera or microphone.

import { NO_PATH, whenPathFails } from "./room.js";
import { Tile, byId } from "./tile.js";

// The smallest layer that is worth sending.
const MIN_LAYER_HEIGHT = 180;
const LAYERS = [{ rid: "l", scaleResolutionDownBy: 4 }, { rid: "m", scaleResolutionDownBy: 2 }, { rid: "h", scaleResolutionDownBy: 1 }];

function layersOf(track) {
  const { width, height } = track.getSettings();
  const layers = LAYERS.filter((layer) => Math.min(width, height) / layer.scaleResolutionDownBy >= MIN_LAYER_HEIGHT);
  return layers.length > 1 ? layers : [];
}

// A browser sends RED only if that comes first.
function preferRedundantAudio(transceiver) {
  const isRED = ({ mimeType }) => mimeType === "audio/red";
  transceiver.setCodecPreferences?.(RTCRtpReceiver.getCapabilities("audio").codecs.sort((a, b) => isRED(b) - isRED(a)));
}

async function capture(device) {
  if (!navigator.mediaDevices) throw new Error("browsers allow it only on localhost or over HTTPS");
  if (device === "microphone") return navigator.mediaDevices.getUserMedia({ audio: true });
  const kinds = (await navigator.mediaDevices.enumerateDevices()).map(({ kind }) => kind);
  const audio = kinds.includes("audioinput");
  return navigator.mediaDevices.getUserMedia({ audio, video: kinds.includes("videoinput") || !audio });
}

export class Sharing {
  #grid;
  #say;
  #room;
  #user;
  #stream;
  // "camera" or "microphone".
  #device;
  #isMuted = false;
  #isTalking = false;
  #isBusy = false;

  constructor(grid, say) {
    this.#grid = grid;
    this.#say = say;
    for (const device of ["camera", "microphone"]) {
      byId(device).addEventListener("click", () => this.#switchTo(this.#device === device ? undefined : device));
    }
    byId("mute").addEventListener("click", () => this.#update((this.#isMuted = !this.#isMuted)));
    const talk = byId("talk");
    talk.addEventListener("pointerdown", ({ pointerId }) => {
      // The buttons move as their labels change, and a finger may slip.
      talk.setPointerCapture(pointerId);
      this.#talk(true);
    });
    talk.addEventListener("keydown", ({ key }) => [" ", "Enter"].includes(key) && this.#talk(true));
    for (const release of ["pointerup", "pointercancel", "keyup", "blur"]) talk.addEventListener(release, () => this.#talk(false));
    // A long press on a phone would open a menu.
    talk.addEventListener("contextmenu", (event) => event.preventDefault());
  }

  // What was shared before the room was lost is shared again.
  resume(room, user) {
    this.#room = room;
    this.#user = user;
    this.#update();
    if (this.#stream) this.#publish().catch((error) => this.#fail(this.#device, error));
  }

  pause() {
    this.#room = undefined;
    this.#update();
  }

  stop() {
    for (const track of this.#stream?.getTracks() ?? []) track.stop();
    this.#stream = this.#device = undefined;
    this.#grid.removeAllOf(this.#user);
    this.#update();
  }

  #talk(isTalking) {
    this.#isTalking = isTalking;
    if (isTalking && !this.#stream) this.#switchTo("microphone", { isMuted: true });
    this.#update();
  }

  async #switchTo(device, { isMuted = false } = {}) {
    if (this.#isBusy) return;
    this.#isBusy = true;
    this.#say("");
    try {
      if (this.#stream) await this.#room.request("unpublishVideo").catch(() => {});
      this.stop();
      if (!device) return;
      this.#stream = await capture(device);
      this.#device = device;
      this.#isMuted = isMuted;
      this.#update();
      await this.#publish();
    } catch (error) {
      this.#fail(device, error);
    } finally {
      this.#isBusy = false;
    }
  }

  #fail(device, error) {
    this.stop();
    this.#say(`The ${device} could not be shared: ${error.message}`);
  }

  async #publish() {
    const connection = this.#room.connect(this.#user);
    for (const track of this.#stream.getTracks()) {
      const sendEncodings = track.kind === "video" ? layersOf(track) : [];
      const transceiver = connection.addTransceiver(track, { direction: "sendonly", streams: [this.#stream], sendEncodings });
      if (track.kind === "audio") preferRedundantAudio(transceiver);
    }
    const tile = new Tile(this.#user, `${this.#user} (you)`, connection, this.#stream);
    tile.say(this.#stream.getVideoTracks().length ? "" : "Sound only");
    this.#grid.add(this.#user, tile);
    whenPathFails(connection, () => tile.say(NO_PATH), () => this.#room?.close());
    await this.#room.negotiate(connection, "publishVideo", { doLoopback: false });
  }

  #update() {
    const microphones = this.#stream?.getAudioTracks() ?? [];
    for (const track of microphones) track.enabled = this.#isTalking || !this.#isMuted;
    for (const device of ["camera", "microphone"]) byId(device).textContent = `${this.#device === device ? "Stop" : "Share"} ${device}`;
    Object.assign(byId("mute"), { hidden: !microphones.length, textContent: this.#isMuted ? "Unmute me" : "Mute me" });
    Object.assign(byId("talk"), { hidden: this.#stream && !this.#isMuted, ariaPressed: this.#isTalking });
    byId("sharing").disabled = !this.#room;
  }
}
