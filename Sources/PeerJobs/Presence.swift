import PeerRuntime
import RoomSignaling

/// Lets whoever runs a job act in the rooms that it has joined, and hear what happens there.
@ControlActor
package final class Presence {
  /// Those that have participants, and not an address that leads to one stream.
  package private(set) var rooms: [any RemoteRoom] = []
  private let observe: @ControlActor (RoomEvent) -> Void

  package nonisolated init(observe: @escaping @ControlActor (RoomEvent) -> Void) { self.observe = observe }

  func enter(_ room: any RemoteRoom) {
    guard !room.roster.isFixed else { return }
    rooms.append(room)
    room.roster.observers[ObjectIdentifier(self)] = observe
  }

  func leave(_ room: any RemoteRoom) {
    rooms.removeAll { $0.roster === room.roster }
    room.roster.observers[ObjectIdentifier(self)] = nil
  }
}
