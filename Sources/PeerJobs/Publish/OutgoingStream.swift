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
  private var variant: OpenPlaylist.Variant
  private var openPlaylist: OpenPlaylist
  private var consumer: Int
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
    let openPlaylist = try await pool.open(playlist, kinds: nil)
    do {
      let codecs = try job.encoding.videoCodecs(for: openPlaylist.openSources)
      let variant = OpenPlaylist.Variant(
        encoding: job.encoding, kinds: openPlaylist.openSources.kinds, videoCodecs: codecs, muted: [])
      let consumer = openPlaylist.addConsumer()
      let stream = openPlaylist.stream(variant, for: consumer)
      trackSources = stream.sources.mapValues { SwitchedSource(codecs: $0.codecs) }
      self.pool = pool
      self.playlist = playlist
      self.variant = variant
      self.openPlaylist = openPlaylist
      self.consumer = consumer
      self.stream = stream
      duration = job.duration
      sent = stream
      for (kind, source) in trackSources { source.change(to: stream.sources[kind]) }
    } catch {
      pool.release(openPlaylist)
      throw error
    }
  }

  var summaries: [SourceSummary.Track] { openPlaylist.openSources.tracks }

  var status: (source: SourceState, position: Duration, length: Duration?) {
    let status = openPlaylist.status
    let state = status?.state == .paused ? nil : status?.state
    return (isPaused ? .paused : state ?? .playing, status?.position ?? .zero, status?.length)
  }

  /// Returns when the sources end, or the job's duration is over.
  package func play() async throws {
    start = .now
    openPlaylist.setPlaying(!isPaused, for: consumer, limit: duration)
    while true {
      let changed = changed
      let left = openPlaylist.isShared ? timeLeft : nil
      let ends: [@Sendable () async throws -> Void] = [
        { [openPlaylist, stream] in try await openPlaylist.finished.value(unless: [stream.failure]) },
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
    for source in trackSources.values { source.change(to: nil) }
    openPlaylist.removeConsumer(consumer)
    pool.release(openPlaylist)
    if openPlaylist.finished.result != nil { await openPlaylist.openSources.close() }
  }

  /// If the new sources cannot be opened, this throws and the old ones play on.
  func follow(sources: [Source], audioFrom: Source?) async throws {
    var wanted = playlist
    wanted.sources = sources
    wanted.audioFrom = audioFrom
    let opened = try await pool.open(wanted, kinds: variant.kinds)
    guard !isClosed else { return pool.release(opened) }
    let previous = (openPlaylist: openPlaylist, consumer: consumer)
    playlist = wanted
    openPlaylist = opened
    consumer = opened.addConsumer()
    reroute()
    previous.openPlaylist.removeConsumer(previous.consumer)
    pool.release(previous.openPlaylist)
  }

  func follow(_ controls: Controls, videoBitrate: Int?) {
    let before = (variant, isPaused)
    variant.muted = controls.muted
    variant.encoding.videoBitrate = videoBitrate
    isPaused = controls.isPaused
    if !isClosed, before != (variant, isPaused) { reroute() }
  }

  /// From now on the video is fit for Kurento. If it must be copied, there is nothing to choose.
  func suit(_ wanted: KurentoProfile) {
    guard !isClosed, variant.encoding.copy != .always else { return }
    var profile = variant.kurento ?? KurentoProfile()
    profile.encodesH264 = profile.encodesH264 || wanted.encodesH264
    guard profile != variant.kurento else { return }
    variant.kurento = profile
    reroute()
  }

  func nextFrame() async throws -> VideoFrame { try await openPlaylist.nextFrame() }

  var isOutOfTime: Bool { timeLeft.map { $0 < Self.endMargin } ?? false }

  private var timeLeft: Duration? { duration.map { $0 - (.now - (start ?? .now)) } }

  private func reroute() {
    if let format = stream.fixedFormat { variant.kurento?.h264Format = format }
    stream = openPlaylist.stream(variant, for: consumer)
    // A source that is this job's alone just stops, and so loses no frame.
    let wanted = isPaused && openPlaylist.isShared ? nil : stream
    if wanted !== sent { for (kind, source) in trackSources { source.change(to: wanted?.sources[kind]) } }
    sent = wanted
    openPlaylist.setPlaying(start != nil && !isPaused, for: consumer, limit: timeLeft)
    changed.succeed(())
    changed = Promise()
  }
}
