// Written by peerd-gen from RoomDirectory.json. Change that file, and generate again.

import Basics

/// What a Room server tells over HTTP, beside its WebSocket.
package struct RoomDirectory: Sendable {
  package let transport: any CallTransport

  package init(transport: any CallTransport) {
    self.transport = transport
  }

  /// The names of the open rooms.
  package nonisolated(nonsending) func getAllRooms() async throws -> [String] {
    let call = RemoteCall("getAllRooms", .http(verb: "GET", path: "getAllRooms"))
    return try await call.send(over: self.transport, reading: WireType<[String]>.array(.string))
  }
}
