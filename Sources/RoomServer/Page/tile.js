// One stream's video, name, figures and controls, and the grid of them. Text from others is only ever set as text.

// A glance at another tab should not cost a wait for a key frame.
const HIDDEN_TAB_DELAY = 30000;
const RESIZE_DELAY = 200;
const DIRECTIONS = { ArrowUp: "forward", ArrowDown: "back", ArrowLeft: "left", ArrowRight: "right" };

export const byId = (id) => document.getElementById(id);

export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

const button = (className, label, onclick) => element("button", { className, type: "button", hidden: true, onclick }, label);

export class Tile {
  #video = element("video", { autoplay: true, muted: true, playsInline: true, onclick: () => this.#toggleLarge() });
  #figures = element("span", { className: "figures" });
  #note = element("p", { className: "note" });
  #reply = element("output", { className: "reply" });
  #sound = button("sound", "Unmute", () => this.#setMuted(!this.#video.muted));
  #snapshot = button("snapshot", "Snapshot", () => this.#saveSnapshot());
  #fullScreen = button("full-screen", "Full screen", () => this.#toggleFullScreen());
  #closing = new AbortController();
  #previous;

  constructor(user, label, connection, stream) {
    Object.assign(this, { user, label, connection });
    this.#video.srcObject = stream;
    const caption = element("figcaption", {}, element("bdi", { className: "name" }, label), this.#figures);
    const controls = element("div", { className: "controls" }, this.#sound, this.#snapshot, this.#fullScreen);
    this.element = element("figure", { className: "tile", tabIndex: 0, ariaLabel: label }, this.#video, this.#note, controls, caption);
    this.element.dataset.user = user;
    this.#video.addEventListener("resize", () => {
      if (!this.#video.videoWidth) return;
      this.say("");
      this.#snapshot.hidden = this.#fullScreen.hidden = false;
    });
    this.element.addEventListener("keydown", (event) => this.#press(event));
  }

  say(text) {
    this.#note.textContent = text;
  }

  close() {
    this.#closing.abort();
    this.connection.close();
    this.element.remove();
  }

  allowSound() {
    this.#sound.hidden = false;
  }

  // An arrow key sends its direction when it goes down, and "stop" when it comes up.
  allowSteering(send) {
    const input = element("input", { placeholder: "Type, or use the arrow keys", ariaLabel: "Send to the publisher", required: true });
    const form = element("form", { className: "steer" }, input, element("button", {}, "Send"));
    let isMoving = false;
    const halt = () => {
      if (isMoving) send("stop");
      isMoving = false;
    };
    form.addEventListener("submit", (event) => {
      event.preventDefault();
      send(input.value);
      input.value = "";
    });
    this.element.addEventListener("keydown", (event) => {
      if (event.target !== this.element || !Object.hasOwn(DIRECTIONS, event.key)) return;
      event.preventDefault();
      if (!event.repeat) send(DIRECTIONS[event.key]);
      isMoving = true;
    });
    for (const release of ["keyup", "blur"]) this.element.addEventListener(release, halt);
    this.element.append(form, this.#reply);
  }

  showReply(text) {
    this.#reply.textContent = text;
  }

  // `report` is given the height in pixels that the video has room for, which is 0 while it cannot be seen.
  followSize(report) {
    const { signal } = this.#closing;
    let isOnScreen = true;
    let timer;
    let reported;
    const update = () => {
      const isSeen = (isOnScreen && !document.hidden) || document.pictureInPictureElement === this.#video;
      const height = isSeen ? Math.round(this.#video.clientHeight * devicePixelRatio) : 0;
      if (height !== reported && !signal.aborted) report((reported = height));
    };
    const updateSoon = () => {
      clearTimeout(timer);
      timer = setTimeout(update, document.hidden ? HIDDEN_TAB_DELAY : RESIZE_DELAY);
    };
    const observers = [new ResizeObserver(updateSoon), new IntersectionObserver((changes) => updateSoon((isOnScreen = changes.at(-1).isIntersecting)))];
    for (const observer of observers) {
      observer.observe(this.#video);
      signal.addEventListener("abort", () => observer.disconnect());
    }
    document.addEventListener("visibilitychange", updateSoon, { signal });
  }

  async refresh() {
    const all = [...(await this.connection.getStats()).values()];
    const streams = all.filter(({ type }) => type === "inbound-rtp" || type === "outbound-rtp");
    const total = (count) => streams.reduce((sum, stream) => sum + (count(stream) ?? 0), 0);
    const now = {
      time: performance.now(),
      bytes: total((stream) => stream.bytesReceived ?? stream.bytesSent),
      packets: total((stream) => stream.packetsReceived ?? stream.packetsSent),
      lost: total((stream) => stream.packetsLost),
    };
    const before = this.#previous;
    this.#previous = now;
    if (!before || !streams.length) return;

    const [video] = streams.filter(({ frameWidth }) => frameWidth).sort((a, b) => b.frameWidth - a.frameWidth);
    const lost = Math.max(0, now.lost - before.lost);
    const figures = [
      ...(video ? [`${video.frameWidth}×${video.frameHeight}`, `${Math.round(video.framesPerSecond ?? 0)} fps`] : []),
      `${Math.round((8 * (now.bytes - before.bytes)) / (now.time - before.time))} kbit/s`,
      `${((100 * lost) / Math.max(1, lost + now.packets - before.packets)).toFixed(1)}% loss`,
    ];
    this.#figures.textContent = figures.join(" · ");
  }

  #press(event) {
    if (event.target !== this.element || event.ctrlKey || event.metaKey || event.altKey) return;
    const controls = { Enter: this.#video, f: this.#fullScreen, m: this.#sound, s: this.#snapshot };
    if (event.key === "Escape") this.element.classList.remove("large");
    else if (Object.hasOwn(controls, event.key) && !controls[event.key].hidden) controls[event.key].click();
  }

  // Whoever wants a closer look wants to hear it too.
  #toggleLarge() {
    for (const other of document.querySelectorAll(".tile.large")) if (other !== this.element) other.classList.remove("large");
    if (this.element.classList.toggle("large") && !this.#sound.hidden) this.#setMuted(false);
    this.element.scrollIntoView({ block: "nearest" });
  }

  #toggleFullScreen() {
    if (document.fullscreenElement) document.exitFullscreen();
    else if (this.element.requestFullscreen) this.element.requestFullscreen();
    // An iPhone has full screen only for the video itself.
    else this.#video.webkitEnterFullscreen();
  }

  #setMuted(isMuted) {
    this.#video.muted = isMuted;
    this.#sound.textContent = isMuted ? "Unmute" : "Mute";
    this.#video.play().catch(() => {});
  }

  #saveSnapshot() {
    const canvas = element("canvas", { width: this.#video.videoWidth, height: this.#video.videoHeight });
    canvas.getContext("2d").drawImage(this.#video, 0, 0);
    const time = new Date().toISOString().slice(0, 19).replaceAll(":", "-");
    element("a", { href: canvas.toDataURL("image/jpeg"), download: `${this.label} ${time}.jpg` }).click();
  }
}

// Tiles in the order of their names, so that a camera that comes back is where it was.
export class Grid {
  #element;
  // By the name of their endpoint.
  #tiles = new Map();

  constructor(container) {
    this.#element = container;
    setInterval(() => this.#tiles.forEach((tile) => tile.refresh().catch(() => {})), 1000);
  }

  has(tile) {
    return [...this.#tiles.values()].includes(tile);
  }

  add(endpoint, tile) {
    this.#tiles.get(endpoint)?.close();
    this.#tiles.set(endpoint, tile);
    const sorted = [...this.#tiles.values()].sort((a, b) => a.label.localeCompare(b.label, undefined, { numeric: true }));
    this.#element.insertBefore(tile.element, sorted[sorted.indexOf(tile) + 1]?.element ?? null);
  }

  removeAllOf(user) {
    for (const [endpoint, tile] of this.#tiles) {
      if (tile.user !== user) continue;
      tile.close();
      this.#tiles.delete(endpoint);
    }
  }

  clear() {
    for (const tile of this.#tiles.values()) tile.close();
    this.#tiles.clear();
  }
}
