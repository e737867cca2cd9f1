import Basics
import MediaIO
import PeerCore
import PeerTracks

/// One stream of a job: its share of an open playlist, behind track sources that stay the same through every change.
package actor OutgoingStream {
  /// What can be changed while it plays.
  package struct Controls: Sendable, Equatable {
    package var isPaused = false
    package var muted: Set<MediaKind> = []

    package init() {}
  }

  /// A source stops with the last frame that begins within the duration.
  private static let endMargin = Duration.seconds(1)

  package nonisolated let trackSources: [MediaKind: SwitchedSource]

  private let pool: SourcePool
  private let duration: Duration?
  private var playlist: Playlist
  private var shape: OpenPlaylist.Shape
  private var capture: OpenPlaylist
  private var user: Int
  private var isPaused = false
  private var isClosed = false
  private var start: Instant?
  /// What the track sources are switched to.
  private var sent: LocalStream?
  private var changed = Promise<Void>()
  /// The encoders in use.
  package private(set) var stream: LocalStream

  package init(_ job: PublishJob, from pool: SourcePool) async throws {
    PeerConnection.warmUp
    let playlist = job.playlist
    let capture = try await pool.open(playlist, kinds: nil)
    do {
      let codecs = try job.encoding.videoCodecs(for: capture.programme)
      let shape = OpenPlaylist.Shape(
        encoding: job.encoding, kinds: capture.programme.kinds, videoCodecs: codecs, muted: [])
      let user = capture.addUser()
      let stream = capture.stream(shape, for: user)
      trackSources = stream.feeds.mapValues { SwitchedSource(codecs: $0.codecs) }
      self.pool = pool
      self.playlist = playlist
      self.shape = shape
      self.capture = capture
      self.user = user
      self.stream = stream
      duration = job.duration
      sent = stream
      for (kind, feed) in trackSources { feed.change(to: stream.feeds[kind]) }
    } catch {
      pool.release(capture)
      throw error
    }
  }

  var summaries: [SourceSummary.Track] { capture.programme.tracks }

  var status: (source: SourceState, position: Duration, length: Duration?) {
    let status = capture.status
    let state = status?.state == .paused ? nil : status?.state
    return (isPaused ? .paused : state ?? .playing, status?.position ?? .zero, status?.length)
  }

  /// Returns when the sources end, or the job's duration is over.
  package func play() async throws {
    start = .now
    capture.setPlaying(!isPaused, for: user, limit: duration)
    while true {
      let changed = changed
      let left = capture.isShared ? timeLeft : nil
      let ends: [@Sendable () async throws -> Void] = [
        { [capture, stream] in try await capture.finished.value(unless: [stream.failure]) },
        { try await changed.value },
        { try await sleepInSteps(for: left) },
      ]
      try await race(ends)
      if changed.result == nil { return }
    }
  }

  package func close() async {
    guard !isClosed else { return }
    isClosed = true
    for feed in trackSources.values { feed.change(to: nil) }
    capture.removeUser(user)
    pool.release(capture)
    if capture.finished.result != nil { await capture.programme.close() }
  }

  /// If the new sources cannot be opened, this throws and the old ones play on.
  func follow(sources: [Source], audioFrom: Source?) async throws {
    var wanted = playlist
    (wanted.sources, wanted.audioFrom) = (sources, audioFrom)
    let opened = try await pool.open(wanted, kinds: shape.kinds)
    guard !isClosed else { return pool.release(opened) }
    let previous = (capture: capture, user: user)
    (playlist, capture, user) = (wanted, opened, opened.addUser())
    reroute()
    previous.capture.removeUser(previous.user)
    pool.release(previous.capture)
  }

  func follow(_ controls: Controls, videoBitrate: Int?) {
    let before = (shape, isPaused)
    (shape.muted, shape.encoding.videoBitrate, isPaused) = (controls.muted, videoBitrate, controls.isPaused)
    if !isClosed, before != (shape, isPaused) { reroute() }
  }

  /// From now on the video is fit for Kurento. If it must be copied, there is nothing to choose.
  func suit(_ wanted: KurentoProfile) {
    guard !isClosed, shape.encoding.copy != .always else { return }
    var profile = shape.kurento ?? KurentoProfile()
    profile.encodesH264 = profile.encodesH264 || wanted.encodesH264
    guard profile != shape.kurento else { return }
    shape.kurento = profile
    reroute()
  }

  func nextPicture() async throws -> VideoFrame { try await capture.nextPicture() }

  var isOutOfTime: Bool { timeLeft.map { $0 < Self.endMargin } ?? false }

  private var timeLeft: Duration? { duration.map { $0 - (.now - (start ?? .now)) } }

  private func reroute() {
    if let format = stream.fixedFormat { shape.kurento?.h264Format = format }
    stream = capture.stream(shape, for: user)
    // A source that is this job's alone just stops, and so loses no frame.
    let wanted = isPaused && capture.isShared ? nil : stream
    if wanted !== sent { for (kind, feed) in trackSources { feed.change(to: wanted?.feeds[kind]) } }
    sent = wanted
    capture.setPlaying(start != nil && !isPaused, for: user, limit: timeLeft)
    changed.succeed(())
    changed = Promise()
  }
}

package typealias Playout = OutgoingStream
