import Basics
import RTP
import Synchronization

/// One quality in which a publisher sends its video: a simulcast layer, or the only one. It is forwarded and measured.
final class Layer: TrackSink {
  struct Figures: Equatable {
    var size: VideoSize?
    /// In bits per second.
    var bitrate: Int?
    /// A browser stops a layer that its own link has no room for.
    var isActive = true
    /// Whether the publisher is about to send a key frame by itself, as a camera does.
    var expectsKeyFrame = false
  }

  private struct State {
    var meter = RateMeter(window: .seconds(4))
    var size: VideoSize?
    /// Only while a key frame is coming in, whose header has the size.
    var assembler: FrameAssembler?
    var lastArrival: Instant?
    var lastCapture: Instant?
    var lastKeyFrame: Instant?
    var keyFrameIntervals: (last: Duration, before: Duration) = (.zero, .zero)
  }

  private static let maxSilence = Duration.seconds(1)
  /// A viewer that moves up waits this long for a camera's own key frame. One on request would reach all the others too.
  private static let maxKeyFrameWait = Duration.milliseconds(4200)
  private static let keyFrameJitter = Duration.milliseconds(300)

  let track: RemoteTrack
  let forwarder: Forwarder
  private let now: @Sendable () -> Instant
  private let afterBatch: @Sendable (Instant) -> Void
  private let state = Mutex(State())

  init(_ track: RemoteTrack, now: @escaping @Sendable () -> Instant, afterBatch: @escaping @Sendable (Instant) -> Void)
  {
    self.track = track
    self.now = now
    self.afterBatch = afterBatch
    forwarder = Forwarder(fedFrom: track)
  }

  /// Of its newest frame.
  var lastCapture: Instant? { state.withLock { $0.lastCapture } }

  func figures(at now: Instant) -> Figures {
    state.withLock { state in
      let (interval, before) = state.keyFrameIntervals
      let isRegular = (interval - before).magnitude < Self.keyFrameJitter && interval < Self.maxKeyFrameWait
      return Figures(
        size: state.size, bitrate: state.meter.perSecond(at: now),
        isActive: state.lastArrival.map { now - $0 < Self.maxSilence } == true,
        expectsKeyFrame: isRegular && state.lastKeyFrame.map { now - $0 < interval + Self.keyFrameJitter } == true)
    }
  }

  func receive(_ batch: PacketBatch) {
    let now = now()
    var batch = batch
    if track.rid != nil { batch.removeLayerNumbering() }
    state.withLock { measure(batch, in: &$0, at: now) }
    forwarder.receive(batch)
    afterBatch(now)
  }

  func finish() { forwarder.finish() }

  private func measure(_ batch: PacketBatch, in state: inout State, at now: Instant) {
    guard let last = batch.packets.last else { return }
    state.meter.add(8 * batch.bytes.count, at: now)
    state.lastArrival = now
    state.lastCapture = batch.clock.time(of: last.timestamp)
    if batch.packets.contains(where: \.startsKeyFrame) {
      state.keyFrameIntervals = (now - (state.lastKeyFrame ?? now), state.keyFrameIntervals.last)
      state.lastKeyFrame = now
      state.assembler = FrameAssembler()
    }
    guard let frames = state.assembler?.assemble(batch) else { return }
    if let keyFrame = frames.first { state.size = track.coders.size(ofKeyFrame: keyFrame) ?? state.size }
    if !frames.isEmpty || state.assembler?.needsKeyFrame == true { state.assembler = nil }
  }
}
