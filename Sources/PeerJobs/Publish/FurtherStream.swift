import Basics
import MediaIO
import PeerTracks
import RoomServer

/// A source that is published beside a job's main one, on the same connection.
public struct FurtherStream: Sendable, Equatable {
  /// With the main stream, a job sends at most 8.
  public static let maxCount = Hub.maxStreams - 1

  /// 1 to 32 ASCII letters, digits and hyphens.
  public var name: String
  /// What the stream shows.
  public var source: Source

  /// A name has 1 to 32 letters, digits and hyphens.
  public init(name: String, source: Source) {
    self.name = name
    self.source = source
  }
}

extension [FurtherStream] {
  static let setting = Setting(
    "also", "NAME=SOURCE", repeatable: true, "Send this source too, as a further stream with this name")

  init(_ settings: Settings) throws(UsageError) {
    self = []
    for text in settings.all(Self.setting) {
      let parts = text.split(separator: "=", maxSplits: 1, omittingEmptySubsequences: false).map(String.init)
      func refusal(expecting expected: String) -> UsageError {
        let shown =
          parts.count == 2 && Track.isValid(streamName: parts[0])
          ? parts[0] + "=" + withoutSecrets(parts[1]) : withoutSecrets(text)
        return .badValue(setting: Self.setting.name, value: shown, expected: expected)
      }
      guard parts.count == 2, !parts[1].isEmpty else {
        throw refusal(expecting: "NAME=SOURCE, such as rear=/dev/video1")
      }
      if let need = unmetNeed(ofNext: parts[0]) { throw refusal(expecting: need) }
      var own = settings
      own.operands = [parts[1]]
      self += try own.sources().map { FurtherStream(name: parts[0], source: $0) }
    }
  }

  func check() throws(TrackError) {
    for (index, stream) in enumerated() {
      guard let need = Array(prefix(index)).unmetNeed(ofNext: stream.name) else { continue }
      throw TrackError("The stream \(stream.name.quoted) cannot be sent. Give \(need).")
    }
  }

  /// What is wrong with adding a stream of this name, as what to give instead.
  private func unmetNeed(ofNext name: String) -> String? {
    if !Track.isValid(streamName: name) {
      return "a name of 1 to \(Track.maxStreamNameLength) ASCII letters, digits and hyphens"
    }
    if contains(where: { $0.name == name }) { return "each stream a name of its own" }
    return count < FurtherStream.maxCount ? nil : "at most \(FurtherStream.maxCount) further streams"
  }
}
