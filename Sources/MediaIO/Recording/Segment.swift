import Basics

/// One file of a recording, with its manifest.
///
/// Players play sound sample after sample, whatever its timestamps say. So gaps are filled with silence and overlaps
/// are dropped, which keeps the sound within 20 ms of the picture however long the file is.
final class Segment {
  private static let silence = EncodedFrame(
    .opus, data: [0xFC, 0xFF, 0xFE], isKeyFrame: true, captureTime: .zero)
  private static let packetLength = Duration.milliseconds(20)
  /// A longer pause is listed in the manifest. Opus's own pauses in transmission are shorter.
  private static let shortestGap = Duration.milliseconds(500)
  /// Sound that is this far behind the picture is taken for missing.
  private static let maxAudioLag = Duration.milliseconds(1500)

  private(set) var origin: Instant
  private(set) var manifest: Manifest
  private let options: RecordingOptions
  private let folder: RecordingFolder
  private let onDrop: (MediaDrop) -> Void
  private var file: any MediaFile
  private let headerSize: Int
  private var audioEnd = Duration.zero
  private var lastHeard = Duration.zero
  /// The latest time at which a picture is shown, and the latest before that one. B-frames lie between the two.
  private var lastPicture: Duration?
  private var previousPicture = Duration.zero
  private var size: VideoSize?
  private var isManifestStale = false

  /// `onDrop` is called for each frame that is left out here.
  init(
    _ options: RecordingOptions, in folder: RecordingFolder, layout: FileLayout, origin: Instant,
    onDrop: @escaping (MediaDrop) -> Void
  ) throws(RecordingError) {
    let start = options.wallTime(origin)
    let (name, descriptor) = try folder.createRecording(
      stem: options.fileStem(start: start),
      extension: options.fileExtension(for: layout))
    let manifest = Manifest(file: name, options: options, start: start, layout: layout)
    let file: any MediaFile
    do throws(RecordingError) {
      if let wave = options.wave {
        file = try WaveFile(descriptor: descriptor, path: folder.path(of: name), format: wave)
      } else {
        file = try MatroskaFile(
          descriptor: descriptor, path: folder.path(of: name), layout: layout, isWebM: options.isWebM(for: layout))
      }
      try folder.save(manifest)
    } catch {
      folder.removeIfEmpty(name)
      throw error
    }
    self.options = options
    self.folder = folder
    self.origin = origin
    self.onDrop = onDrop
    self.manifest = manifest
    self.file = file
    headerSize = file.byteCount
  }

  var layout: FileLayout { manifest.layout }
  var byteCount: Int { file.byteCount }
  var soundEnd: Instant? { layout.hasAudio ? origin + audioEnd : nil }

  var videoEnd: Instant? { lastPicture.map { origin + $0 } }

  /// Whether `rewrite` can add video in this codec under the file's present name.
  func canHold(_ codec: MediaCodec) -> Bool {
    codec != .h264 || options.fileName != nil || !options.isWebM(for: layout)
  }

  func write(_ entry: RecordedFrame) throws(RecordingError) {
    let time = entry.time - origin
    if entry.kind == .audio { try writeSound(entry.frame, at: time) } else { try writePicture(entry, at: time) }
    manifest.duration = max(audioEnd, lastPicture ?? .zero)
  }

  /// A new reason is saved at the next flush. The counts alone are not worth writing the manifest for.
  func count(_ drops: DropCounts) {
    let reasons = manifest.drops.counts.count
    manifest.drops.add(drops)
    if manifest.drops.counts.count > reasons { isManifestStale = true }
  }

  /// Writes the file again with a track that came late. `entries` are all that it is to hold.
  func rewrite(as layout: FileLayout, entries: [RecordedFrame]) throws(RecordingError) {
    let old = manifest
    let isWebM = options.isWebM(for: old.layout) && options.isWebM(for: layout)
    // The late track may begin with a backlog from before the file's start.
    let advance = max(.zero, origin - (entries.map(\.time).min() ?? origin))
    try folder.replace(old.file) { descriptor throws(RecordingError) in
      file = try MatroskaFile(descriptor: descriptor, path: folder.path(of: old.file), layout: layout, isWebM: isWebM)
      manifest = Manifest(file: old.file, options: options, start: old.start - advance, layout: layout)
      origin = origin - advance
      audioEnd = .zero
      lastHeard = .zero
      lastPicture = nil
      previousPicture = .zero
      size = nil
      isManifestStale = true
      for entry in entries { try write(entry) }
      try file.flush()
    }
    manifest.drops = old.drops
  }

  /// After a failure. A job that tries again on a full disk would otherwise leave an empty file each time.
  func removeIfEmpty() { folder.removeIfEmpty(manifest.file, headerSize: headerSize) }

  func flush() throws(RecordingError) {
    try file.flush()
    if isManifestStale { try folder.save(manifest) }
    isManifestStale = false
  }

  func finish() throws(RecordingError) {
    if layout.hasAudio { noteGap(in: .audio, from: lastHeard, to: manifest.duration) }
    if let lastPicture { noteGap(in: .video, from: lastPicture, to: manifest.duration) }
    try file.finish()
    manifest.byteCount = folder.sync(manifest.file)
    try folder.save(manifest)
  }

  private func writePicture(_ entry: RecordedFrame, at stated: Duration) throws(RecordingError) {
    guard layout.video?.codec == entry.frame.mediaCodec else { return drop(.video, .lateTrack) }
    guard lastPicture != nil || entry.size != nil else { return drop(.video, .noKeyFrame) }
    if let lastPicture, stated < lastPicture, entry.frame.hasBSlices {
      try file.write(entry.frame, at: max(stated, previousPicture))
      return
    }
    // Any other picture that seems to go back shows a step of the clock.
    let time = max(stated, lastPicture.map { $0 + .milliseconds(1) } ?? .zero)
    noteGap(in: .video, from: lastPicture ?? .zero, to: time)
    if let size = entry.size, size != self.size {
      manifest.addSize(size, at: time)
      (self.size, isManifestStale) = (size, true)
    }
    if layout.hasAudio { try fillSilence(until: time - Self.maxAudioLag) }
    try file.write(entry.frame, at: time)
    previousPicture = lastPicture ?? .zero
    lastPicture = time
  }

  private func writeSound(_ frame: EncodedFrame, at time: Duration) throws(RecordingError) {
    guard layout.hasAudio else { return drop(.audio, .lateTrack) }
    guard let length = frame.soundDuration else { return drop(.audio, .damaged) }
    guard time > audioEnd - Self.packetLength else { return drop(.audio, .overlap) }
    try fillSilence(until: time)
    guard try file.write(frame, at: audioEnd) else { return drop(.audio, .damaged) }
    noteGap(in: .audio, from: lastHeard, to: time)
    audioEnd += length
    lastHeard = audioEnd
  }

  private func drop(_ kind: MediaKind, _ reason: MediaDrop.Reason) {
    let drop = MediaDrop(kind, reason)
    count(DropCounts(drop))
    onDrop(drop)
  }

  private func fillSilence(until time: Duration) throws(RecordingError) {
    while time - audioEnd >= Self.packetLength - .milliseconds(3) {
      try file.write(Self.silence, at: audioEnd)
      audioEnd += Self.packetLength
    }
  }

  private func noteGap(in kind: MediaKind, from start: Duration, to end: Duration) {
    guard end - start > Self.shortestGap else { return }
    manifest.addGap(in: kind, from: start, to: end)
    isManifestStale = true
  }
}

extension EncodedFrame {
  fileprivate var hasBSlices: Bool {
    var normalizer = H264Normalizer(setup: [])
    return mediaCodec == .h264 && normalizer.normalize(data)?.hasBSlices == true
  }
}
