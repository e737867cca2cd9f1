/// What this side can do with one kind of media, in any number of sections.
package struct MediaCapabilities: Sendable {
  package var kind: String
  /// Empty if this kind is not received.
  package var receiveFormats: [PayloadFormat]
  /// How many sections an offer has to receive on, even with nothing to send.
  package var minReceivingSections = 1
  /// The id that each URI gets, unless the far end has numbered it or uses that id.
  package var headerExtensions: [String: UInt8] = [:]
  /// The most that this side wants to receive in a section, in bits per second.
  package var bandwidthLimit: Int?
  package var usesRTX = false
  package var usesRED = false
  package var receivesSimulcast = false

  package init(kind: String, receiveFormats: [PayloadFormat]) {
    self.kind = kind
    self.receiveFormats = receiveFormats
  }

  var receives: Bool { !receiveFormats.isEmpty }
}

/// The value of an `a=msid` line (RFC 8830): which track a section carries, and which tracks play together.
package struct MSID: Sendable, Equatable {
  package var streamID: String?
  package var trackID: String?

  package init(streamID: String?, trackID: String?) {
    self.streamID = streamID
    self.trackID = trackID
  }
}

/// A track that this side wants to send.
package struct OutgoingTrack: Sendable, Equatable {
  package var id: String
  package var streamID: String
  package var kind: String
  /// Most preferred first.
  package var formats: [PayloadFormat]
  /// The simulcast layers that an offer proposes (RFC 8853), best first.
  package var rids: [String] = []

  package init(id: String, streamID: String, kind: String, formats: [PayloadFormat]) {
    self.id = id
    self.streamID = streamID
    self.kind = kind
    self.formats = formats
  }
}
