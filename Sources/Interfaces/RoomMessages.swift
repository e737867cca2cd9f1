import Basics

/// The parameters and results of Kurento Room's methods, under their names on the wire.
package enum RoomMessage {
  /// Kurento names a participant's one stream `USER_webcam`.
  package static let streamName = "webcam"

  package struct Join: Codable, Sendable {
    package var user: String
    package var room: String
    package var dataChannels: Bool?

    package init(user: String, room: String) { (self.user, self.room, dataChannels) = (user, room, false) }
  }

  package struct Member: Codable, Sendable {
    package struct Stream: Codable, Sendable {
      package var id: String
    }

    package var id: String
    package var streams: [Stream]?

    package init(id: String, isPublishing: Bool) {
      (self.id, streams) = (id, isPublishing ? [Stream(id: streamName)] : [])
    }
  }

  package struct Publish: Codable, Sendable {
    package var sdpOffer: String
    package var doLoopback: Bool?

    package init(sdpOffer: String, doLoopback: Bool) { (self.sdpOffer, self.doLoopback) = (sdpOffer, doLoopback) }
  }

  /// For `receiveVideoFrom`, and without the offer for `unsubscribeFromVideo`.
  package struct Subscription: Codable, Sendable {
    package var sender: String
    package var sdpOffer: String?

    package init(user: String, sdpOffer: String? = nil) {
      (sender, self.sdpOffer) = ("\(user)_\(streamName)", sdpOffer)
    }
  }

  /// For `onIceCandidate` and `iceCandidate`. The endpoint is named after its publisher.
  package struct Candidate: Codable, Sendable {
    package var endpointName: String
    package var candidate: String
    package var sdpMid: String?
    package var sdpMLineIndex: Int?

    /// Kurento and its iOS client both need a mid and an index.
    package init(_ ice: ICECandidate, endpointName: String) {
      (self.endpointName, candidate) = (endpointName, ice.candidate)
      (sdpMid, sdpMLineIndex) = (ice.sdpMid ?? "", ice.sdpMLineIndex ?? 0)
    }

    package var ice: ICECandidate { ICECandidate(candidate: candidate, sdpMid: sdpMid, sdpMLineIndex: sdpMLineIndex) }
  }

  package struct Send: Codable, Sendable {
    package var userMessage: String
    package var roomMessage: String
    package var message: String

    package init(user: String, room: String, message: String) {
      (userMessage, roomMessage, self.message) = (user, room, message)
    }
  }
}
