import Basics
import Daemon
import PeerJobs

extension Command {
  private static let configFile = Setting("config", "FILE", "The jobs and settings, in YAML. SIGHUP reads it again")

  static let run = Command(
    name: "run", operands: "", summary: "Run the daemon, with jobs from a config file and from its control socket",
    settings: [configFile] + Config.settings, examples: ["peerd run", "peerd run --config /etc/peerd/peerd.yaml"]
  ) { settings, output in
    if let path = settings.operands.first { throw UsageError.misplaced(path, fix: "peerd run --config " + path) }
    let launch = try listingFaults(to: output) {
      try Daemon.Launch(configPath: settings.text(configFile), flags: settings)
    }
    let hangUps = Signals.takeHangUps()
    return {
      try await Daemon(launch).run(reloadingOn: hangUps) { socket in
        output.result(json: ["event": "ready", "socket": .string(socket)], text: "Listening on \(socket.printable)")
      }
    }
  }

  static let config = Command(
    name: "config", operands: "check FILE", summary: "Report every error in a config file", settings: [],
    examples: ["peerd config check /etc/peerd/peerd.yaml"]
  ) { settings, output in
    guard settings.operands.count == 2, settings.operands[0] == "check" else {
      throw UsageError.required("'check FILE'")
    }
    let path = settings.operands[1]
    let config = try listingFaults(to: output) { try Config(contentsOf: path) }
    return {
      output.result(
        json: ["errors": [], "jobs": .array(config.maskedJobs)],
        text: "\(path.printable) is in order, with \(config.jobs.count) job\(config.jobs.count == 1 ? "" : "s").")
    }
  }

  /// A config file's faults go one to a line, in the form that editors know.
  private static func listingFaults<Value>(to output: Output, _ read: () throws -> Value) throws -> Value {
    do {
      return try read()
    } catch let error as ConfigError {
      let faults = error.faults.map { fault -> JSONValue in
        ["line": JSONValue(fault.line), "message": .string(fault.message)]
      }
      output.result(json: ["errors": .array(faults)], text: nil)
      Log.verbatim(error.lines.map { $0 + "\n" }.joined())
      Output.exit(2)
    }
  }
}
