import Basics

/// One file of a recording, with its manifest.
///
/// Players play audio sample after sample, whatever its timestamps say. So gaps are filled with silence and overlaps
/// are dropped, which keeps the audio within 20 ms of the video however long the file is.
final class Segment {
  private static let packetLength = Duration.milliseconds(20)
  /// A gap that is this much short of a packet is filled too, since times are rounded.
  private static let tolerance = Duration.milliseconds(3)
  /// A longer pause is listed in the manifest. Opus's own pauses in transmission are shorter.
  private static let minGap = Duration.milliseconds(500)
  /// Audio that is this far behind the video is taken for missing.
  private static let maxAudioLag = Duration.milliseconds(1500)

  private(set) var origin: Instant
  private(set) var manifest: Manifest
  private let options: RecordingOptions
  private let folder: RecordingFolder
  private let onDrop: (MediaDrop) -> Void
  private var file: any MediaFile
  private let headerSize: Int
  /// With the silence that was filled in, and without.
  private var audioDuration = Duration.zero
  private var receivedAudioEnd = Duration.zero
  /// The latest time at which a video frame is shown, and the latest before that one. B-frames lie between the two.
  private var lastFrameTime: Duration?
  private var previousFrameTime = Duration.zero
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
    defer { folder.releaseName(of: name) }
    let manifest = Manifest(file: name, options: options, start: start, layout: layout)
    let file: any MediaFile
    do throws(RecordingError) {
      if let wave = options.wave, let codec = layout.audio {
        file = try WaveFile(descriptor: descriptor, path: folder.path(of: name), codec: codec, format: wave)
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
  var audioEnd: Instant? { layout.audio == nil ? nil : origin + audioDuration }
  var videoEnd: Instant? { lastFrameTime.map { origin + $0 } }

  /// Whether `rewrite` can add a track in this codec under the file's present name.
  func canHold(_ codec: MediaCodec) -> Bool {
    codec.fitsWebM || options.fileName != nil || !options.isWebM(for: layout)
  }

  func write(_ entry: RecordedFrame) throws(RecordingError) {
    let time = entry.time - origin
    if entry.kind == .audio { try writeAudio(entry.frame, at: time) } else { try writeVideo(entry, at: time) }
    manifest.duration = max(audioDuration, lastFrameTime ?? .zero)
  }

  /// A new reason is saved at the next flush. The counts alone are not worth writing the manifest for.
  func count(_ drops: DropCounts) {
    let reasons = manifest.drops.counts.count
    manifest.drops.add(drops)
    if manifest.drops.counts.count > reasons { isManifestStale = true }
  }

  func noteSignal(isLost: Bool, at time: Instant) {
    let time = max(.zero, time - origin)
    if isLost { manifest.beginOutage(at: time) } else { manifest.endOutage(at: time) }
    isManifestStale = true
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
      audioDuration = .zero
      receivedAudioEnd = .zero
      lastFrameTime = nil
      previousFrameTime = .zero
      size = nil
      isManifestStale = true
      for entry in entries { try write(entry) }
      try file.flush()
    }
    manifest.drops = old.drops
    manifest.takeOutages(of: old, advance: advance)
  }

  /// After a failure. A job that tries again on a full disk would otherwise leave an empty file each time.
  func removeIfEmpty() { folder.removeIfEmpty(manifest.file, headerSize: headerSize) }

  func flush() throws(RecordingError) {
    try file.flush()
    if isManifestStale { try folder.save(manifest) }
    isManifestStale = false
  }

  func finish() throws(RecordingError) {
    if layout.audio != nil { noteGap(in: .audio, from: receivedAudioEnd, to: manifest.duration) }
    if let lastFrameTime { noteGap(in: .video, from: lastFrameTime, to: manifest.duration) }
    manifest.endOutage(at: manifest.duration)
    try file.finish()
    manifest.byteCount = folder.sync(manifest.file)
    try folder.save(manifest)
  }

  private func writeVideo(_ entry: RecordedFrame, at stated: Duration) throws(RecordingError) {
    guard layout.video?.codec == entry.frame.mediaCodec else { return drop(.video, .lateTrack) }
    guard lastFrameTime != nil || entry.size != nil else { return drop(.video, .noKeyFrame) }
    if let lastFrameTime, stated < lastFrameTime, entry.frame.mediaCodec.bitstream.mayBeReordered(entry.frame.data) {
      try file.write(entry.frame, at: max(stated, previousFrameTime))
      return
    }
    // Any other frame that seems to go back shows a step of the clock.
    let time = max(stated, lastFrameTime.map { $0 + .milliseconds(1) } ?? .zero)
    noteGap(in: .video, from: lastFrameTime ?? .zero, to: time)
    if let size = entry.size, size != self.size {
      manifest.addSize(size, at: time)
      self.size = size
      isManifestStale = true
    }
    try fillSilence(until: time - Self.maxAudioLag)
    try file.write(entry.frame, at: time)
    previousFrameTime = lastFrameTime ?? .zero
    lastFrameTime = time
  }

  private func writeAudio(_ frame: EncodedFrame, at time: Duration) throws(RecordingError) {
    guard layout.audio == frame.mediaCodec else { return drop(.audio, .lateTrack) }
    guard let length = frame.audioDuration else { return drop(.audio, .damaged) }
    guard time > audioDuration - Self.packetLength else { return drop(.audio, .overlap) }
    try fillSilence(until: time)
    guard try file.write(frame, at: audioDuration) else { return drop(.audio, .damaged) }
    noteGap(in: .audio, from: receivedAudioEnd, to: time)
    audioDuration += length
    receivedAudioEnd = audioDuration
  }

  private func drop(_ kind: MediaKind, _ reason: MediaDrop.Reason) {
    let drop = MediaDrop(kind, reason)
    count(DropCounts(drop))
    onDrop(drop)
  }

  private func fillSilence(until time: Duration) throws(RecordingError) {
    guard let codec = layout.audio else { return }
    while time - audioDuration >= Self.packetLength - Self.tolerance {
      let silence = EncodedFrame(codec, data: codec.bitstream.silence, isKeyFrame: true, captureTime: .zero)
      try file.write(silence, at: audioDuration)
      audioDuration += Self.packetLength
    }
  }

  private func noteGap(in kind: MediaKind, from start: Duration, to end: Duration) {
    guard end - start > Self.minGap else { return }
    manifest.addGap(in: kind, from: start, to: end)
    isManifestStale = true
  }
}
