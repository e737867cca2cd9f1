package struct VideoEncoderSettings: Sendable, Equatable {
  package var size: VideoSize
  package var frameRate: Double
  package var bitrate: Int

  package init(size: VideoSize, frameRate: Double, bitrate: Int) {
    self.size = size
    self.frameRate = frameRate
    self.bitrate = bitrate
  }

  /// Bounds how long a receiver that cannot ask for a key frame waits for one.
  package var framesBetweenKeyFrames: Int { max(1, Int(frameRate * 10)) }

  /// A second thread pays only for large frames, and only if it leaves a core for the rest.
  package var threadCount: Int { size.area > 640 * 480 && processorCount > 2 ? 2 : 1 }
}

/// One thread at a time uses an encoder or a decoder.
package protocol VideoEncoder: AnyObject {
  /// Returns false if only a new encoder can have that bitrate.
  func setBitrate(_ bitrate: Int) -> Bool
  /// A library's encoder fits a frame of another size into its own.
  func encode(_ frame: VideoFrame, asKeyFrame: Bool) throws -> [EncodedFrame]
  /// Says that the bits for this much time before the next frame are already spent. If that frame got them, it would be
  /// large enough to cause another pause, and the video would stay at a few frames a second.
  func discardBudget(_ time: Duration)
}

extension VideoEncoder {
  /// For an encoder that gives each frame the same share, however they are spaced.
  package func discardBudget(_ time: Duration) {}
}

package protocol AudioEncoder: AnyObject {
  /// `loss` is the share of packets that are expected to be lost. A codec with a fixed bitrate ignores both.
  func adapt(bitrate: Int, loss: Double)
  /// Turns 20 ms into one packet.
  func encode(_ frame: AudioFrame) throws -> EncodedFrame
}

package protocol FrameDecoder: AnyObject {
  func decode(_ frame: EncodedFrame) throws -> [DecodedFrame]
}

/// The encoders and decoders that the engine does not link itself. `CodecLibrary.ffmpeg()` has them all.
public struct CodecLibrary: Sendable {
  package let makeVideoEncoder: @Sendable (MediaCodec, VideoEncoderSettings) throws -> any VideoEncoder
  package let makeAudioEncoder: @Sendable (MediaCodec) throws -> any AudioEncoder
  package let makeDecoder: @Sendable (MediaCodec) throws -> any FrameDecoder
  package let makeJPEG: @Sendable (VideoFrame) throws -> [UInt8]
  /// For a codec whose bitstream the engine does not read that far.
  package let sizeOfKeyFrame: @Sendable (EncodedFrame) -> VideoSize?

  package init(
    makeVideoEncoder: @escaping @Sendable (MediaCodec, VideoEncoderSettings) throws -> any VideoEncoder,
    makeAudioEncoder: @escaping @Sendable (MediaCodec) throws -> any AudioEncoder,
    makeDecoder: @escaping @Sendable (MediaCodec) throws -> any FrameDecoder,
    makeJPEG: @escaping @Sendable (VideoFrame) throws -> [UInt8],
    sizeOfKeyFrame: @escaping @Sendable (EncodedFrame) -> VideoSize?
  ) {
    self.makeJPEG = makeJPEG
    self.sizeOfKeyFrame = sizeOfKeyFrame
    self.makeVideoEncoder = makeVideoEncoder
    self.makeAudioEncoder = makeAudioEncoder
    self.makeDecoder = makeDecoder
  }
}
