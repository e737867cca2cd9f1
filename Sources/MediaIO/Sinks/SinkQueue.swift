import Basics

/// One frame on its way to a sink.
package enum SinkFrame: Sendable {
  case audio(AudioFrame)
  case picture(VideoFrame)
  case encodedVideo(EncodedFrame)

  var kind: MediaKind { if case .audio = self { .audio } else { .video } }

  var time: Instant {
    switch self {
    case .audio(let frame): frame.captureTime
    case .picture(let frame): frame.captureTime
    case .encodedVideo(let frame): frame.captureTime
    }
  }

  var byteCount: Int {
    switch self {
    case .audio(let frame): frame.samples.count * MemoryLayout<Int16>.size
    case .picture(let frame): frame.pixels.count
    case .encodedVideo(let frame): frame.data.count
    }
  }
}

/// The frames that wait for a sink. When the sink is too far behind they are all dropped, so that it is live again.
struct SinkQueue {
  static let maxWait = Duration.seconds(3)
  static let maxBytes = 32 << 20

  /// Not taken yet.
  var drops = DropCounts()
  /// Whether encoded video cannot go on without one.
  private(set) var needsKeyFrame = true
  private var entries = Queue<(frame: SinkFrame, since: Instant)>()
  private var bytes = 0

  var isEmpty: Bool { entries.isEmpty }

  /// Drops what waits ahead of the first key frame, and returns that without taking it.
  mutating func skipToKeyFrame() -> EncodedFrame? {
    while let frame = entries.first?.frame {
      if case .encodedVideo(let video) = frame, video.isKeyFrame { return video }
      drops.add(frame.kind, .noKeyFrame)
      _ = take()
    }
    return nil
  }

  mutating func add(_ frame: SinkFrame, at now: Instant) {
    if let oldest = entries.first, now - oldest.since > Self.maxWait || bytes > Self.maxBytes { dropAll() }
    if case .encodedVideo(let video) = frame {
      needsKeyFrame = needsKeyFrame && !(video.isKeyFrame && video.videoSize != nil)
      guard !needsKeyFrame else { return drops.add(.video, .noKeyFrame) }
    }
    entries.append((frame, now))
    bytes += frame.byteCount
  }

  mutating func take() -> SinkFrame? {
    guard let frame = entries.popFirst()?.frame else { return nil }
    bytes -= frame.byteCount
    return frame
  }

  mutating func dropAll() {
    while let frame = take() { drops.add(frame.kind, .slowReader) }
    needsKeyFrame = true
  }
}
