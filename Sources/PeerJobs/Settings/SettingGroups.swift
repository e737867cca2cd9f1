import ICEAgent
import RTP
import RoomServer

extension Setting {
  /// The headings under which help lists the options that several commands share.
  package static let groups: [(title: String, settings: [Setting])] = [
    ("Encoding", Encoding.settings + [.copy, .simulcast, .playoutDelay]),
    ("Hosting a room", RoomServer.Configuration.hostingSettings),
    ("Joining a server", [.room, .user, .tree, .element, .wait] + Seat.accessSettings + [.tokenHost]),
    ("A source at another server", relaying),
    ("Network", NetworkConfiguration.settings),
    ("A bad path, on purpose", Impairment.settings),
  ]
}
