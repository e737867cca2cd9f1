import Basics

/// What a file's header has to state.
struct FileLayout: Equatable {
  struct Video: Equatable {
    var codec: MediaCodec
    var size: VideoSize
    /// Parameter sets, or the like.
    var setup: [UInt8]
  }

  var audio: MediaCodec?
  var video: Video?

  func codec(of kind: MediaKind) -> MediaCodec? { kind == .audio ? audio : video?.codec }
}

extension FileLayout.Video {
  /// Nil for a key frame that does not say enough to start a file with.
  init?(keyFrame frame: EncodedFrame) {
    guard let size = frame.videoSize else { return nil }
    self.init(codec: frame.mediaCodec, size: size, setup: frame.mediaCodec.bitstream.setup(from: frame.data))
  }
}

/// A frame on its way into a file.
struct RecordedFrame {
  var frame: EncodedFrame
  /// Set for a key frame that a file can start with.
  var size: VideoSize?

  var kind: MediaKind { frame.kind }
  var time: Instant { frame.captureTime }
}

/// A container that is being written. After `flush`, it plays even if nothing more is ever written.
protocol MediaFile: AnyObject {
  var byteCount: Int { get }
  /// Frames come in decoding order, and `time` is when each is presented. Returns false for one that is malformed.
  @discardableResult
  func write(_ frame: EncodedFrame, at time: Duration) throws(RecordingError) -> Bool
  func flush() throws(RecordingError)
  func finish() throws(RecordingError)
}
