// One stream's video, name and live figures. Text from others is only ever set as text.

export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

export class Tile {
  #video = element("video", { autoplay: true, muted: true, playsInline: true });
  #figures = element("span", { className: "figures" });
  #note = element("p", { className: "note" }, "Connecting…");
  #muteButton = element("button", { className: "sound", type: "button" }, "Unmute");
  #previous;

  // `streamName` is left out for a main stream.
  constructor(user, connection, stream, { streamName, isOwn = false } = {}) {
    this.user = user;
    this.connection = connection;
    this.#video.srcObject = stream;
    const label = streamName ? `${user} · ${streamName}` : user;
    const caption = element("figcaption", {}, element("bdi", { className: "name" }, isOwn ? `${user} (you)` : label), this.#figures);
    this.element = element("figure", { className: "tile" }, this.#video, this.#note, this.#muteButton, caption);
    this.element.dataset.user = user;
    this.#video.addEventListener("resize", () => this.#video.videoWidth && this.say(""));
    this.#muteButton.hidden = isOwn;
    if (!isOwn) for (const control of [this.#video, this.#muteButton]) control.addEventListener("click", () => this.#toggleMute());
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

  #toggleMute() {
    this.#video.muted = !this.#video.muted;
    this.#muteButton.textContent = this.#video.muted ? "Unmute" : "Mute";
    this.#video.play().catch(() => {});
  }
}
