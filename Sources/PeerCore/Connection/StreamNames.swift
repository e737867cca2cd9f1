import Basics
import PeerTracks
import RTP
import SDP

/// Sorts the tracks that a connection receives into streams: at most one audio and one video, which play together.
///
/// peerd names a further stream in its `msid`. Other stacks' ids mean little: many give audio and video one each, and
/// some give all tracks the same. So their first audio and video are the main stream, and the others are numbered.
package struct StreamNames {
  /// Marks a stream id as a name.
  static let prefix = "peerd."

  private struct Entry {
    let mid: String
    let kind: String
    let msid: MSID
    let label: TrackLabel
  }

  /// A track keeps its name for as long as it lasts.
  private var entries: [Entry] = []

  mutating func streams(of agreement: Agreement) -> [StreamParameters] {
    nameTracks(in: agreement.media.filter(\.transceiver.direction.receives))
    return agreement.media.flatMap { mid, transceiver -> [StreamParameters] in
      guard let kind = MediaKind(rawValue: transceiver.kind) else { return [] }
      let rids: [String?] = [transceiver.sentRIDs, transceiver.remote.rids].first { !$0.isEmpty } ?? [nil]
      return rids.map { rid in
        var stream = StreamParameters(transceiver, id: StreamID(mid: mid, rid: rid), kind: kind)
        if let entry = entries.first(where: { $0.mid == mid }) { stream.receivedTrack = entry.label }
        return stream
      }
    }
  }

  package static func name(inStreamID id: String?) -> String? {
    guard let id, id.hasPrefix(prefix), case let name = String(id.dropFirst(prefix.count)) else { return nil }
    return Track.isValid(streamName: name) ? name : nil
  }

  private mutating func nameTracks(in sections: [(mid: String, transceiver: Transceiver)]) {
    entries.removeAll { entry in !sections.contains { $0.mid == entry.mid && $0.transceiver.remote.msid == entry.msid }
    }
    // Each video is named together with its own audio, so the first video is the main stream's.
    let videosWithAudio = sections.filter { $0.transceiver.kind == MediaKind.video.rawValue }.flatMap { video in
      let streamID = video.transceiver.remote.msid.streamID
      return [video] + sections.filter { streamID != nil && $0.transceiver.remote.msid.streamID == streamID }
    }
    for (mid, transceiver) in videosWithAudio + sections where !entries.contains(where: { $0.mid == mid }) {
      let msid = transceiver.remote.msid
      let name = streamName(of: transceiver, among: sections.map(\.transceiver))
      let label = TrackLabel(id: msid.trackID ?? mid, streamName: name)
      entries.append(Entry(mid: mid, kind: transceiver.kind, msid: msid, label: label))
    }
  }

  private func streamName(of transceiver: Transceiver, among all: [Transceiver]) -> String? {
    func hasRoom(in name: String?, for kinds: [String]) -> Bool {
      !entries.contains { $0.label.streamName == name && kinds.contains($0.kind) }
    }
    let streamID = transceiver.remote.msid.streamID
    let kind = transceiver.kind
    if let stated = Self.name(inStreamID: streamID), hasRoom(in: stated, for: [kind]) { return stated }

    let siblings = entries.filter { streamID != nil && $0.msid.streamID == streamID }
    if let sibling = siblings.first(where: { hasRoom(in: $0.label.streamName, for: [kind]) }) {
      return sibling.label.streamName
    }
    // The first track of a stream leaves room for the other.
    let comingTogether = all.filter { streamID != nil && siblings.isEmpty && $0.remote.msid.streamID == streamID }
    let kinds = [kind] + comingTogether.map(\.kind)
    if hasRoom(in: nil, for: kinds) { return nil }
    return (2...).lazy.map(String.init).first { name in !entries.contains { $0.label.streamName == name } }
  }
}
