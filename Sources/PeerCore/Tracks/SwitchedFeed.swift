import Basics
import EventLoop
import RTP
import Synchronization

/// A feed whose source can be changed, or taken away, under the connections that send it.
package final class SwitchedFeed: TrackFeed {
  private struct Viewer {
    let codec: Codec
    let loop: MediaLoop
    let splice: Splice
    var path = PathReport()
    var subscription: Subscription?

    mutating func attach(to source: (any TrackFeed)?) {
      subscription?.cancel()
      let (splice, turn) = (splice, splice.nextTurn())
      subscription = source?.subscribe(to: codec, on: loop) { splice.pass($0, turn: turn) }
      subscription?.report(path)
    }
  }

  package let codecs: [Codec]
  private let state = Mutex<(source: (any TrackFeed)?, viewers: [Int: Viewer], lastID: Int)>((nil, [:], 0))

  /// Every source has to offer these codecs.
  package init(codecs: [Codec]) { self.codecs = codecs }

  package func change(to source: (any TrackFeed)?) {
    state.withLock { state in
      state.source = source
      for id in Array(state.viewers.keys) { state.viewers[id]?.attach(to: source) }
    }
  }

  package func subscribe(to codec: Codec, on loop: MediaLoop, deliver: @escaping @Sendable (PacketBatch) -> Void)
    -> Subscription
  {
    let id = state.withLock { state in
      var viewer = Viewer(codec: codec, loop: loop, splice: Splice(deliver: deliver))
      viewer.attach(to: state.source)
      state.lastID += 1
      state.viewers[state.lastID] = viewer
      return state.lastID
    }
    return Subscription { path in
      self.state.withLock { state in
        state.viewers[id]?.path = path
        state.viewers[id]?.subscription?.report(path)
      }
    } cancel: {
      self.state.withLock { $0.viewers.removeValue(forKey: id)?.subscription?.cancel() }
    }
  }

  package func requestKeyFrame(in codec: Codec) { state.withLock { $0.source }?.requestKeyFrame(in: codec) }
  package func encoderStatus(of codec: Codec) -> EncoderStatus? {
    state.withLock { $0.source }?.encoderStatus(of: codec)
  }
}

/// Joins the batches of one source after another into one stream, whose timestamps run on.
private final class Splice: Sendable {
  private struct State {
    var turn = 0
    var passedTurn = 0
    var offset: UInt32 = 0
    /// The last packet that was passed.
    var last: ClockReference?
  }

  private let deliver: @Sendable (PacketBatch) -> Void
  private let state = Mutex(State())

  init(deliver: @escaping @Sendable (PacketBatch) -> Void) { self.deliver = deliver }

  func nextTurn() -> Int {
    state.withLock { state in
      state.turn += 1
      return state.turn
    }
  }

  func pass(_ batch: PacketBatch, turn: Int) {
    var batch = batch
    let isWanted = state.withLock { state in
      guard turn == state.turn, let first = batch.packets.first else { return false }
      if state.passedTurn != turn, let last = state.last {
        let time = max(batch.clock.time(of: first.timestamp), last.time + .milliseconds(batch.codec == .opus ? 20 : 1))
        state.offset = last.timestamp(at: time) &- first.timestamp
        // The sender then holds video back until the new source's key frame.
        if batch.codec.kind == .video { batch.packets[0].lostBefore += 1 }
      }
      state.passedTurn = turn
      if state.offset != 0 { batch.shiftTimestamps(by: state.offset) }
      let timestamp = batch.packets[batch.packets.count - 1].timestamp
      state.last = ClockReference(timestamp: timestamp, time: batch.clock.time(of: timestamp), rate: batch.clock.rate)
      return true
    }
    if isWanted { deliver(batch) }
  }
}

extension PacketBatch {
  fileprivate mutating func shiftTimestamps(by offset: UInt32) {
    clock.timestamp &+= offset
    for index in packets.indices { packets[index].timestamp &+= offset }
  }
}
