import Basics
import Daemon
import Interfaces
import PeerJobs
import PeerRPC
import PeerRuntime

extension Command {
  static let ctl = Command(
    name: "ctl", operands: "[METHOD] [name=value]...",
    summary: "Call one method of the daemon's control API, or with none, list them",
    settings: [Config.socket],
    examples: [
      "peerd ctl publish source=clip.mp4 loop=true to=ws://127.0.0.1:8443/room user=cam",
      "peerd ctl update id=job-1 bitrate=500k", "peerd ctl stop id=job-1",
    ]
  ) { settings, output in
    guard let method = settings.operands.first else {
      let methods = ControlDescription.methods.map { ($0, ControlDescription.summary(of: $0)) }
      return { output.result(json: ["methods": .array(methods.map { .string($0.0) })], text: Help.list(methods)) }
    }
    var call = RemoteCall(method, .request)
    call.body = try ControlDescription.params(of: method, from: Array(settings.operands.dropFirst()))
    return { [call] in
      let result = try await settings.daemon.send(call)
      output.result(json: result, text: result == .null ? nil : result.outline().joined(separator: "\n"))
    }
  }

  static let status = Command(
    name: "status", operands: "", summary: "List the daemon's jobs", settings: [Config.socket],
    examples: ["peerd status", "peerd status --json"]
  ) { settings, output in
    try settings.refuseOperands()
    return {
      let jobs = try await ControlAPI(transport: settings.daemon).list()
      let rows = jobs.map { job in
        func option(_ name: String) -> String? {
          job.options[name].map { ($0.array ?? [$0]).compactMap(\.string).joined(separator: " ") }
        }
        let ends = [option("source") ?? option("from") ?? "-", option("to") ?? option("out") ?? job.url ?? "-"]
        let remark = job.noSignal == true ? ", no signal" : job.idle == true ? ", idle" : ""
        let state = job.stuck == true ? "stuck" : job.state.rawValue + remark
        return [job.id, job.kind.rawValue, state] + ends + [job.uptime.map { Duration.seconds($0).clockText } ?? "-"]
      }
      let errors = jobs.compactMap { job in job.error.map { "\n\(job.id): \($0.printable)" } }
      output.result(
        json: ["jobs": .array(jobs.map { $0.encoded() })],
        text: jobs.isEmpty
          ? "There are no jobs."
          : Output.table([["ID", "KIND", "STATE", "FROM", "TO", "UPTIME"]] + rows) + streamTable(of: jobs)
            + errors.joined())
    }
  }

  /// A row for each layer of each stream at the daemon's servers.
  private static func streamTable(of jobs: [JobSummary]) -> String {
    var servers: Set<String?> = []
    let rows = jobs.filter { servers.insert($0.url).inserted }.flatMap { $0.streams ?? [] }.flatMap { stream in
      let name = [stream.room, stream.user, stream.stream].compactMap { $0 }.joined(separator: "/")
      let start = [name, Duration.seconds(stream.uptime).clockText]
      let layers = stream.layers.map { layer in
        let size = layer.width.map { "\($0)x\(layer.height ?? 0)" } ?? "-"
        return start + [String(layer.viewers), layer.name, size, layer.bitrate.map { "\($0 / 1000) kbit/s" } ?? "-"]
      }
      return layers.isEmpty ? [start + [String(stream.viewers), "audio", "-", "-"]] : layers
    }
    return rows.isEmpty
      ? "" : "\n\n" + Output.table([["STREAM", "UPTIME", "VIEWERS", "LAYER", "SIZE", "BITRATE"]] + rows)
  }

  static let events = Command(
    name: "events", operands: "[EVENT]...", summary: "Print the daemon's events as they happen",
    settings: [Config.socket],
    examples: ["peerd events", "peerd events fileClosed --json"]
  ) { settings, output in
    return { @ControlActor in
      let daemon = settings.daemon
      let lost = Promise<Void>()
      daemon.onDisconnect = { lost.fail($0) }
      daemon.onNotification = { method, params in
        var event: JSONObject = ["event": .string(method)]
        for (name, value) in params?.object ?? [:] { event[name] = value }
        let details = (params?.object ?? [:]).map { "\($0.name)=\($0.value.string?.printable ?? $0.value.description)" }
        output.result(json: .object(event), text: ([method] + details).joined(separator: " "))
      }
      try await ControlAPI(transport: daemon).subscribe(events: settings.operands)
      Log.info("Waiting for events. Press Ctrl-C to stop.")
      do { try await lost.value } catch is CancellationError {}
      daemon.close()
    }
  }
}

extension Settings {
  /// A custom request can wait 35 s for its server.
  fileprivate var daemon: UnixSocketTransport {
    UnixSocketTransport(path: text(Config.socket) ?? ControlSocket.defaultPathForClients, timeout: .seconds(40))
  }
}

extension JSONValue {
  /// For people: a line for each value, indented by depth.
  fileprivate func outline() -> [String] {
    func nested(_ label: String, _ value: JSONValue) -> [String] {
      let lines = value.outline()
      let isSimple = lines.count == 1 && value.object?.isEmpty != false
      return isSimple ? [label + " " + lines[0]] : [label] + lines.map { "  " + $0 }
    }
    switch self {
    case .object(let members) where !members.isEmpty: return members.flatMap { nested($0.printable + ":", $1) }
    case .array(let items) where items.contains { $0.object != nil }:
      return items.flatMap { $0.outline().enumerated().map { ($0 == 0 ? "- " : "  ") + $1 } }
    case .string(let text): return text.isEmpty ? [""] : text.split(whereSeparator: \.isNewline).map(\.printable)
    default: return [description.printable]
    }
  }
}
