import Basics

/// What a file's header has to state.
struct FileLayout: Equatable {
  struct Video: Equatable {
    var codec: Codec
    var size: VideoSize
    /// H.264's parameter sets.
    var setup: [UInt8]
  }

  var hasAudio: Bool
  var video: Video?
}

/// A container that is being written. After `flush`, it plays even if nothing more is ever written.
protocol MediaFile: AnyObject {
  var byteCount: Int { get }
  /// Each track's times must rise.
  func write(_ frame: EncodedFrame, at time: Duration) throws(RecordingError)
  func flush() throws(RecordingError)
  func finish() throws(RecordingError)
}
