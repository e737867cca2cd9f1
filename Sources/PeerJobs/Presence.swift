import PeerRuntime
import RoomSignaling

/// Lets whoever runs a job act in the rooms that it has joined, and hear what happens there.
@ControlActor
package final class Presence {
  package private(set) var clients: [RoomClient] = []
  private let observe: @ControlActor (RoomEvent) -> Void

  package nonisolated init(observe: @escaping @ControlActor (RoomEvent) -> Void) { self.observe = observe }

  func enter(with client: RoomClient) {
    clients.append(client)
    client.observers[ObjectIdentifier(self)] = observe
  }

  func leave(with client: RoomClient) {
    clients.removeAll { $0 === client }
    client.observers[ObjectIdentifier(self)] = nil
  }
}
