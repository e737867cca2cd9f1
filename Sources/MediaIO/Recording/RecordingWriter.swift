import Basics

/// Turns one participant's frames into files: decides when each begins and ends, and what tracks it has.
///
/// It is told the time, and blocks on the disk.
package final class RecordingWriter {
  package enum Event: Sendable {
    case opened(path: String)
    case closed(path: String, Manifest)
    case needsKeyFrame
    /// A frame was left out here, and is counted in the manifest.
    case dropped(MediaDrop)
  }

  /// How often what was received is made playable.
  package static let flushInterval = Duration.milliseconds(400)
  /// How long a file waits for its second track before it starts with one.
  private static let trackWait = Duration.seconds(1)
  /// A track that comes within these bounds is added to the file. A later one starts a new file.
  private static let maxRewriteDuration = Duration.seconds(30)
  private static let maxRewriteBytes = 16 << 20
  /// A longer break in all tracks ends the file, instead of being filled.
  private static let maxBreak = Duration.seconds(600)
  /// Asking for a key frame can make a publisher encode what it would copy. So a file that is due waits for the
  /// source's own, until this long after the last one.
  private static let maxKeyFrameWait = Duration.seconds(10)
  /// A file whose video has stopped for this long is cut without a key frame.
  private static let maxVideoPause = Duration.seconds(5)

  private let options: RecordingOptions
  private let folder: RecordingFolder
  private let report: (Event) -> Void
  private var seen = FileLayout()
  private var segment: Segment?
  /// Every frame of the current file, for as long as a track is still awaited.
  private var opening: (entries: [RecordedFrame], bytes: Int, since: Instant)?
  private var lastKeyFrame = Instant.zero
  private var lastKeyFrameRequest: Instant?
  /// How long the current file was when it became due to end.
  private var dueLength: Duration?
  /// What was dropped while there was no file. The next manifest gets it.
  private var unfiledDrops = DropCounts()
  /// Since when the source has had no signal.
  private var outageStart: Instant?

  package init(_ options: RecordingOptions, report: @escaping (Event) -> Void) throws(RecordingError) {
    self.options = options
    self.report = report
    folder = try RecordingFolder(creating: options.folder)
  }

  /// Whether frames should come without delay, since the time to ask for a key frame may be near.
  var isAboutToCut: Bool {
    guard let segment, segment.layout.video != nil, let maxDuration = options.maxFileDuration else { return false }
    return segment.manifest.duration + Self.flushInterval * 2 >= maxDuration
  }

  package func add(_ frame: EncodedFrame, at now: Instant) throws(RecordingError) {
    let described = frame.kind == .video && frame.isKeyFrame ? FileLayout.Video(keyFrame: frame) : nil
    let entry = RecordedFrame(frame: frame, size: described?.size)
    if let described {
      try endOpening(unlessItTakes: described.codec)
      seen.video = described
      lastKeyFrame = entry.time
    } else if entry.kind == .audio {
      try endOpening(unlessItTakes: frame.mediaCodec)
      seen.audio = frame.mediaCodec
    } else if seen.video?.codec != frame.mediaCodec {
      drop(MediaDrop(.video, frame.isKeyFrame ? .damaged : .noKeyFrame))
      return requestKeyFrame(at: now)
    }

    if segment == nil && opening == nil { opening = ([], 0, now) }
    guard opening != nil else { return try continueRecording(with: entry, at: now) }
    opening?.entries.append(entry)
    opening?.bytes += frame.data.count
    try continueOpening(with: entry, at: now)
  }

  /// Adds what was dropped before it got here to the manifest.
  package func count(_ drops: DropCounts) {
    if let segment { segment.count(drops) } else { unfiledDrops.add(drops) }
  }

  /// Marks in the manifests where the source has no signal, so that a card in its place does not pass for footage.
  package func noteSignal(isLost: Bool, at time: Instant) {
    guard isLost != (outageStart != nil) else { return }
    outageStart = isLost ? time : nil
    segment?.noteSignal(isLost: isLost, at: time)
  }

  /// Call it every `flushInterval`.
  package func flush(at now: Instant) throws(RecordingError) {
    if segment == nil, let opening, now - opening.since >= Self.trackWait { try begin() }
    try segment?.flush()
  }

  package func finish() throws(RecordingError) {
    if segment == nil, opening != nil { try begin() }
    opening = nil
    try segment?.finish()
    guard let segment = segment.take() else { return }
    report(.closed(path: folder.path(of: segment.manifest.file), segment.manifest))
  }

  /// Call it after an error. A file that got no media is removed.
  package func abandon() { segment.take()?.removeIfEmpty() }

  private var hasEveryTrack: Bool { options.codecs.allSatisfy { seen.codec(of: $0.kind) != nil } }

  /// A track in a codec that the file cannot take gets a file of its own, as it would later on.
  private func endOpening(unlessItTakes codec: MediaCodec) throws(RecordingError) {
    guard opening != nil else { return }
    if let earlier = seen.codec(of: codec.kind), earlier != codec {
      if segment == nil { try begin() }
      opening = nil
    } else if segment?.canHold(codec) == false {
      opening = nil
    }
  }

  private func continueOpening(with entry: RecordedFrame, at now: Instant) throws(RecordingError) {
    guard let (_, bytes, since) = opening else { return }
    // While video catches up on a backlog, it has to be sorted in ahead of the audio that has come.
    let isCatchingUp = entry.kind == .audio || now - entry.time > Self.trackWait
    if let segment, hasEveryTrack {
      try segment.rewrite(as: seen, entries: Self.interleaved(opening?.entries ?? []))
    } else if let segment {
      try segment.write(entry)
    } else if hasEveryTrack && !(isCatchingUp && seen.video != nil) || bytes > Self.maxRewriteBytes {
      try begin()
    }
    let isPastRewriting =
      now - since > min(Self.maxRewriteDuration, options.maxFileDuration ?? Self.maxRewriteDuration)
      || bytes > Self.maxRewriteBytes
    if segment != nil, hasEveryTrack || isPastRewriting { opening = nil }
  }

  private func begin() throws(RecordingError) {
    guard let entries = opening?.entries, let origin = entries.map(\.time).min() else { return }
    if hasEveryTrack { opening = nil }
    let segment = try open(at: origin)
    for entry in Self.interleaved(entries) { try segment.write(entry) }
  }

  private func continueRecording(with entry: RecordedFrame, at now: Instant) throws(RecordingError) {
    guard var current = segment else { return }
    let time = entry.time
    if time - current.origin - current.manifest.duration > Self.maxBreak {
      try finish()
      seen = FileLayout()
      return try add(entry.frame, at: now)
    }
    if isDue(current, at: time) {
      // Audio alone can be cut anywhere, and so can a file whose video has stopped.
      let hasNoVideo = current.videoEnd.map { time - $0 > Self.maxVideoPause } ?? (seen.video == nil)
      if entry.size != nil || hasNoVideo && entry.kind == .audio {
        let origin = min(time, current.audioEnd ?? time)
        try finish()
        if entry.size == nil { seen.video = nil }
        current = try open(at: origin)
      } else if lacksTrack(current) || isKeyFrameOverdue(in: current, at: entry) {
        requestKeyFrame(at: now)
      }
    }
    try current.write(entry)
  }

  private func lacksTrack(_ segment: Segment) -> Bool {
    MediaKind.allCases.contains { segment.layout.codec(of: $0) != seen.codec(of: $0) }
  }

  private func isDue(_ segment: Segment, at time: Instant) -> Bool {
    let maxBytes = min(options.maxFileBytes ?? .max, options.wave == nil ? .max : WaveFile.maxSize)
    return lacksTrack(segment) || segment.byteCount >= maxBytes
      || options.maxFileDuration.map { time - segment.origin >= $0 - .milliseconds(20) } == true
  }

  /// Key frames that are further apart than a file is long are not waited for either. So no file doubles by waiting.
  private func isKeyFrameOverdue(in segment: Segment, at entry: RecordedFrame) -> Bool {
    let length = dueLength ?? entry.time - segment.origin
    dueLength = length
    return entry.kind == .video && entry.time - lastKeyFrame > min(Self.maxKeyFrameWait, length + .milliseconds(50))
  }

  private func open(at origin: Instant) throws(RecordingError) -> Segment {
    let segment = try Segment(options, in: folder, layout: seen, origin: origin) { [report] in report(.dropped($0)) }
    self.segment = segment
    dueLength = nil
    segment.count(unfiledDrops.take())
    if let outageStart { segment.noteSignal(isLost: true, at: outageStart) }
    report(.opened(path: folder.path(of: segment.manifest.file)))
    return segment
  }

  private func drop(_ drop: MediaDrop) {
    count(DropCounts(drop))
    report(.dropped(drop))
  }

  private func requestKeyFrame(at now: Instant) {
    guard lastKeyFrameRequest.map({ now - $0 >= .seconds(1) }) != false else { return }
    lastKeyFrameRequest = now
    report(.needsKeyFrame)
  }

  /// Merges the tracks by time. Each keeps its own order, which for B-frames is not that of their times.
  private static func interleaved(_ entries: [RecordedFrame]) -> [RecordedFrame] {
    var audio = entries.filter { $0.kind == .audio }[...]
    var merged: [RecordedFrame] = []
    for video in entries where video.kind == .video {
      while let next = audio.first, next.time <= video.time { merged.append(audio.removeFirst()) }
      merged.append(video)
    }
    return merged + audio
  }
}
