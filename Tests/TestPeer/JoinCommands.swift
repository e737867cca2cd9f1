import PeerKit

/// `JoinedRoom`, at any kind of server.
actor JoinCommands {
  private var stop: AsyncStream<Void>.Continuation?

  func run(_ name: String, _ command: JSONValue) async throws -> JSONValue {
    let url = command.text("url")
    switch name {
    case "join.names": return .array(try await JoinedRoom.names(at: url).map(JSONValue.string))
    case "join.publish":
      let clip = try await SourceStream([.file(command.text("source"))])
      return JSONValue(try await Self.publish(clip, at: url, in: command.text("room"), until: stopped()))
    case "join.stop":
      stop?.finish()
      return .null
    case "join.receive":
      return .string(try await Self.receive(command["pictures"]?.integer ?? 0, at: url, in: command.text("room")))
    default: throw UnknownCommand()
    }
  }

  private func stopped() -> AsyncStream<Void> { AsyncStream { stop = $0 } }

  /// Returns the number of frames that were sent.
  private static func publish(_ clip: SourceStream, at url: String, in room: String, until stopped: AsyncStream<Void>)
    async throws -> Int?
  {
    try await JoinedRoom.join(url, as: Seat(room: room, user: "ana")) { room in
      try await room.publish(clip.stream) { session in
        let playing = Task { try await clip.play() }
        defer { playing.cancel() }
        while await session.statistics.outbound[.video]?.packetsLost == nil {
          try await Task.sleep(for: .milliseconds(50))
        }
        emit(["event": "heard"])
        for await _ in stopped {}
        return await session.statistics.outbound[.video]?.framesSent
      }
    }
  }

  /// Returns the publisher's name.
  private static func receive(_ pictures: Int, at url: String, in room: String) async throws -> String {
    try await JoinedRoom.join(url, as: Seat(room: room, user: "ben")) { room in
      let stream = try await room.firstStream()
      try await room.receive(stream) { session in
        await withTaskGroup { group in
          for track in session.tracks {
            group.addTask {
              let frames = track.decodedFrames().prefix(track.kind == .video ? pictures : 2 * pictures)
              for await frame in frames { emit(describe(frame, of: track, on: "joined")) }
            }
          }
        }
      }
      return stream.user
    }
  }
}
