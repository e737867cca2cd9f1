import Basics

/// Whether a source's tracks are sent as they are stored, or are encoded.
public enum CopyPolicy: String, Sendable, CaseIterable {
  /// Copy a track if that is safe, and no option asks for a change.
  case auto
  /// Copy any track in a codec that WebRTC carries, and never encode it.
  case always
  case never
}

/// What is asked of a source. Nil leaves a property as the source has it.
package struct SourceOptions: Sendable, Equatable {
  package var size: VideoSize?
  package var frameRate: Double?
  package var videoCodec: MediaCodec?
  package var audioCodec: MediaCodec?
  /// Otherwise only the default codecs and the chosen ones are copied. A recorder takes any.
  package var copiesAnyCodec = false
  /// Set by a recorder, which also keeps video that WebRTC could not carry as it is.
  package var frameOrder: FrameOrder?
  /// Set when a speaker plays beside the source.
  package var echoCanceller: EchoCanceller?
  package var copy = CopyPolicy.auto
  /// The name of an option that only encoding can honour, for each kind that has one.
  package var encodingOption: [MediaKind: String] = [:]
  package var kinds = Set(MediaKind.allCases)

  package init() {}

  /// For a source that can choose.
  var preferredSize: VideoSize { size ?? VideoSize(width: 640, height: 480) }
  var preferredFrameRate: Double { frameRate ?? 30 }

  /// What decoded frames should become.
  var shape: VideoShape { VideoShape(limit: size.map(VideoShape.Limit.fit) ?? .hd) }

  func chosenCodec(_ kind: MediaKind) -> MediaCodec? { kind == .audio ? audioCodec : videoCodec }

  func only(_ kind: MediaKind) -> SourceOptions {
    var options = self
    options.kinds = [kind]
    return options
  }
}
