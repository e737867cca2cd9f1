import Basics
import Glibc

/// The JSON file beside a recording. It is also the mark by which peerd knows a file for its own.
package struct Manifest: Sendable {
  static let maker = "peerd"
  static let formatVersion = 1
  static let suffix = ".json"
  /// Further gaps, size changes and outages are only counted.
  private static let maxListLength = 1000

  package var file: String
  package var user: String
  package var streamName: String?
  var room: String
  /// Since 1970.
  var start: Duration
  var layout: FileLayout
  package var duration = Duration.zero
  /// Set when the file is finished.
  package var byteCount: Int?
  package var drops = DropCounts()
  private var gaps: [JSONValue] = []
  private var sizes: [JSONValue] = []
  /// When the source had no signal. The last has no end while that lasts.
  private var outages: [(start: Duration, end: Duration?)] = []
  private var unlisted = 0

  init(file: String, options: RecordingOptions, start: Duration, layout: FileLayout) {
    self.file = file
    user = options.user
    streamName = options.streamName
    room = options.room
    self.start = start
    self.layout = layout
  }

  mutating func addGap(in kind: MediaKind, from start: Duration, to end: Duration) {
    guard gaps.count < Self.maxListLength else {
      unlisted += 1
      return
    }
    gaps.append(["kind": .string(kind.rawValue), "at": Self.seconds(start), "seconds": Self.seconds(end - start)])
  }

  mutating func addSize(_ size: VideoSize, at time: Duration) {
    guard sizes.count < Self.maxListLength else {
      unlisted += 1
      return
    }
    sizes.append(["at": Self.seconds(time), "width": JSONValue(size.width), "height": JSONValue(size.height)])
  }

  mutating func beginOutage(at time: Duration) {
    if outages.count < Self.maxListLength { outages.append((time, nil)) } else { unlisted += 1 }
  }

  mutating func endOutage(at time: Duration) {
    guard let last = outages.last, last.end == nil else { return }
    outages[outages.count - 1].end = max(time, last.start)
  }

  /// For a file that is written again, and then starts earlier by `advance`.
  mutating func takeOutages(of old: Manifest, advance: Duration) {
    outages = old.outages.map { ($0.start + advance, $0.end.map { $0 + advance }) }
  }

  var json: JSONValue {
    [
      "recorder": .string(Self.maker), "version": JSONValue(Self.formatVersion), "file": .string(file),
      "room": .string(room),
      "user": .string(user), "stream": JSONValue(streamName), "start": .string(utcText(start)),
      "complete": .bool(byteCount != nil),
      "seconds": Self.seconds(duration),
      "bytes": JSONValue(byteCount), "video": JSONValue(layout.video?.codec.rawValue),
      "audio": JSONValue(layout.audio.map { file.hasSuffix(".wav") ? "pcm" : $0.rawValue }), "gaps": .array(gaps),
      "sizes": .array(sizes), "noSignal": .array(noSignal),
      "unlisted": JSONValue(unlisted), "dropped": .array(dropped),
    ]
  }

  private var noSignal: [JSONValue] {
    outages.map { start, end in ["at": Self.seconds(start), "seconds": end.map { Self.seconds($0 - start) } ?? .null] }
  }

  private var dropped: [JSONValue] {
    MediaKind.allCases.flatMap { kind in
      MediaDrop.Reason.allCases.compactMap { reason -> JSONValue? in
        guard let count = drops.counts[MediaDrop(kind, reason)] else { return nil }
        return [
          "kind": .string(kind.rawValue), "reason": .string(reason.rawValue), "count": JSONValue(count),
          "unit": reason.countsPackets ? "packets" : "frames",
        ]
      }
    }
  }

  private static func seconds(_ span: Duration) -> JSONValue { JSONValue(span.inSeconds, places: 3) }
}

/// As in 2026-12-25T10:15:00.250Z.
func utcText(_ sinceEpoch: Duration) -> String {
  let milliseconds = max(0, sinceEpoch.ticks(rate: 1000))
  var seconds = time_t(milliseconds / 1000)
  var parts = tm()
  gmtime_r(&seconds, &parts)
  let date = [parts.tm_year + 1900, parts.tm_mon + 1, parts.tm_mday].map { $0.zeroPadded(to: 2) }.joined(separator: "-")
  let time = [parts.tm_hour, parts.tm_min, parts.tm_sec].map { $0.zeroPadded(to: 2) }.joined(separator: ":")
  return "\(date)T\(time).\((milliseconds % 1000).zeroPadded(to: 3))Z"
}
