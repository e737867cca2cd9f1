/// Writes the warnings about dropped media, at most one for each reason in ten minutes.
package struct DropWarnings: Sendable {
  private static let interval = Duration.seconds(600)

  private let outcome: String
  private var lastWarnings: [MediaDrop: Instant] = [:]

  /// `outcome` follows "Some video", as in "of 'ana' is not recorded".
  package init(outcome: String) { self.outcome = outcome }

  /// Nil if the same was said lately.
  package mutating func warning(for drop: MediaDrop, at now: Instant) -> String? {
    if let last = lastWarnings[drop], now - last < Self.interval { return nil }
    lastWarnings[drop] = now
    return "Some \(drop.kind.rawValue) \(outcome) (\(drop.reason.rawValue)). " + Self.explanation(of: drop.reason)
  }

  /// For media that is only passed on. Viewers recover from a loss, so only the sender's faults get a warning.
  package mutating func warningsOfSendersFaults(in drops: DropCounts, at now: Instant) -> [String] {
    drops.counts.keys.filter { [.otherSource, .unknownFormat, .noParameterSets].contains($0.reason) }
      .compactMap { warning(for: $0, at: now) }
  }

  /// For media that is played. Waiting for a key frame is how video starts, and gets no warning.
  package mutating func warningsForLiveReader(of drops: DropCounts, at now: Instant) -> [String] {
    drops.counts.keys.filter { $0.reason != .noKeyFrame }.compactMap { warning(for: $0, at: now) }
  }

  private static func explanation(of reason: MediaDrop.Reason) -> String {
    switch reason {
    case .lost: "Packets were lost, or came too late. If it recurs, check the network."
    case .otherSource: "Packets come under a second SSRC, and only the first is taken. Have the sender reconnect."
    case .unknownFormat: "Packets have a payload type that was not negotiated. Check the sender's codec."
    case .damaged: "A frame was incomplete, malformed or too large. If it recurs, check the network and the sender."
    case .noKeyFrame: "Frames cannot be decoded until a key frame comes, which has been asked for."
    case .noParameterSets:
      "It has come without an SPS and a PPS. Have the encoder send them with each key frame."
    case .lateTrack: "The track began late, and goes into the next file, which starts at a key frame."
    case .overlap: "It overlaps audio that is already written, and is left out to stay in step with the video."
    case .slowDisk: "The disk does not keep up. Check it, or record to a faster one."
    case .slowDecoder: "Decoding does not keep up. Take fewer or smaller streams, or use a faster machine."
    case .slowEncoder: "Encoding does not keep up. Choose a smaller size or frame rate, or use a faster machine."
    case .slowReader: "Its reader does not keep up, or is away. Check the reader."
    }
  }
}
