// One participant's picture, name and live figures. Text from others is only ever set as text.

export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

export class Tile {
  #video = element("video", { autoplay: true, muted: true, playsInline: true });
  #figures = element("span", { className: "figures" });
  #note = element("p", { className: "note" }, "Connecting…");
  #sound = element("button", { className: "sound", type: "button" }, "Unmute");
  #previous;

  constructor(name, connection, stream, { isOwn = false } = {}) {
    this.connection = connection;
    this.#video.srcObject = stream;
    const caption = element("figcaption", {}, element("bdi", { className: "name" }, isOwn ? `${name} (you)` : name), this.#figures);
    this.element = element("figure", { className: "tile" }, this.#video, this.#note, this.#sound, caption);
    this.element.dataset.user = name;
    this.#video.addEventListener("resize", () => this.#video.videoWidth && this.say(""));
    this.#sound.hidden = isOwn;
    if (!isOwn) for (const control of [this.#video, this.#sound]) control.addEventListener("click", () => this.#toggleSound());
  }

  say(text) {
    this.#note.textContent = text;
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

    const video = streams.find(({ kind, frameWidth }) => kind === "video" && frameWidth);
    const lost = Math.max(0, now.lost - before.lost);
    const figures = [
      ...(video ? [`${video.frameWidth}×${video.frameHeight}`, `${Math.round(video.framesPerSecond ?? 0)} fps`] : []),
      `${Math.round((8 * (now.bytes - before.bytes)) / (now.time - before.time))} kbit/s`,
      `${((100 * lost) / Math.max(1, lost + now.packets - before.packets)).toFixed(1)}% loss`,
    ];
    this.#figures.textContent = figures.join(" · ");
  }

  #toggleSound() {
    this.#video.muted = !this.#video.muted;
    this.#sound.textContent = this.#video.muted ? "Unmute" : "Mute";
    this.#video.play().catch(() => {});
  }
}
