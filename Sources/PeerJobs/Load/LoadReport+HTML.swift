import Basics
import Glibc
import RTP

extension LoadReport {
  /// One page, with no script and nothing to fetch. `origin` has rows that say when and how it was made.
  package func html(origin: [[String]]) -> String {
    let limits = generatorLimits.map { "<p class=warning><b>The generator was the limit.</b> \($0.markup)</p>" }
    let failedFirst = checks.filter { !$0.holds } + checks.filter(\.holds)
    let verdicts = failedFirst.map { [$0.holds ? "passed" : "FAILED", $0.name, $0.finding] }
    let reasons = failures.flatMap { failure in failure.reasons.map { [failure.stage.rawValue, "\($1)", $0] } }
    return """
      <!doctype html>
      <html lang="en">
      <meta charset="utf-8">
      <meta name="viewport" content="width=device-width, initial-scale=1">
      <link rel="icon" href="data:,">
      <title>Load test of \(target.markup)</title>
      <style>\(Self.style)</style>
      <h1>Load test <span class=\(passed ? "passed>passed" : "failed>failed")</span></h1>
      <h2>Checks</h2>\(Self.table(verdicts))
      \(reasons.isEmpty ? "" : "<h2>Failures by stage</h2>" + Self.table(reasons))
      \(limits.joined())
      <div class=grid>
      <section><h2>Run</h2>\(Self.table(origin + [["Impairments", impairment?.summary ?? "None"]] + overview))</section>
      <section><h2>Percentiles</h2>\(Self.table(percentiles, kind: "figures"))</section>
      </div>
      <h2>Over time</h2>
      <div class=grid>\(Chart.all.map { $0.svg(of: timeline.points, rules: assertions) }.joined(separator: "\n"))</div>
      </html>

      """
  }

  private static func table(_ rows: [[String]], kind: String = "plain") -> String {
    let lines = rows.map { row in
      "<tr\(row.first == "FAILED" ? " class=failed" : "")><th>" + row.map(\.markup).joined(separator: "<td>")
    }
    return "<table class=\(kind)>\n\(lines.joined(separator: "\n"))</table>"
  }

  private static let style = """
    :root { color-scheme: light dark; font: 15px/1.45 system-ui, sans-serif }
    body { max-width: 72rem; margin: 2rem auto; padding: 0 1rem }
    h2 { font-size: 1.1rem; margin: 1.5rem 0 .4rem }
    .grid { display: grid; grid-template-columns: repeat(auto-fit, minmax(min(26rem, 100%), 1fr)); gap: 0 2.5rem }
    table { border-collapse: collapse }
    th, td { text-align: left; vertical-align: top; padding: .2rem 1rem .2rem 0; border-top: 1px solid #8884 }
    td { overflow-wrap: anywhere }
    .figures { width: 100% } .figures td { text-align: right; white-space: nowrap }
    .passed { color: #1a8f4a } .failed { color: #d6402f }
    .warning { border-left: 4px solid #d98500; background: #d9850020; padding: .5rem .8rem }
    figure { margin: .6rem 0 } figcaption span { margin-left: .8rem }
    svg text { font-size: 11px; fill: currentColor; opacity: .7 } svg line { stroke: #8884 }
    svg path { fill: none; stroke: currentColor; stroke-width: 2; stroke-linecap: round; stroke-linejoin: round }
    svg .threshold { stroke: #d6402f; stroke-dasharray: 6 4 }
    .line0 { color: #2f7bd9 } .line1 { color: #d98500 } .line2 { color: #d6402f }
    """
}

extension Impairment {
  fileprivate var summary: String {
    let parts = [
      loss > 0 ? FigureUnit.percent.text(100 * loss) + " loss" : nil,
      delay > .zero ? FigureUnit.milliseconds.text(delay.inMilliseconds) + " delay" : nil,
      jitter > .zero ? FigureUnit.milliseconds.text(jitter.inMilliseconds) + " jitter" : nil,
      rate.map { FigureUnit.kilobits.text(Double($0) / 1000) },
    ]
    return (parts.compactMap { $0 } + ["seed \(seed)"]).joined(separator: ", ")
  }
}

private struct Chart: Sendable {
  typealias Line = (name: String, value: @Sendable (LoadTimeline.Point) -> Double?)

  static let all = [
    Chart(
      "Clients",
      [
        ("subscribers", { Double($0.subscribers) }), ("publishers", { Double($0.publishers) }),
        ("failed", { Double($0.failed) }),
      ], about: "failures", in: .count),
    Chart("Received, Mbit/s", [("", \.megabits)]),
    Chart("Delay, ms", [("p50", \.delayP50), ("p95", \.delayP95)], about: "delay", in: .milliseconds),
    Chart("Frames lost, %", [("", \.loss)], about: "loss", in: .percent),
    Chart("Generator's CPU, % of a core", [("", \.cpu)]),
    Chart("Generator's loop lag, ms", [("", \.loopLag)], about: "loopLag", in: .milliseconds),
    Chart("Packets dropped by this machine", [("", { Double($0.localDrops) })], about: "localDrops", in: .count),
  ]

  private static let (left, width, top, height) = (44.0, 460.0, 8.0, 130.0)

  private let title: String
  private let lines: [Line]
  /// The rules with this subject and unit are drawn as thresholds.
  private let subject: (name: String?, unit: FigureUnit?)

  private init(_ title: String, _ lines: [Line], about subject: String? = nil, in unit: FigureUnit? = nil) {
    self.subject = (subject, unit)
    self.title = title
    self.lines = lines
  }

  func svg(of points: [LoadTimeline.Point], rules allRules: [Assertion]) -> String {
    let rules = allRules.filter { $0.subject.name == subject.name && $0.unit == subject.unit }
    let end = max(1, points.last?.seconds ?? 0)
    let highest = (lines.flatMap { points.compactMap($0.value) } + rules.map(\.bound)).max() ?? 0
    let step = Self.step(for: max(highest, 1) / 4)
    let ceiling = (max(highest, 1) / step).rounded(.up) * step
    func x(_ seconds: Double) -> String { (Self.left + Self.width * seconds / end).fixed(1) }
    func y(_ value: Double) -> String { (Self.top + Self.height * (1 - value / ceiling)).fixed(1) }
    let thresholds = rules.map {
      "<line class='threshold' x1='\(x(0))' x2='\(x(end))' y1='\(y($0.bound))' y2='\(y($0.bound))'/>"
        + "<text x='\(x(end))' y='\(y($0.bound))' dy='12' text-anchor='end'>\($0.rule.markup)</text>"
    }
    let grid = stride(from: 0, to: ceiling + step / 2, by: step).map {
      "<line x1='\(x(0))' x2='\(x(end))' y1='\(y($0))' y2='\(y($0))'/>"
        + "<text x='38' y='\(y($0))' dy='4' text-anchor='end'>\($0.rounded(places: 2).plain)</text>"
    }
    let times = stride(from: 0, through: end, by: Self.step(for: max(1, end / 8))).map {
      "<text x='\(x($0))' y='155' text-anchor='middle'>\($0.plain) s</text>"
    }
    let paths = lines.enumerated().map { index, line in
      // A second with no measurement breaks the line.
      let runs = points.map { point in line.value(point).map { "\(x(point.seconds)),\(y($0))" } }.split(separator: nil)
      let moves = runs.map { "M" + $0.compactMap { $0 }.joined(separator: " ") + "h0" }
      return "<path class='line\(index)' d='\(moves.joined())'/>"
    }
    let legend = lines.enumerated().map { "<span class=line\($0)>\($1.name)</span>" }
    return "<figure><figcaption><b>\(title.markup)</b>\(legend.joined())</figcaption>"
      + "<svg viewBox='0 0 520 160' role='img' aria-label='\(title.markup)'>\((grid + times + thresholds + paths).joined())</svg>"
      + "</figure>"
  }

  /// The next of 1, 2, 5, 10 and so on.
  private static func step(for least: Double) -> Double {
    let power = pow(10, log10(least).rounded(.down))
    return ([1, 2, 5].first { $0 * power >= least } ?? 10) * power
  }
}
