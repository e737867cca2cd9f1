import Basics
import PeerCore
import PeerRuntime

/// The publisher's end of its viewers' data channels.
@ControlActor
package protocol ChannelHost: AnyObject, Sendable {
  /// For a channel that a viewer has opened.
  func accept(_ channel: DataChannel)
  func welcome(_ viewer: PeerConnection, for lifetime: Lifetime)
}

/// Passes data channels between a publisher's connection and its viewers'.
///
/// A viewer's channel becomes one of its own at the publisher. A publisher's channel is opened to every viewer.
@ControlActor
final class ChannelRelay: ChannelHost {
  /// The publisher's channel, and the copies of it by viewer.
  private final class Broadcast {
    let origin: DataChannel
    var copies: [ObjectIdentifier: Outbox] = [:]

    init(_ origin: DataChannel) { self.origin = origin }
  }

  private static let maxBroadcasts = 8

  weak var publisher: PeerConnection?
  private var viewers: [ObjectIdentifier: PeerConnection] = [:]
  private var broadcasts: [Broadcast] = []

  func accept(_ channel: DataChannel) {
    Task { [publisher] in
      guard let inward = try? await publisher?.openChannel(channel.label, options: channel.options) else { return }
      let outbox = Outbox(to: channel)
      let directions: [@Sendable () async throws -> Void] = [
        { try await Self.pass(from: channel, to: inward) },
        { @ControlActor in
          while let message = await inward.receive() { outbox.add(message) }
          await outbox.finish()
        },
      ]
      try? await race(directions)
      await inward.close()
      await outbox.finish()
    }
  }

  func welcome(_ viewer: PeerConnection, for lifetime: Lifetime) {
    let id = ObjectIdentifier(viewer)
    viewers[id] = viewer
    lifetime.onEnd { self.viewers[id] = nil }
    for broadcast in broadcasts { open(broadcast, to: viewer) }
  }

  /// For a channel that the publisher has opened. One that is let go is closed.
  func broadcast(_ channel: DataChannel) {
    guard broadcasts.count < Self.maxBroadcasts else {
      return Log.warning("A publisher has \(Self.maxBroadcasts) data channels open, so a further one is closed.")
    }
    let broadcast = Broadcast(channel)
    broadcasts.append(broadcast)
    for viewer in viewers.values { open(broadcast, to: viewer) }
    Task {
      while let message = await channel.receive() {
        for copy in broadcast.copies.values { copy.add(message) }
      }
      broadcasts.removeAll { $0 === broadcast }
      for copy in broadcast.copies.values { Task { await copy.finish() } }
    }
  }

  private func open(_ broadcast: Broadcast, to viewer: PeerConnection) {
    Task {
      let origin = broadcast.origin
      guard let copy = try? await viewer.openChannel(origin.label, options: origin.options),
        broadcasts.contains(where: { $0 === broadcast })
      else { return }
      let id = ObjectIdentifier(viewer)
      broadcast.copies[id] = Outbox(to: copy)
      try? await Self.pass(from: copy, to: origin)
      await broadcast.copies.removeValue(forKey: id)?.finish()
    }
  }

  /// A viewer that sends too fast holds up only itself.
  private nonisolated static func pass(from channel: DataChannel, to other: DataChannel) async throws {
    while let message = await channel.receive() { try await other.send(message) }
  }
}

/// Messages on their way to one viewer. Waiting for a slow one would hold up the publisher, and so all the others.
@ControlActor
private final class Outbox {
  private static let maxBytes = 1 << 20
  /// What a message takes in memory besides its bytes.
  private static let overhead = 64
  private static let maxWaitToFinish = Duration.seconds(5)

  private let channel: DataChannel
  private var waiting = Queue<(message: DataChannel.Message, size: Int)>()
  private var bytes = 0
  private var sender: Task<Void, Never>?
  private var isClosed = false

  init(to channel: DataChannel) { self.channel = channel }

  func add(_ message: DataChannel.Message) {
    guard !isClosed else { return }
    guard bytes < Self.maxBytes else { return abandon("it is \(Self.maxBytes >> 20) MiB behind") }
    let size =
      switch message {
      case .text(let text): text.utf8.count + Self.overhead
      case .binary(let data): data.count + Self.overhead
      }
    waiting.append((message, size))
    bytes += size
    sender = sender ?? Task { await sendWaiting() }
  }

  /// Sends what waits, and closes the channel.
  func finish() async {
    isClosed = true
    if let sender {
      let timeout = Task {
        try await Task.sleep(for: Self.maxWaitToFinish)
        sender.cancel()
      }
      await sender.value
      timeout.cancel()
    }
    await channel.close()
  }

  private func sendWaiting() async {
    defer { sender = nil }
    while let (message, size) = waiting.popFirst() {
      bytes -= size
      do { try await channel.send(message) } catch DataChannelError.messageTooLarge {
        return abandon("a message is too large for it")
      } catch {
        return waiting.removeAll()
      }
    }
  }

  private func abandon(_ reason: String) {
    Log.warning("A viewer's data channel \(channel.label.quoted) is closed, since \(reason).")
    isClosed = true
    waiting.removeAll()
    sender?.cancel()
    Task { await channel.close() }
  }
}
