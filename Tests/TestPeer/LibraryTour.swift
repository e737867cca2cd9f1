import Foundation
import PeerKit
import Synchronization

/// Uses the library's conveniences against a server of its own, and returns what it saw.
@ControlActor
func tourOfTheLibrary() async throws -> JSONValue {
  struct Join: Codable { let user, room: String }
  struct Joined: Codable { let server: String }

  let warnings = Mutex<[String]>([])
  PeerLog.redirect { _, message in warnings.withLock { $0.append(message) } }
  var configuration = RoomServer.Configuration()
  configuration.listen = "0.0.0.0:0"
  var server: RoomServer? = try RoomServer(configuration: configuration)
  let url = URL(string: server!.url.replacing("ws:", with: "http:"))!

  let room = try RoomClient(url: url, room: "lab", user: "ana")
  let wasConnected = room.isConnected
  try await room.join()
  let rpc = try JSONRPCClient(url: url)
  let (user, interval) = ("ben", 60_000)
  let joined: Joined = try await rpc.request("joinRoom", params: Join(user: user, room: "lab"))
  let pong = try await rpc.request("ping", params: ["interval": interval, "from": user])
  let connections = [wasConnected, room.isConnected]

  server = nil
  for await event in room.events { if case .roomClosed = event { break } }
  configuration.listen = "127.0.0.1:\(url.port!)"
  var successor: RoomServer?
  while successor == nil {
    try await Task.sleep(for: .milliseconds(20))
    successor = try? RoomServer(configuration: configuration)
  }
  await successor?.stop()
  PeerLog.flush()
  return try JSONValue(object: [
    "server": joined.server, "pong": pong["value"], "connections": connections, "warnings": warnings.withLock { $0 },
  ])
}
