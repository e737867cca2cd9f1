import Basics
import PeerJobs
import RoomServer

extension Command {
  static let serve = Command(
    name: "serve", operands: "",
    summary: "Run a Room, Tree, WHIP and WHEP server, with a web page to watch, publish and chat",
    settings: RoomServer.Configuration.settings + [.mediaThreads],
    mainOptions: ["listen", "token-file", "secret-file", "tls-cert", "tls-key", "public-address"],
    examples: ["peerd serve", "peerd serve --listen 0.0.0.0:8443"]
  ) { settings, output in
    try settings.refuseOperands()
    let configuration = try RoomServer.Configuration(settings)
    return {
      try await configuration.whileServing { server in
        await output.announce(server, room: nil)
        let url = await server.url
        let access = await server.needsToken ? " --token TOKEN" : ""
        Log.info("Publish to it with: peerd publish test --to \(url)\(access)")
        _ = try? await Promise<Void>().value  // Until cancelled.
      }
    }
  }
}

extension Output {
  func announce(_ server: RoomServer, room: String?) async {
    let page = await server.pageURL(room: room)
    let url = await server.url
    let access = await server.needsToken ? (room == nil ? "?" : "&") + "token=TOKEN" : ""
    result(json: ["event": "listening", "page": .string(page), "url": .string(url)], text: "Open \(page)\(access)")
  }
}
