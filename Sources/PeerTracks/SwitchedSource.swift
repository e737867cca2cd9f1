import Basics
import PeerRuntime
import RTP
import Synchronization

/// A feed whose source can be changed, or taken away, under the connections that send it.
package final class SwitchedSource: TrackSource {
  private struct Viewer {
    let codec: MediaCodec
    let loop: MediaLoop
    let gate: SourceGate
    var path = PathReport()
    var subscription: Subscription?

    mutating func attach(to source: (any TrackSource)?) {
      subscription?.cancel()
      let (gate, turn) = (gate, gate.nextTurn())
      subscription = source?.subscribe(to: codec, on: loop) { gate.pass($0, turn: turn) }
      subscription?.report(path)
    }
  }

  package let codecs: [MediaCodec]
  private let state = Mutex<(source: (any TrackSource)?, viewers: [Int: Viewer], lastID: Int)>((nil, [:], 0))

  /// Every source has to offer these codecs.
  package init(codecs: [MediaCodec]) { self.codecs = codecs }

  package func change(to source: (any TrackSource)?) {
    state.withLock { state in
      state.source = source
      for id in Array(state.viewers.keys) { state.viewers[id]?.attach(to: source) }
    }
  }

  package func subscribe(to codec: MediaCodec, on loop: MediaLoop, deliver: @escaping @Sendable (PacketBatch) -> Void)
    -> Subscription
  {
    let id = state.withLock { state in
      var viewer = Viewer(codec: codec, loop: loop, gate: SourceGate(deliver: deliver))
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

  package func requestKeyFrame(in codec: MediaCodec) { state.withLock { $0.source }?.requestKeyFrame(in: codec) }
  package func encoderStatus(of codec: MediaCodec) -> EncoderStatus? {
    state.withLock { $0.source }?.encoderStatus(of: codec)
  }
}

/// Passes on only what the latest source delivers. An earlier one's batches may still be on their way.
private final class SourceGate: Sendable {
  private let deliver: @Sendable (PacketBatch) -> Void
  private let state = Mutex((turn: 0, rewriter: TimestampRewriter()))

  init(deliver: @escaping @Sendable (PacketBatch) -> Void) { self.deliver = deliver }

  func nextTurn() -> Int {
    state.withLock { state in
      state.turn += 1
      state.rewriter.changeSource()
      return state.turn
    }
  }

  func pass(_ batch: PacketBatch, turn: Int) {
    var batch = batch
    let isWanted = state.withLock { state in
      guard turn == state.turn, !batch.packets.isEmpty else { return false }
      state.rewriter.rewrite(&batch)
      return true
    }
    if isWanted { deliver(batch) }
  }
}
