import PeerKit

/// One publish job.
actor JobCommands {
  private var publication: Publication?

  func run(_ name: String, _ command: JSONValue) async throws -> JSONValue {
    switch name {
    case "job.start":
      var job = PublishJob(sources: [Source(command.text("source"))], to: [command.text("url")])
      job.loops = true
      let started = Publication(job)
      publication = started
      Task { try await started.run() }
    case "job.replace": try await publication?.replaceSources(with: [Source(command.text("source"))])
    case "job.pause": await publication?.setPaused(command["paused"] == true)
    case "job.mute": await publication?.setMuted(command["muted"] == true, command["kind"] == "audio" ? .audio : .video)
    case "job.source": return JSONValue(await publication.map { $0 }?.status.source.description)
    default: throw UnknownCommand()
    }
    return .null
  }
}

extension SourceState {
  fileprivate var description: String { String(describing: self) }
}
