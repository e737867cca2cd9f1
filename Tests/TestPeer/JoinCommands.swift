import PeerKit

/// `JoinedRoom`, `Call` and `Playback`, at any kind of server.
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
    case "join.parrot": return JSONValue(try await Self.parrot(at: url, saying: command["samples"]?.integer ?? 0))
    case "join.play":
      var job = PlayJob(from: url, to: .speaker(command.text("device")), seat: Seat(user: "ear"))
      job.only = ["parrot"]
      job.duration = .seconds(3)
      try await Playback(job).run()
      return .null
    default: throw UnknownCommand()
    }
  }

  private func stopped() -> AsyncStream<Void> { AsyncStream { stop = $0 } }

  /// Says back what Ana says. Returns the number of others in the room.
  private static func parrot(at url: String, saying samples: Int) async throws -> Int {
    try await Call.join(url, as: Seat(user: "parrot")) { call in
      let format = AudioFormat(rate: 16_000)
      var left = samples
      for try await heard in try call.audio(of: "ana", format: format) {
        try call.queue(heard.samples, format: format)
        left -= heard.samples.count
        if left <= 0 { break }
      }
      return await call.participants.count
    }
  }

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
