import Basics
import PeerRuntime
import RTP
import Synchronization

/// Feeds a `RemoteTrack` straight from a source in this process. It stands in for both ends of a connection.
///
/// Add sinks to `track`, then call `start()`. Call `close()` in the end, whether or not it was started.
package final class InProcessTrack: Sendable {
  /// What both ends would have counted. Nothing is lost between them.
  private struct Counts {
    var packets = 0
    var bytes = 0
    var frames = 0
    var keyFrames = 0
  }

  private struct State {
    var subscription: Subscription?
    var isClosed = false
    var counts = Counts()
    var reported = PathReport()
  }

  package let track: RemoteTrack
  private let source: any TrackSource
  private let placement: Placement
  private let keepsTrueTimes: Bool
  private let requester: KeyFrameRequester
  private let state = Mutex(State())

  /// With `keepsTrueTimes`, as for a recorder, frames that are replayed for a late start keep their own times.
  package init(
    _ source: any TrackSource, codec: MediaCodec, label: TrackLabel, mid: String, rid: String? = nil,
    codecs: CodecConfiguration = CodecConfiguration(),
    keepsTrueTimes: Bool = false, at placement: Placement = Placement()
  ) {
    let loop = placement.loop
    self.placement = placement
    self.source = source
    self.keepsTrueTimes = keepsTrueTimes
    let requester = KeyFrameRequester(on: loop) { source.requestKeyFrame(in: codec) }
    self.requester = requester
    track = RemoteTrack(label, on: StreamID(mid: mid, rid: rid), codec: codec, codecs: codecs) {
      loop.post { requester.request() }
    }
  }

  /// Video starts at a key frame.
  package func start() {
    state.withLock { state in
      guard state.subscription == nil, !state.isClosed else { return }
      state.subscription = source.subscribe(to: track.mediaCodec, on: placement.loop) { self.receive($0) }
      state.subscription?.report(state.reported)
    }
  }

  /// Leaves the source at once. The track ends on its loop, after the batch that it may be delivering.
  package func close() {
    let subscription = state.withLock { state in
      state.isClosed = true
      return state.subscription.take()
    }
    subscription?.cancel()
    placement.loop.post {
      self.requester.close()
      self.track.end()
    }
  }

  /// The rate that the source was last asked to stay under, in bits per second. Nil if nothing limits it.
  package var videoLimit: Int? { state.withLock { $0.reported.videoLimit } }

  /// Tells the source whether the track goes on only to recorders.
  package func setMayWait(_ mayWait: Bool) { report { $0.mayWait = mayWait } }

  /// As the sending end of a connection would have it.
  package var outbound: OutboundStatistics {
    let counts = state.withLock { $0.counts }
    let encoder = source.encoderStatus(of: track.mediaCodec)
    var statistics = OutboundStatistics(track.mediaCodec)
    statistics.packetsSent = counts.packets
    statistics.bytesSent = counts.bytes
    statistics.framesSent = counts.frames
    statistics.keyFramesSent = counts.keyFrames
    statistics.pliCount = requester.count
    statistics.frameSize = encoder?.size
    statistics.targetBitrate = encoder?.targetBitrate
    if counts.packets > 0 {
      statistics.packetsLost = 0
      statistics.fractionLost = 0
      statistics.roundTripTime = .zero
    }
    return statistics
  }

  /// As the receiving end of a connection would have it.
  package var inbound: InboundStatistics {
    let counts = state.withLock { $0.counts }
    var statistics = InboundStatistics(track.mediaCodec)
    statistics.packetsReceived = counts.packets
    statistics.bytesReceived = counts.bytes
    statistics.pliCount = requester.count
    return statistics
  }

  private func receive(_ batch: PacketBatch) {
    var batch = batch
    if keepsTrueTimes { batch.restoreTimestamps() }
    let isVideo = track.kind == .video
    let isPassed = state.withLock { state in
      guard !state.isClosed else { return false }
      // Only the start is held back. Each sink waits for a key frame after a gap, and counts what it leaves out.
      if state.counts.packets == 0 {
        guard let start = batch.packets.firstIndex(where: \.startsKeyFrame) else { return false }
        batch.packets.removeFirst(start)
        batch.packets[0].lostBefore = 0
      }
      for packet in batch.packets {
        state.counts.packets += 1
        state.counts.bytes += packet.range.count
        if packet.isMarked || !isVideo { state.counts.frames += 1 }
        if packet.startsKeyFrame && isVideo { state.counts.keyFrames += 1 }
      }
      return true
    }
    guard isPassed else { return requester.request() }
    if isVideo, batch.packets.contains(where: \.startsKeyFrame) { requester.satisfy() }
    track.deliver(batch)
    if isVideo { reportOnwardLimit() }
  }

  private func reportOnwardLimit() {
    let limit = track.onwardLimit.withLock { $0 }
    report { path in
      path.videoLimit = limit
      path.lastingVideoLimit = limit
    }
  }

  private func report(_ change: (inout PathReport) -> Void) {
    state.withLock { state in
      let before = state.reported
      change(&state.reported)
      if state.reported != before { state.subscription?.report(state.reported) }
    }
  }
}

/// Spaces requests for a key frame, as an RTP receiver does. But for `count`, it is used only on its loop.
private final class KeyFrameRequester: @unchecked Sendable {
  private let loop: MediaLoop
  private let send: () -> Void
  private let sent = Atomic(0)
  private var throttle = KeyFrameThrottle()
  private var timer: LoopTimer?

  init(on loop: MediaLoop, send: @escaping () -> Void) {
    self.loop = loop
    self.send = send
    timer = LoopTimer(on: loop) { [weak self] in self?.sendIfDue() }
  }

  var count: Int { sent.load(ordering: .relaxed) }

  func request() {
    throttle.request()
    sendIfDue()
  }

  func satisfy() { throttle.satisfy() }

  func close() { timer.take()?.cancel() }

  private func sendIfDue() {
    guard let timer else { return }
    if throttle.poll(at: loop.now) {
      sent.add(1, ordering: .relaxed)
      send()
    }
    timer.set(to: throttle.deadline)
  }
}
