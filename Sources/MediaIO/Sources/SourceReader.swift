import Basics

/// One frame of a source. A reader states its time on the source's own clock, and the player moves it to the machine's.
enum SourceFrame {
  case video(VideoSample)
  case audio(AudioFrame)
  case encodedAudio(EncodedFrame)

  var kind: MediaKind { if case .video = self { .video } else { .audio } }

  var time: Instant {
    switch self {
    case .video(let frame): frame.captureTime
    case .audio(let frame): frame.captureTime
    case .encodedAudio(let frame): frame.captureTime
    }
  }

  var duration: Duration {
    switch self {
    case .video(let frame): .seconds(1 / frame.frameRate.clamped(to: 0.1...1000))
    case .audio(let frame): frame.duration
    case .encodedAudio(let frame): frame.audioDuration ?? .zero
    }
  }

  func send(to outlet: any MediaOutlet, at time: Instant) {
    switch self {
    case .video(let frame):
      outlet.send(frame.at(time))
    case .audio(var frame):
      frame.captureTime = time
      outlet.send(frame)
    case .encodedAudio(var frame):
      frame.captureTime = time
      outlet.send(encodedAudio: frame)
    }
  }
}

/// Asks whether a frame that is fit to copy in this codec has to be decoded as well.
typealias DecodingDemand = (MediaCodec) -> DecodingNeed

/// An open source. One thread at a time uses it.
protocol SourceReader: AnyObject {
  var summary: SourceSummary { get }
  /// Whether the source has stated how its tracks' clocks relate, as RTCP's sender reports do.
  var hasCommonClock: Bool { get }
  /// Blocks for the next frame, and returns nil at the end. A stored source yields its frames in order of time.
  func next(_ demand: DecodingDemand) throws(SourceError) -> SourceFrame?
}

extension SourceReader {
  var hasCommonClock: Bool { false }
}
