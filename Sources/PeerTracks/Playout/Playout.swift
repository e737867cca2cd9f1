import Basics
import RTP
import Synchronization

/// A received audio track as an even stream. Packets are decoded only when they are pulled.
package final class Playout: TrackSink {
  private struct State {
    let buffer: PlayoutBuffer
    var hasEnded = false
  }

  private let state: Mutex<State>

  /// Audio waits for `margin` longer than the network needs. Add it to the track as a sink.
  package init(of track: RemoteTrack, margin: Duration) {
    state = Mutex(State(buffer: PlayoutBuffer(codecs: track.coders, margin: margin)))
  }

  /// Whether the track has ended, and all of it has been pulled.
  package var isOver: Bool { state.withLock { $0.hasEnded && $0.buffer.isEmpty } }
  package var statistics: PlayoutStatistics { state.withLock { $0.buffer.statistics } }

  /// Call it at the pace at which audio is played. Nil until a packet has come.
  package func pull(length: Int, at now: Instant) -> AudioFrame? {
    state.withLock { $0.buffer.pull(length: length, at: now) }
  }

  package func receive(_ batch: PacketBatch) {
    let now = Instant.now
    for packet in batch.packets {
      let frame = EncodedFrame(
        batch.codec, data: Array(batch.bytes[packet.range]), isKeyFrame: true,
        captureTime: batch.clock.time(of: packet.timestamp))
      state.withLock { $0.buffer.add(frame, timestamp: packet.timestamp, at: now) }
    }
  }

  package func finish() { state.withLock { $0.hasEnded = true } }
}
