import Basics

/// How the embedded server names itself. A client takes any other Room or Tree server for Kurento.
package let embeddedServerName = "peerd"

extension RoomStream {
  /// A participant's one stream.
  package static let webcam = RoomStream(id: "webcam")

  /// How a subscriber names this stream of a user.
  package func sender(_ user: String) -> String { "\(user)_\(id)" }
}

extension RoomMember {
  package init(id: String, isPublishing: Bool) { self.init(id: id, streams: isPublishing ? [.webcam] : []) }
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
