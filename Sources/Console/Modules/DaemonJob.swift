import Basics
import IDL

/// A job that a shipped module starts in the daemon. It is stopped when the module ends.
final class DaemonJob {
  let id: JSONValue
  private let session: Session
  private let started = Instant.now
  private var hasWorked = false
  private var isStopped = false

  /// The line's variables are the module's inputs.
  init(startedBy line: String, in console: Console) throws {
    guard console.description.hasJobs else {
      throw ConsoleError(
        "This module has the daemon carry the media. Start 'peerd run', and then 'peerd console' with no URL.")
    }
    try console.call(Word.split(line))
    id = try console.scope.variables.value(at: "result.id") ?? .null
    session = console.session
    console.scope.cleanUp.append(stop)
  }

  /// The daemon would try for ever, so a job that fails, or does not get going in time, is an error here.
  func statistics() throws -> JSONValue {
    let figures = try session.result(of: "stats", ["id": id], quietly: true)
    let state = figures["state"]?.string ?? ""
    hasWorked = hasWorked || !["opening", "connecting"].contains(state)
    guard state != "failed", hasWorked || .now - started < session.timeout else {
      let fallback = "Check the source and the server, or wait longer with ':timeout SECONDS'."
      throw ConsoleError(
        "The job is \(state == "failed" ? "broken" : "still " + state). \(figures["error"]?.string ?? fallback)")
    }
    return figures
  }

  /// Waits for one of this job's notifications.
  func notification(_ name: String, within limit: Duration) throws -> JSONValue? {
    try session.notification(until: .now + limit) { $0 == name && $1["id"] == id }
  }

  func stop() throws {
    guard !isStopped else { return }
    isStopped = true
    try session.result(of: "stop", ["id": id])
  }
}

extension Field {
  static func input(
    _ name: String, _ type: ValueType.Scalar = .string, required: Bool = false, default value: JSONValue? = nil,
    help: String
  ) -> Field {
    Field(name: name, type: .scalar(type), isRequired: required, defaultValue: value, description: help)
  }

  /// How the job gets into a room.
  static let seat: [Field] = [
    .input("room", help: "The room (default: lobby)."), .input("user", help: "The name to join under."),
    .input("token", help: "The server's access token."), .input("caFile", help: "Trust this certificate for wss."),
  ]
}

extension Module {
  static var shipped: [Module] { [.streaming, .audioCapture] }

  static let seatArguments = Field.seat.map { "\($0.name)=$\($0.name)" }.joined(separator: " ")
}
