import Basics

/// How a stream's video is made fit for Kurento.
///
/// Kurento passes a new H.264 SPS on late, and its recorder stops at one. So H.264 keeps one size and nominal frame
/// rate, and once it has been encoded it is never copied again.
package struct KurentoProfile: Sendable, Equatable {
  /// What an encoder's SPS depends on.
  package struct Format: Sendable, Equatable {
    var size: VideoSize
    var frameRate: Double

    /// A filler or a still image is slow, and says nothing about the rate of what follows it.
    init(size: VideoSize, frameRate: Double) {
      self.size = size
      self.frameRate = frameRate < 10 ? 30 : frameRate
    }

    /// The encoder shares its bitrate out by the nominal frame rate, so the bitrate makes up for the difference.
    func settings(bitrate: Int, actualFrameRate: Double) -> VideoEncoderSettings {
      VideoEncoderSettings(
        size: size, frameRate: frameRate, bitrate: Int(Double(bitrate) * frameRate / actualFrameRate))
    }
  }

  /// Whether H.264 is encoded from the start.
  package var encodesH264 = false
  /// What an earlier stream on the same connection was encoded as.
  package var h264Format: Format?

  package init() {}

  /// Nil for a codec in which Kurento follows any change.
  func switching(for codec: MediaCodec) -> CopyChoice.Switching? {
    guard codec == .h264 else { return nil }
    return encodesH264 || h264Format != nil ? .done : .once
  }
}
