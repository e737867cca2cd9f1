import Basics
import PeerTracks
import RTP
import SDP

/// Sorts the tracks that a connection receives into streams: at most one audio and one video, which play together.
///
/// peerd names a further stream in its `msid`. Other stacks' ids mean little: many give audio and video one each, and
/// some give all tracks the same. So their first audio and video are the main stream, and the others are numbered.
struct StreamNames {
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
    let incoming = agreement.media.filter(\.transceiver.direction.receives)
    entries.removeAll { entry in
      !incoming.contains { $0.mid == entry.mid && $0.transceiver.remote.msid == entry.msid }
    }
    return agreement.media.flatMap { mid, transceiver in
      let rids: [String?] = transceiver.remote.rids.isEmpty ? [nil] : transceiver.remote.rids
      return rids.compactMap { rid -> StreamParameters? in
        guard let kind = MediaKind(rawValue: transceiver.kind) else { return nil }
        var stream = StreamParameters(transceiver, id: StreamID(mid: mid, rid: rid), kind: kind)
        if stream.receives {
          stream.receivedTrack = label(mid: mid, of: transceiver, among: incoming.map(\.transceiver))
        }
        return stream
      }
    }
  }

  static func name(inStreamID id: String?) -> String? {
    guard let id, id.hasPrefix(prefix), case let name = String(id.dropFirst(prefix.count)) else { return nil }
    return Track.isValid(streamName: name) ? name : nil
  }

  private mutating func label(mid: String, of transceiver: Transceiver, among all: [Transceiver]) -> TrackLabel {
    if let known = entries.first(where: { $0.mid == mid }) { return known.label }
    let msid = transceiver.remote.msid
    let label = TrackLabel(id: msid.trackID ?? mid, streamName: streamName(of: transceiver, among: all))
    entries.append(Entry(mid: mid, kind: transceiver.kind, msid: msid, label: label))
    return label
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
