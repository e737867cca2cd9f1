import Basics
import PeerRuntime
import RTP
import Synchronization

/// Stands for a source that can be changed, or taken away, under the connections that send it.
package final class SwitchedSource: TrackSource {
  private struct Subscriber {
    let codec: MediaCodec
    let loop: MediaLoop
    let gate: SourceGate
    var path = PathReport()
    var subscription: Subscription?

    mutating func attach(to source: (any TrackSource)?) {
      subscription?.cancel()
      let generation = gate.nextGeneration()
      subscription = source?.subscribe(to: codec, on: loop) { [gate] in gate.pass($0, of: generation) }
      subscription?.report(path)
    }
  }

  private let offered: Mutex<[MediaCodec]>
  private let state = Mutex<(source: (any TrackSource)?, subscribers: [Int: Subscriber], lastID: Int)>((nil, [:], 0))

  /// Every source has to offer these codecs.
  package init(codecs: [MediaCodec]) { offered = Mutex(codecs) }

  package var codecs: [MediaCodec] { offered.withLock { $0 } }

  /// Puts one of its codecs first, for the connections that are made from now on.
  package func prefer(_ codec: MediaCodec) {
    offered.withLock { codecs in codecs = codecs.filter { $0 == codec } + codecs.filter { $0 != codec } }
  }

  package func change(to source: (any TrackSource)?) {
    state.withLock { state in
      state.source = source
      for id in Array(state.subscribers.keys) { state.subscribers[id]?.attach(to: source) }
    }
  }

  package func subscribe(to codec: MediaCodec, on loop: MediaLoop, deliver: @escaping @Sendable (PacketBatch) -> Void)
    -> Subscription
  {
    let id = state.withLock { state in
      var subscriber = Subscriber(codec: codec, loop: loop, gate: SourceGate(deliver: deliver))
      subscriber.attach(to: state.source)
      state.lastID += 1
      state.subscribers[state.lastID] = subscriber
      return state.lastID
    }
    return Subscription { path in
      self.state.withLock { state in
        state.subscribers[id]?.path = path
        state.subscribers[id]?.subscription?.report(path)
      }
    } cancel: {
      self.state.withLock { $0.subscribers.removeValue(forKey: id)?.subscription?.cancel() }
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
  private let state = Mutex((generation: 0, rewriter: TimestampRewriter()))

  init(deliver: @escaping @Sendable (PacketBatch) -> Void) { self.deliver = deliver }

  func nextGeneration() -> Int {
    state.withLock { state in
      state.generation += 1
      state.rewriter.changeSource()
      return state.generation
    }
  }

  func pass(_ batch: PacketBatch, of generation: Int) {
    var batch = batch
    let isWanted = state.withLock { state in
      guard generation == state.generation, !batch.packets.isEmpty else { return false }
      state.rewriter.rewrite(&batch)
      return true
    }
    if isWanted { deliver(batch) }
  }
}
