import Basics
import PeerJobs

extension Command {
  static let rooms = Command(
    name: "rooms", operands: "URL", summary: "List the open rooms of a server", settings: Seat.accessSettings,
    examples: [
      "peerd rooms ws://127.0.0.1:8443/room", "peerd rooms janus+wss://example.org:8989",
      "peerd rooms https://example.org:8443 --json",
    ]
  ) { settings, output in
    guard let url = settings.operands.first else { throw UsageError.required("The server's URL") }
    if let extra = settings.operands.dropFirst().first { throw UsageError.unexpectedOperand(extra) }
    let server = try ServerAddress(url, as: Seat(settings))
    return {
      let names = try await server.rooms()
      if names.isEmpty { Log.info("No room is open.") }
      output.result(
        json: ["rooms": .array(names.map(JSONValue.string))],
        text: names.isEmpty ? nil : names.map(\.printable).joined(separator: "\n"))
    }
  }
}
