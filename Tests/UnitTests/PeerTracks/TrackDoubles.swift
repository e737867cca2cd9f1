import Basics
import PeerRuntime
import PeerTracks
import RTP
import Synchronization

/// Keeps what a source delivers to it.
final class RecordingSubscriber: Sendable {
  private let received = Mutex<[PacketBatch]>([])

  var batches: [PacketBatch] { received.withLock { $0 } }

  var frames: [EncodedFrame] {
    var assembler = FrameAssembler()
    return batches.flatMap { assembler.assemble($0) }
  }

  @Sendable func deliver(_ batch: PacketBatch) { received.withLock { $0.append(batch) } }

  @discardableResult
  func subscribe(to source: any TrackSource, on loop: MediaLoop) -> Subscription {
    source.subscribe(to: source.codecs[0], on: loop, deliver: deliver)
  }
}

/// The far end of a received VP8 track.
final class ScriptedPublisher {
  private final class Counter: Sendable {
    let value = Atomic(0)
  }

  let track: RemoteTrack
  private let requests = Counter()
  private var packetizer: Packetizer

  /// `start` is the time of timestamp 0.
  init(start: Instant = at(0)) {
    packetizer = Packetizer(start: start)
    track = RemoteTrack(TrackLabel(id: "camera"), on: StreamID(mid: "0"), codec: .vp8, codecs: CodecConfiguration()) {
      [requests] in requests.value.add(1, ordering: .relaxed)
    }
  }

  var keyFrameRequests: Int { requests.value.load(ordering: .relaxed) }
  var onwardLimit: Int? { track.onwardLimit.withLock { $0 } }

  func send(_ numbers: some Sequence<Int>, keyFrames: Set<Int> = []) {
    for number in numbers { track.deliver(packetizer.packetize(vp8Frame(number, isKey: keyFrames.contains(number)))) }
  }
}

extension [EncodedFrame] {
  /// The numbers that `vp8Frame` was given, which is the first byte after its header.
  var vp8Numbers: [Int] { map { Int($0.data[$0.isKeyFrame ? 10 : 3]) } }
}
