import Basics
import PeerCore
import SDP

/// What one publisher sends, with its tracks sorted into streams.
///
/// peerd names a further stream in its tracks' descriptions. Of other publishers' tracks, the first audio and video are
/// the main stream, the second of each are the stream `2`, and so on.
package struct JanusFeed: Sendable, Equatable {
  struct Track: Sendable, Equatable {
    let mid: String
    let kind: MediaKind
    /// It may be one that peerd does not have.
    let codecName: String
    let streamName: String?
  }

  private static let maxDisplayLength = 256
  private static let maxWordLength = 32

  let id: JanusID
  /// Nothing makes it unique.
  let display: String
  private(set) var tracks: [Track] = []

  /// From an entry of `publishers`. Nil for one that is malformed, or is the room's placeholder.
  init?(_ json: JSONValue) {
    guard let id = JanusID(json["id"]), json["dummy"] != true else { return nil }
    self.init(id: id, display: json["display"]?.string, sections: json["streams"])
  }

  init(id: JanusID, display: String?, sections: JSONValue?) {
    self.id = id
    let usable = display.flatMap { (1...Self.maxDisplayLength).contains($0.utf8.count) ? $0 : nil }
    self.display = usable ?? id.description
    var unnamedCounts: [MediaKind: Int] = [:]
    for section in (sections?.array ?? []).prefix(SessionDescription.maxSections) {
      guard let kind = section["type"]?.string.flatMap(MediaKind.init(rawValue:)) else { continue }
      var name = StreamNames.name(inStreamID: section["description"]?.string)
      // One that is disabled keeps its number, so that the others keep theirs.
      if name == nil {
        let number = unnamedCounts[kind, default: 0] + 1
        unnamedCounts[kind] = number
        name = number == 1 ? nil : String(number)
      }
      guard section["disabled"] != true, let mid = Self.word(section["mid"]), let codec = Self.word(section["codec"]),
        !tracks.contains(where: { $0.kind == kind && $0.streamName == name })
      else { continue }
      tracks.append(Track(mid: mid, kind: kind, codecName: codec, streamName: name))
    }
  }

  /// One for each track, so a name may come twice.
  var streamNames: [String?] { tracks.map(\.streamName) }

  /// With the tracks of that stream alone. Nil if there are none.
  func stream(named name: String?) -> JanusFeed? {
    var stream = self
    stream.tracks.removeAll { $0.streamName != name }
    return stream.tracks.isEmpty ? nil : stream
  }

  private static func word(_ json: JSONValue?) -> String? {
    json?.string.flatMap { $0.utf8.count <= maxWordLength ? $0 : nil }
  }
}
