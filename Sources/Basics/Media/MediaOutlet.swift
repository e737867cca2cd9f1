/// One video frame of a source: decoded, as the source stored it, or both.
package struct VideoSample: Sendable {
  package var size: VideoSize
  package var frameRate: Double
  package var captureTime: Instant
  package var picture: VideoFrame?
  /// The picture at the size of `original`, where `picture` was shrunk for the encoder.
  package var unscaledPicture: VideoFrame?
  /// Present when the source's own bytes are fit to send. Whether they are sent is the outlet's choice.
  package var original: EncodedFrame?
  /// Whether the source's frame before this one was not passed on, so that `original` cannot follow the last.
  package var followsGap = false

  package init(picture: VideoFrame, frameRate: Double) {
    size = picture.size
    self.frameRate = frameRate
    captureTime = picture.captureTime
    self.picture = picture
  }

  package init(original: EncodedFrame, size: VideoSize, frameRate: Double) {
    self.size = size
    self.frameRate = frameRate
    captureTime = original.captureTime
    self.original = original
  }

  package func at(_ time: Instant) -> VideoSample {
    var moved = self
    moved.captureTime = time
    moved.picture?.captureTime = time
    moved.unscaledPicture?.captureTime = time
    moved.original?.captureTime = time
    return moved
  }
}

/// Whether a source that could be copied has to be decoded as well.
package enum DecodingNeed: Comparable, Sendable {
  case none
  /// Someone waits for a key frame, so decode unless the source's own is about to come.
  case untilKeyFrame
  case always
}

/// Where a source puts its media, in real time. No call blocks for long.
package protocol MediaOutlet: Sendable {
  func decodingNeed(whenOffered codec: MediaCodec) -> DecodingNeed
  func send(_ sample: VideoSample)
  func send(_ audio: AudioFrame)
  func send(encodedAudio packet: EncodedFrame)
  /// The most video that can be passed on, in bits per second, for a source that can slow down. Nil for no limit.
  var videoLimit: Int? { get }
  /// Whether the media goes only to recorders, which do not mind getting it a moment late.
  var mayWait: Bool { get }
}

extension MediaOutlet {
  package var videoLimit: Int? { nil }
  package var mayWait: Bool { false }
}
