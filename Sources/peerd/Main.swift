import Basics
import Daemon
import FoundationEssentials
import Glibc
import PeerJobs
import PeerRuntime

@main
enum Main {
  static let version = String(decoding: PackageResources.VERSION, as: UTF8.self).trimmed
  static let commands: [Command] = [
    .publish, .record, .play, .serve, .token, .loopback, .load, .doctor, .rooms, .probe, .devices, .run, .ctl, .status,
    .events,
    .console,
    .config, .completion, .manual,
  ]

  static func main() async {
    logGLibWarnings()
    OptionName.spell { "--" + $0 }
    let work: @Sendable () async throws -> Void
    do {
      work = try prepare(Array(arguments.dropFirst()))
    } catch {
      fail(error, status: 2)
    }
    let task = Task(operation: work)
    Signals.onTermination { task.cancel() }
    do {
      try await task.value
    } catch {
      fail(error, status: 1)
    }
    Output.exit(0)
  }

  /// Swift looks for the arguments next to the environment, and finds none if a preloaded library has moved that.
  private static var arguments: [String] {
    guard CommandLine.arguments.isEmpty, let bytes = FileManager.default.contents(atPath: "/proc/self/cmdline") else {
      return CommandLine.arguments
    }
    return bytes.split(separator: 0, omittingEmptySubsequences: false).dropLast().map {
      String(decoding: $0, as: UTF8.self)
    }
  }

  /// Whatever this throws is wrong usage.
  private static func prepare(_ arguments: [String]) throws -> @Sendable () async throws -> Void {
    guard let name = arguments.first else {
      writeAll(Help.overview, to: STDERR_FILENO)
      _exit(2)
    }
    if name == "--version" { return { Output.line("peerd \(version)") } }
    if ["help", "--help", "-h"].contains(name) {
      let text = try arguments.dropFirst().first.map { Help.text(for: try Self.command(named: $0)) } ?? Help.overview
      return { writeAll(text, to: STDOUT_FILENO) }
    }
    if [Command.json, Command.verbose].contains(where: { name == "--" + $0.name }) {
      throw UsageError.misplaced(name, fix: "peerd COMMAND " + name)
    }
    let command = try command(named: name)
    if arguments.prefix(while: { $0 != "--" }).contains(where: { $0 == "--help" || $0 == "-h" }) {
      return { writeAll(Help.text(for: command), to: STDOUT_FILENO) }
    }
    let settings = try Settings(arguments: arguments.dropFirst(), known: command.allSettings)
    Log.show(from: try settings.isOn(Command.verbose) ? .debug : .info)
    if let count = try settings.mediaThreads() { try MediaLoop.useThreads(count) }
    return try command.prepare(settings, Output(isJSON: try settings.isOn(Command.json)))
  }

  private static func command(named name: String) throws(UsageError) -> Command {
    guard let command = commands.first(where: { $0.name == name }) else {
      throw .unknown(what: "command", name: name, nearest: meant(by: name))
    }
    return command
  }

  private static func meant(by slip: String) -> String? {
    if ["-v", "-V", "version"].contains(slip) { return "peerd --version" }
    if ControlDescription.methods.contains(slip) { return "peerd ctl " + slip }
    return slip.nearest(in: commands.map(\.name))
  }

  private static func fail(_ error: any Error, status: Int32) -> Never {
    Log.verbatim("peerd: " + "\(error)".printable + "\n")
    Output.exit(status)
  }
}
