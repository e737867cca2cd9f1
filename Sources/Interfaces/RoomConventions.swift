import Basics

/// How the embedded server names itself. A client takes any other Room or Tree server for Kurento.
package let embeddedServerName = "peerd"

/// On the embedded server's answer to a WHEP offer: how many streams the publisher has.
package let streamCountHeader = "Peerd-Streams"

extension RoomStream {
  /// A participant's main stream, and at Kurento the only one.
  package static let webcam = RoomStream(id: "webcam")

  /// The id of a further stream that is itself named "webcam". No stream's name has a dot.
  private static let namedWebcamID = "webcam.named"

  /// Nil is the main stream.
  package init(streamName: String?) {
    self.init(id: streamName == Self.webcam.id ? Self.namedWebcamID : streamName ?? Self.webcam.id)
  }

  /// Nil for the main stream.
  package var streamName: String? {
    switch id {
    case Self.webcam.id: nil
    case Self.namedWebcamID: Self.webcam.id
    default: id
    }
  }

  /// How a subscriber names this stream of a user.
  package func sender(_ user: String) -> String { "\(user)_\(id)" }

  /// How candidates name the connection that carries this stream of a user. Kurento knows only the main stream's form.
  ///
  /// It is not `sender`, since `cam_2` may also be a user.
  package func endpointName(_ user: String) -> String { id == Self.webcam.id ? user : "\(user)/\(id)" }
}

extension RoomMember {
  package init(id: String, streamNames: [String?]) {
    self.init(id: id, streams: streamNames.map(RoomStream.init(streamName:)))
  }
}

extension RoomCandidate {
  /// Kurento and its iOS client both need a mid and an index.
  package init(_ ice: ICECandidate, endpointName: String) {
    self.init(
      endpointName: endpointName, candidate: ice.candidate, sdpMid: ice.sdpMid ?? "",
      sdpMLineIndex: Int32(clamping: ice.sdpMLineIndex ?? 0))
  }

  package var ice: ICECandidate {
    ICECandidate(candidate: candidate, sdpMid: sdpMid, sdpMLineIndex: sdpMLineIndex.map(Int.init))
  }
}
