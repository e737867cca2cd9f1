import Basics

/// One file of a recording, with its manifest.
///
/// Players play sound sample after sample, whatever its timestamps say. So gaps are filled with silence and overlaps
/// are dropped, which keeps the sound within 20 ms of the picture however long the file is.
final class Segment {
  private static let silence = EncodedFrame(
    codec: .opus, data: [0xFC, 0xFF, 0xFE], isKeyFrame: true, captureTime: .zero)
  private static let packetLength = Duration.milliseconds(20)
  /// A longer pause is listed in the manifest. Opus's own pauses in transmission are shorter.
  private static let shortestGap = Duration.milliseconds(500)
  /// Sound that is this far behind the picture is taken for missing.
  private static let longestAudioLag = Duration.milliseconds(1500)

  let origin: Instant
  private(set) var manifest: Manifest
  private let folder: RecordingFolder
  private var file: any MediaFile
  private var audioEnd = Duration.zero
  private var lastHeard = Duration.zero
  private var lastPicture: Duration?
  private var size: VideoSize?
  private var isManifestStale = false

  init(_ options: RecordingOptions, in folder: RecordingFolder, layout: FileLayout, origin: Instant)
    throws(RecordingError)
  {
    let start = options.wallTime(origin)
    let (name, descriptor) = try folder.createRecording(
      stem: options.fileName?.stem ?? RecordingFolder.stem(for: options.user, start: start),
      extension: options.fileName?.extension ?? options.fileExtension)
    (self.folder, self.origin) = (folder, origin)
    manifest = Manifest(file: name, room: options.room, user: options.user, start: start, layout: layout)
    if let wave = options.wave {
      file = try WaveFile(descriptor: descriptor, path: folder.path(of: name), format: wave)
    } else {
      file = try MatroskaFile(
        descriptor: descriptor, path: folder.path(of: name), layout: layout, isWebM: options.isWebM)
    }
    try folder.save(manifest)
  }

  var layout: FileLayout { manifest.layout }
  var byteCount: Int { file.byteCount }
  var soundEnd: Instant? { layout.hasAudio ? origin + audioEnd : nil }

  var videoEnd: Instant? { lastPicture.map { origin + $0 } }

  /// `size` is that of a key frame.
  func write(_ frame: EncodedFrame, size: VideoSize?) throws(RecordingError) {
    let time = frame.captureTime - origin
    if frame.codec == .opus { try writeSound(frame, at: time) } else { try writePicture(frame, size: size, at: time) }
    manifest.duration = max(audioEnd, lastPicture ?? .zero)
  }

  /// Writes the file again with a track that came late. `frames` are all that it is to hold.
  func rewrite(as layout: FileLayout, isWebM: Bool, frames: [(frame: EncodedFrame, size: VideoSize?)])
    throws(RecordingError)
  {
    try folder.replace(manifest.file) { descriptor throws(RecordingError) in
      file = try MatroskaFile(
        descriptor: descriptor, path: folder.path(of: manifest.file), layout: layout, isWebM: isWebM)
      manifest = Manifest(
        file: manifest.file, room: manifest.room, user: manifest.user, start: manifest.start, layout: layout)
      (audioEnd, lastHeard, lastPicture, size, isManifestStale) = (.zero, .zero, nil, nil, true)
      for (frame, size) in frames { try write(frame, size: size) }
      try file.flush()
    }
  }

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

  private func writePicture(_ frame: EncodedFrame, size: VideoSize?, at stated: Duration) throws(RecordingError) {
    guard layout.video?.codec == frame.codec, lastPicture != nil || size != nil else { return }
    let time = max(stated, lastPicture.map { $0 + .milliseconds(1) } ?? .zero)
    noteGap(in: .video, from: lastPicture ?? .zero, to: time)
    if let size, size != self.size {
      manifest.addSize(size, at: time)
      (self.size, isManifestStale) = (size, true)
    }
    if layout.hasAudio { try fillSilence(until: time - Self.longestAudioLag) }
    try file.write(frame, at: time)
    lastPicture = time
  }

  private func writeSound(_ frame: EncodedFrame, at time: Duration) throws(RecordingError) {
    guard layout.hasAudio, let length = frame.soundDuration, time > audioEnd - Self.packetLength else {
      return
    }
    noteGap(in: .audio, from: lastHeard, to: time)
    try fillSilence(until: time)
    try file.write(frame, at: audioEnd)
    audioEnd += length
    lastHeard = audioEnd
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
