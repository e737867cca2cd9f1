import Basics
import Interfaces
import PeerRuntime

/// Sends a connection's notifications in order, and after the reply to the request that caused them.
@ControlActor
final class PeerNotifier {
  /// The connection outlives the socket that opened it.
  private weak var owner: ControlClient?
  private let events: EventHub
  private var awaitedReply: Promise<Void>?
  private var held: [ControlAPINotification] = []

  init(owner: ControlClient, events: EventHub) {
    self.owner = owner
    self.events = events
  }

  func send(_ notification: ControlAPINotification) {
    if awaitedReply == nil { events.send(notification, owner: owner) } else { held.append(notification) }
  }

  /// Until the client's present request has its reply.
  func hold(for client: ControlClient) {
    guard let reply = client.reply else { return }
    awaitedReply = reply
    Task {
      try? await reply.value
      if awaitedReply === reply { release() }
    }
  }

  func release() {
    awaitedReply = nil
    held.forEach(send)
    held = []
  }
}
