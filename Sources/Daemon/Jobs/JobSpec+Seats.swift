import Basics
import Interfaces
import PeerJobs
import PeerNet
import RoomServer

extension JobSpec {
  /// A name in a room, which only one job can have.
  struct RoomSeat: Hashable {
    let server: String
    let room: String
    let user: String
  }

  var namesItsUser: Bool { values["user"] != nil }

  /// The names that the job takes in rooms. A tree, an element, WHIP and WHEP have none.
  var seats: Set<RoomSeat> {
    let standard = Seat()
    let room = values["room"]?.last ?? standard.room
    let user = values["user"]?.last
    switch kind {
    case .serve: return []
    case .record: return seats(at: values["from"], room: room, user: user ?? standard.user + "-recorder")
    case .play: return seats(at: values["from"], room: room, user: user ?? standard.user + "-player")
    case .publish:
      let user = user ?? standard.user
      let relayed = seats(at: values["source"], room: values["from-room"]?.last ?? room, user: user + "-relay")
      return seats(at: values["to"] ?? hostedURL.map { [$0] }, room: room, user: user).union(relayed)
    }
  }

  /// The same job under the name of its id. Where a server may be Kurento, an underscore would be refused.
  func naming(userAfter id: String) -> JobSpec {
    var named = self
    let isOnlyInOwnRoom = kind == .publish && values["to"] == nil && seats.count == 1
    named.values["user"] = [isOnlyInOwnRoom ? id : String(id.map { $0 == "_" ? "-" : $0 })]
    return named
  }

  /// Nil for a server on a port that is picked anew.
  private var hostedURL: String? {
    let address = try? HostAndPort(parsing: values["listen"]?.last ?? RoomServer.Configuration().listen)
    return address.flatMap { $0.port == 0 ? nil : "ws://\($0)/room" }
  }

  private func seats(at urls: [String]?, room: String, user: String) -> Set<RoomSeat> {
    let seats = (urls ?? []).compactMap { text -> RoomSeat? in
      var seat = Seat()
      seat.tree = values["tree"]?.last
      seat.element = values["element"]?.last
      guard let address = try? ServerAddress(text, as: seat), !address.namesOneStream else { return nil }
      let url = address.url
      let isThisMachine = ["localhost", "127.0.0.1", "0.0.0.0", "::"].contains(url.authority.host)
      let host = isThisMachine ? "localhost" : url.authority.host
      return RoomSeat(server: "\(host):\(url.authority.port)\(url.path)", room: room, user: user)
    }
    return Set(seats)
  }
}
