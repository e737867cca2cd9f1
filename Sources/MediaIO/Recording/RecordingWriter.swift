import Basics
import CFFmpeg

/// Turns one participant's frames into files: decides when each begins and ends, and what tracks it has.
///
/// It is told the time, and blocks on the disk.
package final class RecordingWriter {
  package enum Event: Sendable {
    case opened(path: String)
    case closed(path: String, Manifest)
    case needsKeyFrame
  }

  private typealias Entry = (frame: EncodedFrame, size: VideoSize?)

  /// How often what was received is made playable.
  package static let flushInterval = Duration.milliseconds(400)
  /// How long a file waits for its second track before it starts with one.
  private static let trackWait = Duration.seconds(1)
  /// A track that comes within these bounds is added to the file. A later one starts a new file.
  private static let longestRewrite = Duration.seconds(30)
  private static let largestRewrite = 16 << 20
  /// A longer break in all tracks ends the file, instead of being filled.
  private static let longestBreak = Duration.seconds(600)

  private let options: RecordingOptions
  private let folder: RecordingFolder
  private let report: (Event) -> Void
  private var seen = FileLayout(hasAudio: false)
  private var segment: Segment?
  /// Every frame of the current file, for as long as a track is still awaited.
  private var opening: (entries: [Entry], bytes: Int, since: Instant)?
  private var lastKeyFrameRequest: Instant?

  package init(_ options: RecordingOptions, report: @escaping (Event) -> Void) throws(RecordingError) {
    (self.options, folder, self.report) = (options, try RecordingFolder(creating: options.folder), report)
  }

  package func add(_ frame: EncodedFrame, at now: Instant) throws(RecordingError) {
    guard options.codecs.contains(frame.codec) else { return }
    let described = frame.codec != .opus && frame.isKeyFrame ? Self.describe(keyFrame: frame) : nil
    if frame.codec == .opus { seen.hasAudio = true } else { seen.video = described ?? seen.video }
    guard frame.codec == .opus || seen.video != nil else { return requestKeyFrame(at: now) }

    let entry = (frame: frame, size: described?.size)
    if segment == nil && opening == nil { opening = ([], 0, now) }
    guard opening != nil else { return try continueRecording(with: entry, at: now) }
    opening?.entries.append(entry)
    opening?.bytes += frame.data.count
    try continueOpening(with: entry, at: now)
  }

  /// Call it every `flushInterval`.
  package func flush(at now: Instant) throws(RecordingError) {
    if segment == nil, let opening, now - opening.since >= Self.trackWait { try begin() }
    try segment?.flush()
  }

  package func finish() throws(RecordingError) {
    if segment == nil, opening != nil { try begin() }
    opening = nil
    guard let segment = segment.take() else { return }
    try segment.finish()
    report(.closed(path: folder.path(of: segment.manifest.file), segment.manifest))
  }

  private var hasEveryTrack: Bool { options.codecs.allSatisfy { $0 == .opus ? seen.hasAudio : seen.video != nil } }

  private func continueOpening(with entry: Entry, at now: Instant) throws(RecordingError) {
    guard let (_, bytes, since) = opening else { return }
    if let segment, hasEveryTrack {
      try segment.rewrite(as: seen, isWebM: options.isWebM, frames: opening?.entries ?? [])
    } else if let segment {
      try segment.write(entry.frame, size: entry.size)
    } else if hasEveryTrack || bytes > Self.largestRewrite {
      try begin()
    }
    let isPastRewriting =
      now - since > min(Self.longestRewrite, options.longestFile ?? Self.longestRewrite) || bytes > Self.largestRewrite
    if segment != nil, hasEveryTrack || isPastRewriting { opening = nil }
  }

  private func begin() throws(RecordingError) {
    guard let entries = opening?.entries, let origin = entries.map(\.frame.captureTime).min() else { return }
    let segment = try open(at: origin)
    for (frame, size) in entries { try segment.write(frame, size: size) }
  }

  private func continueRecording(with entry: Entry, at now: Instant) throws(RecordingError) {
    guard var current = segment else { return }
    let time = entry.frame.captureTime
    if time - current.origin - current.manifest.duration > Self.longestBreak {
      try finish()
      seen = FileLayout(hasAudio: false)
      return try add(entry.frame, at: now)
    }
    if isDue(current, at: time) {
      // Audio alone can be cut anywhere, and so can a file whose video has stopped.
      if entry.size != nil || current.videoEnd.map({ time - $0 > .seconds(5) }) ?? (seen.video == nil) {
        let origin = min(time, current.soundEnd ?? time)
        try finish()
        if entry.size == nil { seen.video = nil }
        current = try open(at: origin)
      } else {
        requestKeyFrame(at: now)
      }
    }
    try current.write(entry.frame, size: entry.size)
  }

  private func isDue(_ segment: Segment, at time: Instant) -> Bool {
    let largest = min(options.largestFile ?? .max, options.wave == nil ? .max : WaveFile.largestSize)
    return segment.layout.hasAudio != seen.hasAudio || segment.layout.video?.codec != seen.video?.codec
      || segment.byteCount >= largest
      || options.longestFile.map { time - segment.origin >= $0 - .milliseconds(20) } == true
  }

  private func open(at origin: Instant) throws(RecordingError) -> Segment {
    let segment = try Segment(options, in: folder, layout: seen, origin: origin)
    self.segment = segment
    report(.opened(path: folder.path(of: segment.manifest.file)))
    return segment
  }

  private func requestKeyFrame(at now: Instant) {
    guard lastKeyFrameRequest.map({ now - $0 >= .seconds(1) }) != false else { return }
    lastKeyFrameRequest = now
    report(.needsKeyFrame)
  }

  /// Nil for a key frame that does not say enough to start a file with.
  private static func describe(keyFrame frame: EncodedFrame) -> FileLayout.Video? {
    var normalizer = H264Normalizer(setup: [])
    if frame.codec == .h264 { _ = normalizer.normalize(frame.data) }
    guard let size = frame.pictureSize else { return nil }
    return FileLayout.Video(codec: frame.codec, size: size, setup: normalizer.setup)
  }
}
