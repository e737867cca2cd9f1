import Basics
import CFFmpeg

/// Passes on a track's own frames, and keeps those since the last key frame, so that it can still be decoded on demand.
final class VideoCopier {
  enum Outcome {
    case frame(EncodedFrame)
    case empty
    /// The track has shown that it cannot be copied.
    case unfit
  }

  /// A longer group of pictures is decoded as it goes, so that catching up stays short.
  private static let maxHeldPackets = 320
  private static let maxHeldBytes = 16 << 20
  /// Catching up is spread over several pictures, so that the sound does not stall.
  private static let catchUpSlice = Duration.milliseconds(25)
  /// The source's next key frame is waited for if it is this near, or if they come this often anyway.
  private static let maxWait = Duration.milliseconds(250)
  private static let shortInterval = Duration.milliseconds(2010)

  let size: VideoSize
  let isForced: Bool
  private let codec: MediaCodec
  private var h264: H264Normalizer
  private var undecoded = Queue<Packet>()
  private var undecodedBytes = 0
  private var lastKeyFrame: Instant?
  private var keyFrameInterval: Duration?

  init(codec: MediaCodec, size: VideoSize, setup: [UInt8], isForced: Bool) {
    (self.codec, self.size, self.isForced, h264) = (codec, size, isForced, H264Normalizer(setup: setup))
  }

  func take(_ packet: Packet) -> Outcome {
    var frame = EncodedFrame(codec, data: packet.bytes, isKeyFrame: false, captureTime: .zero)
    var held = packet
    if codec == .h264 {
      guard let picture = h264.normalize(frame.data) else { return .empty }
      guard isForced || !picture.hasBSlices else { return .unfit }
      (frame.data, frame.isKeyFrame) = (picture.data, picture.isKeyFrame)
      // The packets that carried the parameter sets may never reach the decoder.
      if picture.isKeyFrame && !h264.isLengthPrefixed { held = Packet(picture.data, time: .zero) }
    } else {
      frame.isKeyFrame = VP8.isKeyFrame(frame.data.span)
    }
    if frame.isKeyFrame { (undecoded, undecodedBytes) = (Queue(), 0) }
    if !isForced {
      undecoded.append(held)
      undecodedBytes += held.size
    }
    return frame.data.isEmpty ? .empty : .frame(frame)
  }

  /// Calls `use` with the picture of `frame`, the one last taken, if it is needed and the decoder has got that far.
  func decode(
    upTo frame: EncodedFrame, with decoder: Decoder, need: PictureNeed, _ use: (UnsafePointer<AVFrame>) -> Void
  ) {
    let time = frame.captureTime
    if frame.isKeyFrame { (keyFrameInterval, lastKeyFrame) = (lastKeyFrame.map { time - $0 }, time) }
    let wait = lastKeyFrame.flatMap { last in keyFrameInterval.map { last + $0 - time } }
    let areFrequent = keyFrameInterval.map { $0 <= Self.shortInterval } == true
    let isKeyFrameNear = frame.isKeyFrame || wait.map { $0 > .zero && ($0 <= Self.maxWait || areFrequent) } == true
    if need == .always || (need == .untilKeyFrame && !isKeyFrameNear) {
      catchUp(with: decoder, within: Self.catchUpSlice, use)
    }
    while undecoded.count > Self.maxHeldPackets || undecodedBytes > Self.maxHeldBytes {
      decodeOldest(with: decoder) { _ in }
    }
  }

  func catchUp(with decoder: Decoder, within limit: Duration?, _ use: (UnsafePointer<AVFrame>) -> Void) {
    let start = Instant.now
    var count = 0
    // Two at least, or a decoder that is slower than the slice would never gain.
    while !undecoded.isEmpty, count < 2 || limit.map({ .now - start < $0 }) != false {
      decodeOldest(with: decoder, use)
      count += 1
    }
  }

  private func decodeOldest(with decoder: Decoder, _ useNewest: (UnsafePointer<AVFrame>) -> Void) {
    guard let packet = undecoded.popFirst() else { return }
    undecodedBytes -= packet.size
    decoder.decode(packet) { if undecoded.isEmpty { useNewest($0) } }
  }
}
