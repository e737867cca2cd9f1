import Basics
import MediaIO
import PeerNet

/// A camera, stream or file that a job records with no server between.
struct RecordedSource: Sendable {
  let source: Source
  /// What the files are called.
  let user: String
  /// What manifests name, and so whose files are deleted.
  let room: String

  /// Nil for the address of a server, and for text that names nothing, which may be meant as one.
  init?(_ text: String, _ settings: Settings) throws(UsageError) {
    let plain = Source(text)
    let isServer = ServerScheme.isWebSocket(text) || plain.mayBeWHEP
    guard !isServer, !plain.isMissingFile || plain.namesProgram else { return nil }
    do { source = try settings.source(text) } catch {
      guard case .badValue(_, let value, let expected) = error else { throw error }
      throw .badValue(setting: "from", value: value, expected: "a server's address, or " + expected)
    }
    let lastPart = source.description.prefix { $0 != "?" }.split(separator: "/").last
    user = settings.text(.user) ?? String(lastPart ?? "source")
    room = settings.text(.room) ?? source.description
  }
}
