// Written by peerd-gen from BookingClient.json. Change that file, and generate again.

import Basics

struct BookingInfo: JSONCodable {
  /// The Room server's WebSocket.
  var serverUrl: String
  var room: String

  init(serverUrl: String, room: String = "lobby") {
    self.serverUrl = serverUrl
    self.room = room
  }

  init(decoding json: JSONValue) throws(JSONShapeError) {
    let fields = try FieldReader(json)
    self.serverUrl = try fields.required("server_url", .string)
    self.room = try fields.optional("room", .string) ?? "lobby"
  }

  func encoded() -> JSONValue {
    var fields = FieldWriter()
    fields.add("server_url", self.serverUrl, .string)
    fields.add("room", self.room, .string)
    return fields.json
  }
}

/// A service of your own, which says where each camera belongs.
struct BookingClient: Sendable {
  let transport: any CallTransport

  nonisolated(nonsending) func booking(camera: String) async throws -> BookingInfo {
    let call = RemoteCall("booking", .http(verb: "GET", path: "cameras/\(camera)/booking"))
    return try await call.send(over: self.transport, reading: WireType<BookingInfo>.structure)
  }
}
