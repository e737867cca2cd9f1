import PeerRuntime

/// Holds what a stream has yet to take, so that a sender never waits.
@ControlActor
final class SendBuffer {
  private static let maxBacklog = 4 << 20

  var onFailure: () -> Void = {}

  private let stream: ByteStream
  private var waiting: [UInt8] = []
  /// The part of `waiting` that counts towards the limit.
  private var backlog = 0
  private var writer: Task<Void, Never>?
  private var onDrained: (() -> Void)?

  init(for stream: ByteStream) { self.stream = stream }

  /// Whether the reader is so far behind that it is to be disconnected.
  var isFull: Bool { backlog >= Self.maxBacklog }

  /// The payload follows the message, and does not count towards the limit. Call `flush` before the next one.
  func send(_ message: some Collection<UInt8>, payload: [UInt8] = []) {
    waiting += message
    waiting += payload
    backlog += message.count
    guard writer == nil else { return }
    // A reader that keeps up costs no task.
    waiting.removeFirst(stream.writeAtOnce(waiting))
    backlog = min(backlog, waiting.count)
    if !waiting.isEmpty { writer = Task { await writeWaiting() } }
  }

  /// Returns once everything that was sent is with the system, or has failed.
  func flush() async { await writer?.value }

  /// Like `flush`, but it runs `action` at once if nothing waits.
  func whenDrained(_ action: @escaping () -> Void) {
    if writer == nil { action() } else { onDrained = action }
  }

  private func writeWaiting() async {
    while !waiting.isEmpty {
      backlog = 0
      do { try await stream.write(exchange(&waiting, with: [])) } catch { onFailure() }
    }
    writer = nil
    onDrained.take()?()
  }
}
