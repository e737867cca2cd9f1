import Basics
import PeerRuntime
import PeerTracks
import RTP
import Synchronization

/// The video frames that the publishers sent. A subscriber knows a frame by its bytes, and so need not decode it.
final class FrameLedger: Sendable {
  struct Entry {
    let number: Int
    let captureTime: Instant
  }

  private struct State {
    var assembler = FrameAssembler()
    var recent = Queue<(fingerprint: Int, entry: Entry)>()
    var entries: [Int: Entry] = [:]
    var count = 0
  }

  private static let maxKept = 4096
  private static let sampledBytes = 128

  private let state = Mutex(State())

  var count: Int { state.withLock { $0.count } }
  var lastCapture: Instant? { state.withLock { $0.recent.last?.entry.captureTime } }

  func count(capturedBefore time: Instant) -> Int {
    state.withLock { state in
      let recent = state.recent
      return state.count - (0..<recent.count).reversed().prefix { recent[$0].entry.captureTime >= time }.count
    }
  }

  /// Nil for a frame that the server has re-encoded.
  func entry(for frame: EncodedFrame) -> Entry? {
    let fingerprint = Self.fingerprint(of: frame)
    return state.withLock { $0.entries[fingerprint] }
  }

  /// Every publisher sends the same batch, and the first to do so enters it.
  fileprivate func enter(_ batch: PacketBatch) {
    state.withLock { state in
      guard state.recent.last.map({ batch.clock.time > $0.entry.captureTime }) ?? true else { return }
      for frame in state.assembler.assemble(batch) {
        let fingerprint = Self.fingerprint(of: frame)
        let entry = Entry(number: state.count, captureTime: batch.clock.time)
        state.recent.append((fingerprint, entry))
        state.entries[fingerprint] = entry
        state.count += 1
        guard state.recent.count > Self.maxKept, let old = state.recent.popFirst() else { continue }
        if state.entries[old.fingerprint]?.number == old.entry.number { state.entries[old.fingerprint] = nil }
      }
    }
  }

  /// The length and both ends. It starts at the first slice of H.264 or H.265, since servers add and remove what comes before.
  private static func fingerprint(of frame: EncodedFrame) -> Int {
    let data = frame.data
    let start = frame.mediaCodec.nalSyntax.flatMap { syntax in
      data.indices.dropFirst(3).first { index in
        let followsStartCode = data[index - 1] == 1 && data[index - 2] == 0 && data[index - 3] == 0
        return followsStartCode && syntax.role(ofType: syntax.type(inHeader: data[index])).isSlice
      }
    }
    var hasher = Hasher()
    data[(start ?? 0)...].withUnsafeBytes { bytes in
      hasher.combine(bytes.count)
      hasher.combine(bytes: UnsafeRawBufferPointer(rebasing: bytes.prefix(sampledBytes)))
      hasher.combine(bytes: UnsafeRawBufferPointer(rebasing: bytes.suffix(sampledBytes)))
    }
    return hasher.finalize()
  }
}

/// Enters a feed's frames in a ledger as they go out.
struct LedgeredSource: TrackSource {
  let source: any TrackSource
  let ledger: FrameLedger

  var codecs: [MediaCodec] { source.codecs }

  func subscribe(to codec: MediaCodec, on loop: MediaLoop, deliver: @escaping @Sendable (PacketBatch) -> Void)
    -> Subscription
  {
    source.subscribe(to: codec, on: loop) { [ledger] batch in
      ledger.enter(batch)
      deliver(batch)
    }
  }

  func requestKeyFrame(in codec: MediaCodec) { source.requestKeyFrame(in: codec) }
  func encoderStatus(of codec: MediaCodec) -> EncoderStatus? { source.encoderStatus(of: codec) }
}
