package struct VideoEncoderSettings: Sendable, Equatable {
  package var size: VideoSize
  package var frameRate: Double
  package var bitrate: Int

  package init(size: VideoSize, frameRate: Double, bitrate: Int) {
    (self.size, self.frameRate, self.bitrate) = (size, frameRate, bitrate)
  }

  /// Bounds how long a receiver that cannot ask for a key frame waits for one.
  package var framesBetweenKeyFrames: Int { max(1, Int(frameRate * 10)) }
}

/// One thread at a time uses an encoder or a decoder.
package protocol VideoEncoder: AnyObject {
  /// Returns false if only a new encoder can have that bitrate.
  func setBitrate(_ bitrate: Int) -> Bool
  /// An H.264 encoder fits a picture of another size into its own.
  func encode(_ picture: VideoFrame, asKeyFrame: Bool) throws -> [EncodedFrame]
  /// The bits of this much time before the next picture are already spent. If that picture were given them, the encoder
  /// would have to sit out again, and would stay at a few large pictures a second.
  func discardBudget(_ time: Duration)
}

extension VideoEncoder {
  /// For an encoder that gives each picture the same share, however they are spaced.
  package func discardBudget(_ time: Duration) {}
}

package protocol FrameDecoder: AnyObject {
  func decode(_ frame: EncodedFrame) throws -> [DecodedFrame]
}

/// An H.264 encoder and decoder for the engine, which links neither itself.
public struct H264Codec: Sendable {
  package let makeEncoder: @Sendable (VideoEncoderSettings) throws -> any VideoEncoder
  package let makeDecoder: @Sendable () throws -> any FrameDecoder

  package init(
    makeEncoder: @escaping @Sendable (VideoEncoderSettings) throws -> any VideoEncoder,
    makeDecoder: @escaping @Sendable () throws -> any FrameDecoder
  ) {
    (self.makeEncoder, self.makeDecoder) = (makeEncoder, makeDecoder)
  }
}
