import Basics
import MediaIO
import PeerCore
import PeerTracks
import Synchronization

/// One stream of a job: its share of an open playlist, behind track sources that stay the same through every change.
package actor OutgoingStream {
  /// What can be changed while it plays.
  package struct Controls: Sendable, Equatable {
    package var isPaused = false
    package var muted: Set<MediaKind> = []

    package init() {}
  }

  /// Its place at an open playlist.
  private struct Share {
    let openPlaylist: OpenPlaylist
    let consumer: Int

    init(of openPlaylist: OpenPlaylist) {
      self.openPlaylist = openPlaylist
      consumer = openPlaylist.addConsumer()
    }

    func release(to pool: SourcePool) {
      openPlaylist.removeConsumer(consumer)
      pool.release(openPlaylist)
    }
  }

  /// A source stops with the last frame that begins within the duration.
  private static let endMargin = Duration.seconds(1)
  /// A source that takes longer to open for a viewer counts as having no signal.
  private static let maxWakingTime = Duration.seconds(5)

  package nonisolated let trackSources: [MediaKind: SwitchedSource]
  /// Of a simulcast.
  nonisolated let lowerLayers: [SwitchedSource]

  private let pool: SourcePool
  private let duration: Duration?
  private var playlist: Playlist
  private var variant: OpenPlaylist.Variant
  /// Nil while the sources of an on-demand job are closed.
  private var share: Share? { didSet { played.withLock { [share] in $0 = share?.openPlaylist } } }
  private let played: Mutex<OpenPlaylist?>
  private var wakingSince: Instant?
  private var isPaused = false
  private var isClosed = false
  private var start: Instant?
  /// What the track sources are switched to.
  private var sent: LocalStream?
  private var changed = Promise<Void>()
  /// The encoders in use.
  package private(set) var stream: LocalStream

  /// On demand, files are looked into and closed again. Devices and streams are not touched, so their tracks are a guess.
  package init(_ job: PublishJob, from pool: SourcePool) async throws {
    PeerConnection.warmUp
    let playlist = job.playlist
    let guessedKinds = job.isOnDemand ? try await playlist.kindsWithoutOpening : nil
    let variant: OpenPlaylist.Variant
    var share: Share?
    if let guessedKinds {
      let codecs = try job.encoding.videoCodecs(guessingFor: playlist.sources[0])
      variant = OpenPlaylist.Variant(encoding: job.encoding, kinds: guessedKinds, videoCodecs: codecs, muted: [])
    } else {
      let opened = try await pool.open(playlist, kinds: nil)
      defer { if share == nil { pool.release(opened) } }
      // With a right guess, a camera that is not there yet is copied later on the same connection.
      let codecs =
        opened.openSources.wasAbsent
        ? try job.encoding.videoCodecs(guessingFor: playlist.sources[0])
        : try job.encoding.videoCodecs(for: opened.openSources)
      variant = OpenPlaylist.Variant(
        encoding: job.encoding, kinds: opened.openSources.kinds, videoCodecs: codecs, muted: [])
      if !job.isOnDemand { share = Share(of: opened) }
    }
    let stream = share.map { $0.openPlaylist.stream(variant, for: $0.consumer) } ?? variant.makeStream()
    trackSources = stream.sources.mapValues { SwitchedSource(codecs: $0.codecs) }
    lowerLayers = stream.lowerLayers.map { SwitchedSource(codecs: $0.codecs) }
    self.pool = pool
    self.playlist = playlist
    self.variant = variant
    self.share = share
    played = Mutex(share?.openPlaylist)
    self.stream = stream
    duration = job.duration
    sent = stream
    send(stream)
  }

  var summaries: [SourceSummary.Track] {
    guard let sources = share?.openPlaylist.openSources else { return [] }
    return sources.tracks.isEmpty ? (try? sources.arrival.result?.get().tracks) ?? [] : sources.tracks
  }

  var isIdle: Bool { share == nil && wakingSince == nil }

  nonisolated var lacksSignal: Bool {
    if case .noSignal? = played.withLock({ $0 })?.status?.state { true } else { false }
  }

  var status: (source: SourceState, position: Duration, length: Duration?) {
    if let wakingSince, .now - wakingSince > Self.maxWakingTime {
      return (.noSignal(.stalled(name: playlist.sources[0].description)), .zero, nil)
    }
    let status = share?.openPlaylist.status
    let state = status?.state == .paused ? nil : status?.state
    return (isPaused || isIdle ? .paused : state ?? .playing, status?.position ?? .zero, status?.length)
  }

  /// Returns when the sources end, or the job's duration is over.
  package func play() async throws {
    start = .now
    if let share { share.openPlaylist.setPlaying(!isPaused, for: share.consumer, limit: duration) }
    while true {
      let changed = changed
      let left = share?.openPlaylist.isShared == false ? nil : timeLeft
      let finished = share?.openPlaylist.finished ?? Promise()
      let ends: [@Sendable () async throws -> Void] = [
        { [stream] in try await finished.value(unless: [stream.failure]) },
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
    send(nil)
    guard let share else { return }
    share.release(to: pool)
    if share.openPlaylist.finished.result != nil { await share.openPlaylist.openSources.close() }
  }

  /// Opens the sources of an on-demand job.
  func wake() async throws {
    wakingSince = .now
    defer { wakingSince = nil }
    // The sources may be replaced meanwhile.
    while share == nil, !isClosed {
      let wanted = playlist
      let opened = try await pool.open(wanted, kinds: variant.kinds)
      if wanted == playlist { take(opened) } else { pool.release(opened) }
    }
  }

  /// Closes them again. From now on it offers the codec that they have turned out to suit.
  func rest() async {
    guard !isClosed, let share = share.take() else { return }
    let sources = share.openPlaylist.openSources
    if sources.arrival.result != nil { trackSources[.video]?.prefer(sources.copiedVideoCodec ?? .vp8) }
    reroute()
    share.release(to: pool)
    if share.openPlaylist.finished.result != nil { await sources.close() }
  }

  /// Waits for a source that was absent at first, and from then on offers the codec in which it can be copied.
  func preferCodecOnArrival() async throws {
    guard let awaited = share?.openPlaylist, awaited.openSources.wasAbsent else { return }
    _ = try await awaited.openSources.arrival.value
    guard share?.openPlaylist === awaited, let codec = awaited.openSources.copiedVideoCodec else { return }
    trackSources[.video]?.prefer(codec)
  }

  /// If the new sources cannot be opened, this throws and the old ones play on.
  func follow(sources: [Source], audioFrom: Source?) async throws {
    var wanted = playlist
    wanted.sources = sources
    wanted.audioFrom = audioFrom
    if share == nil, try await wanted.kindsWithoutOpening != nil, share == nil {
      playlist = wanted
      return
    }
    let opened = try await pool.open(wanted, kinds: variant.kinds)
    playlist = wanted
    if share == nil { pool.release(opened) } else { take(opened) }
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
    // Kurento would hold H.264 to the size of the card for good.
    if share?.openPlaylist.openSources.wasAbsent == true { trackSources[.video]?.prefer(.vp8) }
    var profile = variant.kurento ?? KurentoProfile()
    profile.encodesH264 = profile.encodesH264 || wanted.encodesH264
    guard profile != variant.kurento else { return }
    variant.kurento = profile
    reroute()
  }

  func interrupt() { share?.openPlaylist.interrupt() }

  func nextFrame() async throws -> VideoFrame {
    guard let share else { throw SnapshotError.notPlaying }
    return try await share.openPlaylist.nextFrame()
  }

  var isOutOfTime: Bool { timeLeft.map { $0 < Self.endMargin } ?? false }

  private var timeLeft: Duration? { duration.map { $0 - (.now - (start ?? .now)) } }

  private func take(_ opened: OpenPlaylist) {
    guard !isClosed else { return pool.release(opened) }
    let previous = share
    share = Share(of: opened)
    reroute()
    previous?.release(to: pool)
  }

  private nonisolated func send(_ stream: LocalStream?) {
    for (kind, source) in trackSources { source.change(to: stream?.sources[kind]) }
    for (index, layer) in lowerLayers.enumerated() { layer.change(to: stream?.lowerLayers[index]) }
  }

  private func reroute() {
    if let format = stream.fixedFormat { variant.kurento?.h264Format = format }
    stream = share.map { $0.openPlaylist.stream(variant, for: $0.consumer) } ?? variant.makeStream()
    // A source that is this job's alone just stops, and so loses no frame.
    let wanted = isPaused && share?.openPlaylist.isShared == true ? nil : stream
    if wanted !== sent { send(wanted) }
    sent = wanted
    if let share { share.openPlaylist.setPlaying(start != nil && !isPaused, for: share.consumer, limit: timeLeft) }
    changed.succeed(())
    changed = Promise()
  }
}

extension OpenSources {
  /// Whether the first source was not there when it was opened.
  fileprivate var wasAbsent: Bool { if case .failure = firstSummary { true } else { false } }
}
