import Basics
import Glibc
import Interfaces
import Jobs

/// The jobs that came over the socket and have not ended.
struct SavedState: Sendable, Equatable {
  struct Job: Sendable, Equatable {
    var id: String
    var spec: JobSpec
    var controls: Playout.Controls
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
      var controls = Playout.Controls()
      controls.isPaused = entry["paused"] == true
      controls.muted = Set(entry["muted"]?.array?.compactMap { $0.string.flatMap(MediaKind.init(rawValue:)) } ?? [])
      jobs.append(Job(id: id, spec: JobSpec(kind, options: options), controls: controls))
    }
  }
}

/// `jobs.json` in the state folder. An actor of its own, so that a slow disk does not hold up signaling.
actor StateFile {
  private static let largestSize = 64 << 20

  private let path: String
  private var savedRevision = 0

  init(in folder: String) { path = folder + "/jobs.json" }

  /// A damaged file is set aside, since the config's jobs should run all the same.
  func load() throws(DaemonError) -> SavedState {
    guard access(path, F_OK) == 0 else { return SavedState() }
    let json = try? JSONValue(parsing: String(decoding: try Files.read(path, limit: Self.largestSize), as: UTF8.self))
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

  /// Calls can overtake each other, so an older revision is dropped.
  func save(_ state: SavedState, revision: Int) throws(DaemonError) {
    guard revision > savedRevision else { return }
    let text = "\(state.json)\n"
    guard text.utf8.count <= Self.largestSize else {
      throw DaemonError(.limit, "The jobs' options take more than \(Self.largestSize >> 20) MiB. Stop some.")
    }
    try Files.replace(path, with: text)
    savedRevision = revision
  }
}
