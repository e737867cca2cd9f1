import Basics
import Glibc
import Interfaces
import PeerJobs

/// The jobs that came over the socket and have not ended.
struct SavedState: Sendable, Equatable {
  struct Job: Sendable, Equatable {
    var id: String
    var spec: JobSpec
    var controls: OutgoingStream.Controls
  }

  static let version = 1

  /// Of the last id that was handed out, so that none is used twice.
  var lastNumber = 0
  var jobs: [Job] = []

  var json: JSONValue {
    let jobs = jobs.map { job -> JSONValue in
      [
        "id": .string(job.id), "kind": .string(job.spec.kind.rawValue), "options": job.spec.json(),
        "paused": .bool(job.controls.isPaused),
        "muted": .array(job.controls.muted.map(\.rawValue).sorted().map(JSONValue.string)),
      ]
    }
    return ["version": JSONValue(Self.version), "lastNumber": JSONValue(lastNumber), "jobs": .array(jobs)]
  }
}

extension SavedState {
  init?(_ json: JSONValue) {
    guard json["version"] == JSONValue(Self.version), let last = json["lastNumber"]?.integer,
      (0..<1 << 53).contains(last),
      let entries = json["jobs"]?.array
    else { return nil }
    lastNumber = last
    for entry in entries {
      guard let id = entry["id"]?.string, let kind = entry["kind"]?.string.flatMap(JobKind.init(rawValue:)),
        let options = entry["options"]
      else { return nil }
      var controls = OutgoingStream.Controls()
      controls.isPaused = entry["paused"] == true
      controls.muted = Set(entry["muted"]?.array?.compactMap { $0.string.flatMap(MediaKind.init(rawValue:)) } ?? [])
      jobs.append(Job(id: id, spec: JobSpec(kind, options: options), controls: controls))
    }
  }
}

/// `jobs.json` in the state folder. A thread of its own writes it, and tries again until that works.
final class StateFile: Sendable {
  private struct Request {
    let state: SavedState
    let outcome: Promise<Void>
  }

  static let retryInterval = Duration.seconds(1)
  private static let maxSize = 64 << 20

  let path: String
  private let next = Monitor<Request?>(nil)

  init(in folder: String) { path = folder + "/jobs.json" }

  /// Returns what was saved last, and starts the thread.
  func open() async throws -> SavedState {
    let state = try await onThread(named: "state") { try self.load() }
    try startThread(named: "state", stackSize: smallStackSize) { self.keepSaving(after: state) }
    return state
  }

  /// Takes the place of any state that is not written yet. The promise tells how the first try went.
  @discardableResult
  func save(_ state: SavedState) -> Promise<Void> {
    next.update { next in
      let outcome = next?.outcome ?? Promise()
      next = Request(state: state, outcome: outcome)
      return outcome
    }
  }

  /// A damaged file is set aside, since the config's jobs should run all the same.
  private func load() throws(DaemonError) -> SavedState {
    guard access(path, F_OK) == 0 else { return SavedState() }
    let json = try? JSONValue(parsing: String(decoding: try Files.read(path, limit: Self.maxSize), as: UTF8.self))
    guard access(path, R_OK) == 0 else { throw DaemonError(path: path, cannotBe: "read", errno: errno) }
    if let version = json?["version"]?.integer, version > SavedState.version {
      throw DaemonError(
        .failed, "\(path.quoted) is from a newer peerd (format \(version)). Upgrade, or name another --state-dir.")
    }
    if let state = json.flatMap(SavedState.init) { return state }
    let aside = path + ".damaged-" + randomToken(length: 6)
    guard rename(path, aside) == 0 else { throw DaemonError(path: path, cannotBe: "moved", errno: errno) }
    Log.error("The saved jobs cannot be read, so none is restored. The file is now \(aside.quoted): add them again.")
    return SavedState()
  }

  private func keepSaving(after loaded: SavedState) {
    var written = loaded
    var unwritten: SavedState?
    while true {
      let request = next.wait(until: unwritten == nil ? nil : .now + Self.retryInterval) { $0.take() }
      guard let state = request?.state ?? unwritten else { continue }
      do {
        if state != written { try write(state) }
        if unwritten != nil { Log.info("The jobs are saved again.") }
        written = state
        unwritten = nil
        request?.outcome.succeed(())
      } catch {
        if unwritten == nil { Log.error("The jobs are not saved, and that will be tried again. \(error)") }
        unwritten = state
        request?.outcome.fail(error)
      }
    }
  }

  private func write(_ state: SavedState) throws(DaemonError) {
    let text = "\(state.json)\n"
    guard text.utf8.count <= Self.maxSize else {
      throw DaemonError(.limit, "The jobs' options take more than \(Self.maxSize >> 20) MiB. Stop some.")
    }
    try FileCalls.watch(path) { () throws(DaemonError) in try Files.replace(path, with: text) }
  }
}
