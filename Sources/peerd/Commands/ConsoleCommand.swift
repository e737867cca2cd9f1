import Basics
import Console
import Daemon
import PeerJobs

extension Command {
  private static let spec = Setting(
    "spec", "FILE|URL",
    "A description in peerd's IDL, OpenRPC, SmartDeviceLink's XML or Kurento's .kmd.json. Or control, room, tree, "
      + "kurento, describe or rpc.discover (default: what suits the URL)")
  private static let replay = Setting("run", "NAME|FILE", "Run this module and leave, with status 1 if it fails")
  private static let last = Setting("last", "Connect as the last time, with the same opening values")
  private static let replyTimeout = Setting("timeout", "SECONDS", "How long to wait for each reply (default: 10)")
  private static let openingSettings = ["room", "user"].map { Setting($0, "NAME", "The same as \($0)=NAME") }

  static let console = Command(
    name: "console", operands: "[URL] [name=value]...",
    summary: "Try the requests of the daemon, a room or any JSON-RPC server",
    settings: [spec, replay, last, Config.socket, replyTimeout] + openingSettings
      + Seat.settings.filter { ["token", "token-file", "ca-file", "insecure"].contains($0.name) },
    examples: [
      "peerd console", "peerd console ws://127.0.0.1:8443/room user=ana room=lab",
      "peerd console wss://example.org/rpc --spec Fleet.json --run smoke.rpc",
    ]
  ) { settings, output in
    var options = Console.Options(
      endpoint: .socket(path: settings.text(Config.socket) ?? ControlSocket.defaultPathForClients))
    var places = settings.text(Config.socket) == nil ? [] : ["--socket"]
    for operand in settings.operands {
      let name = operand.prefix { !"=/:".contains($0) }
      if operand[name.endIndex...].first == "=" {
        options.values.append((String(name), String(operand[name.endIndex...].dropFirst())))
      } else {
        guard !places.contains("A URL") else { throw UsageError.unexpectedOperand(operand) }
        options.endpoint = try Endpoint(operand)
        places = ["A URL"] + places
      }
    }
    options.resumes = try settings.isOn(last)
    if options.resumes { places.append("--last") }
    guard places.count < 2 else { throw UsageError.conflict(places[0], places[1]) }
    options.values += openingSettings.compactMap { setting in settings.text(setting).map { (setting.name, $0) } }
    var access = Settings()
    for setting in Seat.settings where !["room", "user"].contains(setting.name) {
      for value in settings.all(setting) { try access.add(value, for: setting) }
    }
    let seat = try Seat(access)
    options.trust = seat.trust
    options.token = seat.token
    options.spec = settings.text(spec)
    options.module = settings.text(replay)
    if let text = settings.text(replyTimeout) {
      guard let seconds = Double(text), (0.001...1e6).contains(seconds) else {
        throw UsageError.badValue(setting: replyTimeout.name, value: text, expected: "seconds, such as 30")
      }
      options.timeout = .seconds(seconds)
    }
    options.format = output.isJSON ? .json : try settings.isOn(verbose) ? .full : .lines
    return { [options] in try await Console.run(options) }
  }
}
