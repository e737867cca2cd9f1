import Basics

/// PCM in a WAV file.
public struct WaveFormat: Sendable, Equatable {
  /// In hertz.
  public var sampleRate: Int
  /// 8, 16, 24 or 32.
  public var bitsPerSample: Int
  /// 1 or 2.
  public var channels: Int

  /// By default, as the audio is decoded.
  public init(sampleRate: Int = 48_000, bitsPerSample: Int = 16, channels: Int = 2) {
    self.sampleRate = sampleRate
    self.bitsPerSample = bitsPerSample
    self.channels = channels
  }
}

/// Where one participant's media goes, and how it is cut.
package struct RecordingOptions: Sendable {
  package var folder: String
  package var room: String
  package var user: String
  /// Which of the user's streams this is. Nil is the main one.
  package var streamName: String?
  /// The tracks that were negotiated. Any of them may be late or never come, or come in another codec.
  package var codecs: [MediaCodec]
  package var wave: WaveFormat?
  /// In place of the user, the time and the usual extension.
  package var fileName: (stem: String, extension: String)?
  package var maxFileDuration: Duration?
  package var maxFileBytes: Int?
  /// The wall clock, as time since 1970, at a moment on the monotonic clock.
  package var wallTime: @Sendable (Instant) -> Duration = { wallClockTime() - (.now - $0) }

  package init(folder: String, room: String, user: String, codecs: [MediaCodec]) {
    self.folder = folder
    self.room = room
    self.user = user
    self.codecs = codecs
  }

  /// For a track that has not come yet, the negotiated codec is the best guess.
  func isWebM(for layout: FileLayout) -> Bool {
    MediaKind.allCases.compactMap { kind in layout.codec(of: kind) ?? codecs.first { $0.kind == kind } }
      .allSatisfy(\.fitsWebM)
  }

  /// As in `ana+rear-20261225T101500Z`. A name never keeps a plus sign, so no user can pass for another's stream.
  func fileStem(start: Duration) -> String {
    let stream = streamName.map { "+" + RecordingFolder.stem(for: $0) } ?? ""
    if let fileName { return fileName.stem + stream }
    let time = utcText(start).prefix(while: { $0 != "." }).filter { $0 != "-" && $0 != ":" }
    return "\(RecordingFolder.stem(for: user))\(stream)-\(time)Z"
  }

  func fileExtension(for layout: FileLayout) -> String {
    fileName?.extension ?? (wave != nil ? "wav" : isWebM(for: layout) ? "webm" : "mkv")
  }
}
