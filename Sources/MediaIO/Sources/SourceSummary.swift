import Basics

/// What a source holds, and what becomes of each track.
package struct SourceSummary: Sendable {
  package struct Track: Sendable {
    package var kind: MediaKind
    /// FFmpeg's name for it.
    package var codec: String
    /// Such as the size and rate.
    package var details: String
    var fitness: CopyFitness

    /// The codec that it can be copied as, or nil if it has to be encoded.
    package var copiedAs: MediaCodec? { fitness.codec }
    package var reason: String { fitness.reason }

    /// One line for a person. The far end may have chosen another codec than the one that could be copied.
    package func explanation(sentAs sent: MediaCodec) -> String {
      let why = copiedAs == nil || copiedAs == sent ? reason : "the far end does not take \(codec)"
      return "\(kind): \(codec), \(details); \(copiedAs == sent ? "copied" : "encoded as \(sent.name)"): \(why)"
    }
  }

  package var tracks: [Track]
  package var duration: Duration?
  /// Whether nothing is lost if it is read a moment late, as over TCP.
  var canBeReadLate = false
  /// Whether the source goes on in real time, whether or not it is read.
  package var isLive = false
  /// Whether a live source delivers ahead of time, as HLS does with each segment.
  var comesInBursts = false
  /// Whether it can be read only once.
  var isPipe = false
  /// Whether a live pipe paused while it was opened, as one that carries a recording would not.
  var hasPaused = false
  /// What the user should be told once, however often the source is opened.
  var warnings: [String] = []

  package var kinds: Set<MediaKind> { Set(tracks.map(\.kind)) }
  /// Such a pipe may bring its audio in bursts.
  var isLiveAudioPipe: Bool { isPipe && isLive && kinds == [.audio] }
}
