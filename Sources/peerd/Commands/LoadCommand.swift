import Basics
import Daemon
import FoundationEssentials
import Glibc
import PeerJobs

extension Command {
  private static let html = Setting("html", "PATH", "Write a report with charts to this file")

  static let load = Command(
    name: "load", operands: "[SOURCE] --to URL", summary: "Put a crowd on a server, and judge how it copes",
    settings: LoadJob.settings + [ReportFile.junit, html, .mediaThreads],
    mainOptions: ["to", "publishers", "subscribers", "duration", "assert", "html", "junit"],
    examples: [
      "peerd load --to ws://127.0.0.1:8443/room --subscribers 100 --assert 'firstFrame.p95<1s' --html load.html",
      "peerd load clip.webm --to 'http://127.0.0.1:8889/cam{n}/whip' --publishers 5 --subscribers 50 --ramp 10",
    ]
  ) { settings, output in
    let job = try LoadJob(settings)
    guard !job.isEmpty else { throw UsageError.conflict("--publishers 0", "--subscribers 0") }
    return {
      let run = try await LoadRun(job)
      let files = try [ReportFile.junit, html].map { try settings.text($0).map(ReportFile.init) }
      let origin = [
        ["Date", Date.now.formatted(.iso8601)], ["Version", "peerd " + Main.version],
        ["Command", settings.commandLine(of: "load", known: LoadJob.settings)],
      ]
      let report = await showingProgress(of: run)
      output.result(json: report.json, text: report.text)
      for limit in report.generatorLimits where output.isJSON { Log.warning("The generator was the limit. " + limit) }
      try files[0]?.write(report.junit)
      try files[1]?.write(report.html(origin: origin))
      guard report.passed else { throw FailedChecks(report: report) }
    }
  }

  /// On a terminal as a live line, and otherwise as a line of the log now and then.
  private static func showingProgress(of run: LoadRun) async -> LoadReport {
    let logging = Task {
      while isatty(STDERR_FILENO) != 1 {
        try await Task.sleep(for: .seconds(5))
        let line = await run.latest.line
        Log.info(line)
      }
    }
    defer { logging.cancel() }
    await Output.showing({ await run.latest.line }, while: { _ = await run.run() })
    return await run.finish()
  }
}

private struct FailedChecks: Error, CustomStringConvertible {
  let report: LoadReport

  var description: String {
    let checks = report.checks.filter { !$0.holds }.map {
      "\($0.name): \($0.finding)\($0.finding.last == "." ? "" : ".")"
    }
    return (["The load test failed."] + checks + report.failures.prefix(1).map(\.reasons[0].text))
      .joined(separator: " ")
  }
}

extension Settings {
  /// As a shell would take it, with the secrets masked.
  fileprivate func commandLine(of command: String, known: [Setting]) -> String {
    let options = known.flatMap { setting in
      all(setting).flatMap { setting.value == nil ? ["--" + setting.name] : ["--" + setting.name, setting.masked($0)] }
    }
    let words = ["peerd", command] + operands.map { $0.contains(":") ? withoutSecrets($0) : $0 } + options
    return words.map { word in
      word.allSatisfy { $0.isLetter || $0.isNumber || "-_./:%=,".contains($0) }
        ? word : "'\(word.replacing("'", with: "'\\''"))'"
    }.joined(separator: " ")
  }
}

extension LoadTimeline.Point {
  fileprivate var line: String {
    let figures = [
      "\(publishers)+\(subscribers) in", "\(failed) failed", "\(megabits.fixed(1)) Mbit/s",
      delayP95.map { "delay \($0.fixed(0)) ms" }, loss.map { "loss \($0.fixed(1))%" }, "CPU \(cpu.fixed(0))%",
    ]
    return Duration.seconds(seconds).clockText + "  " + figures.compactMap { $0 }.joined(separator: ", ")
  }
}

extension LoadReport {
  fileprivate var text: String {
    let reasons = failures.flatMap { failure in
      [["Failed at the \(failure.stage) stage: \(failure.count)"]]
        + failure.reasons.prefix(3).map { ["  \($1): \($0)"] }
    }
    let verdicts = checks.map { [$0.holds ? "passed" : "FAILED", $0.name, $0.finding] }
    let limits = generatorLimits.map { ["The generator was the limit. " + $0] }
    return [overview, samples.isEmpty ? [] : percentiles, reasons, limits, verdicts].filter { !$0.isEmpty }
      .map(Output.table).joined(separator: "\n\n")
  }
}
