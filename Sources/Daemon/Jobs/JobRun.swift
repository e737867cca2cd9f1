import Basics
import Interfaces
import PeerJobs
import PeerRuntime
import RoomServer

/// One run of a job, from its start until it ends or fails. Each retry is a new one.
@ControlActor
protocol JobRun: AnyObject, Sendable {
  /// Settles once the job has its source, folder or port.
  var opened: Promise<Void> { get }
  var state: JobState { get async }
  /// The room server that it runs, or last ran.
  var server: RoomServer? { get }

  /// Returns when the job is done, or the task is cancelled.
  func run() async throws
  /// If the new sources cannot be opened, this throws and the old ones play on.
  func replaceSources(withThoseOf job: PublishJob) async throws
  func apply(_ controls: OutgoingStream.Controls, videoBitrate: Int?) async
}

extension JobRun {
  var server: RoomServer? { nil }

  func replaceSources(withThoseOf job: PublishJob) {}
  func apply(_ controls: OutgoingStream.Controls, videoBitrate: Int?) {}
}

final class PublishRun: JobRun {
  let publication: Publication
  private(set) var server: RoomServer?
  private let job: PublishJob
  private let spec: JobSpec
  private let servers: ServerPool

  init(_ job: PublishJob, spec: JobSpec, sources: SourcePool, servers: ServerPool) {
    publication = Publication(job, sources: sources)
    self.job = job
    self.spec = spec
    self.servers = servers
  }

  var opened: Promise<Void> { publication.opened }

  var state: JobState {
    get async { JobState(await publication.status.state) }
  }

  func run() async throws {
    guard job.destinations.isEmpty else { return try await publication.run() }
    try await servers.whileHosting(job.hosting, for: spec) { server in
      self.server = server
      try await publication.run(in: server)
    }
  }

  func replaceSources(withThoseOf job: PublishJob) async throws {
    try await openingSource { [publication] in
      try await publication.replaceSources(with: job.sources, audioFrom: job.audioFrom)
    }
  }

  func apply(_ controls: OutgoingStream.Controls, videoBitrate: Int?) async {
    await publication.set(controls, videoBitrate: videoBitrate)
  }
}

final class RecordRun: JobRun {
  let recording: Recording
  private let report: @Sendable (Recording.Event) -> Void

  init(_ job: RecordJob, report: @escaping @Sendable (Recording.Event) -> Void) {
    recording = Recording(job)
    self.report = report
  }

  var opened: Promise<Void> { recording.opened }

  var state: JobState {
    get async { JobState(await recording.state) }
  }

  func run() async throws { try await recording.run(report: report) }
}

final class PlayRun: JobRun {
  let playback: Playback

  init(_ job: PlayJob) { playback = Playback(job) }

  var opened: Promise<Void> { playback.opened }

  var state: JobState {
    get async { JobState(await playback.status.state) }
  }

  func run() async throws { try await playback.run() }
}

final class ServeRun: JobRun {
  let opened = Promise<Void>()
  private(set) var server: RoomServer?
  private let configuration: RoomServer.Configuration

  init(_ configuration: RoomServer.Configuration) { self.configuration = configuration }

  var state: JobState { server == nil ? .opening : .live }

  func run() async throws {
    try await configuration.whileServing { @ControlActor @Sendable [self] server in
      self.server = server
      Log.info("The room's page is at \(server.pageURL())")
      opened.succeed(())
      try await Promise<Void>().value
    }
  }
}

extension JobState {
  fileprivate init(_ state: Publication.State) {
    switch state {
    case .opening: self = .opening
    case .connecting: self = .connecting
    case .sending: self = .sending
    case .live: self = .live
    case .reconnecting: self = .reconnecting
    case .ended: self = .ended
    }
  }
}
