// Kurento Room over a WebSocket, and the peer connections that it negotiates.

const PING_INTERVAL = 5000;
const REQUEST_TIMEOUT = 10000;
const OPEN_TIMEOUT = 5000;
const PATH_PATIENCE = 7000;

export const NO_PATH = "No media path. A firewall or a proxy blocks both UDP and TCP to the server's port, or the server needs --public-address. Trying again…";

// A browser takes half a minute to give up, so `warn` is called long before `retry`.
export function whenPathFails(connection, warn, retry) {
  setTimeout(() => ["new", "connecting"].includes(connection.connectionState) && warn(), PATH_PATIENCE);
  connection.addEventListener("connectionstatechange", () => {
    if (connection.connectionState !== "failed") return;
    warn();
    retry();
  });
}

export class Room {
  #socket;
  #iceServers;
  #lastId = 0;
  #waiting = new Map();
  #connections = new Map();

  // `handlers` has a function for each notification of interest, and `closed`.
  constructor(url, iceServers, handlers) {
    this.#socket = new WebSocket(url);
    this.#iceServers = iceServers;
    setTimeout(() => this.#socket.readyState === WebSocket.CONNECTING && this.#socket.close(), OPEN_TIMEOUT);
    const pinger = setInterval(
      () => this.request("ping", { interval: 60000 }).catch(() => this.#socket.close()),
      PING_INTERVAL,
    );
    this.opened = new Promise((resolve) => this.#socket.addEventListener("open", resolve));
    this.#socket.addEventListener("message", ({ data }) => this.#receive(JSON.parse(data), handlers));
    this.#socket.addEventListener("close", () => {
      clearInterval(pinger);
      for (const connection of this.#connections.values()) connection.close();
      for (const { reject } of this.#waiting.values()) reject(new Error("The server went away."));
      handlers.closed();
    });
  }

  request(method, params = {}) {
    const id = ++this.#lastId;
    let timer;
    return new Promise((resolve, reject) => {
      this.#waiting.set(id, { resolve, reject });
      timer = setTimeout(() => reject(new Error(`The server did not answer ${method}.`)), REQUEST_TIMEOUT);
      this.#socket.send(JSON.stringify({ jsonrpc: "2.0", id, method, params }));
    }).finally(() => {
      clearTimeout(timer);
      this.#waiting.delete(id);
    });
  }

  // An endpoint is named after its publisher, and for a further stream after that too.
  connect(endpointName) {
    for (const [name, earlier] of this.#connections) if (earlier.signalingState === "closed") this.#connections.delete(name);
    const connection = new RTCPeerConnection({ bundlePolicy: "max-bundle", iceServers: this.#iceServers });
    connection.addEventListener("icecandidate", ({ candidate }) => {
      if (candidate?.candidate) this.request("onIceCandidate", { endpointName, ...candidate.toJSON() }).catch(() => {});
    });
    this.#connections.set(endpointName, connection);
    return connection;
  }

  async negotiate(connection, method, params) {
    await connection.setLocalDescription();
    const { sdpAnswer } = await this.request(method, { ...params, sdpOffer: connection.localDescription.sdp });
    await connection.setRemoteDescription({ type: "answer", sdp: sdpAnswer });
  }

  close() {
    this.#socket.close(1000);
  }

  async #receive({ id, result, error, method, params }, handlers) {
    // A reply's continuation runs before the next message, so an answer is always applied before its candidates.
    if (error) this.#waiting.get(id)?.reject(Object.assign(new Error(error.message), { code: error.code }));
    else if (!method) this.#waiting.get(id)?.resolve(result);
    else if (method === "iceCandidate") await this.#connections.get(params.endpointName)?.addIceCandidate(params).catch(() => {});
    else if (Object.hasOwn(handlers, method)) handlers[method](params);
  }
}
