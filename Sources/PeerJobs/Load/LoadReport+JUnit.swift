import Basics

extension LoadReport {
  /// One test case for each check.
  package var junit: String {
    let checks = checks
    let cases = checks.map { check in
      let failure = check.holds ? "" : "<failure message=\"\(check.finding.markup)\"/>"
      return "    <testcase classname=\"peerd.load\" name=\"\(check.name.markup)\">\(failure)</testcase>"
    }
    let notes =
      overview.map { $0.joined(separator: ": ") } + generatorLimits.map { "The generator was the limit. " + $0 }
      + failures.flatMap { failure in failure.reasons.map { "\($1) at the \(failure.stage) stage: \($0)" } }
    let counts = "tests=\"\(checks.count)\" failures=\"\(checks.count { !$0.holds })\" errors=\"0\""
    return """
      <?xml version="1.0" encoding="UTF-8"?>
      <testsuites>
        <testsuite name="peerd load" \(counts) time="\(elapsed.inSeconds.fixed(3))">
      \(cases.joined(separator: "\n"))
          <system-out>\(notes.map(\.markup).joined(separator: "\n"))</system-out>
        </testsuite>
      </testsuites>

      """
  }
}

extension String {
  /// As text or an attribute's value, in XML or HTML.
  var markup: String {
    printable.unicodeScalars.map { scalar in
      switch scalar {
      case "&", "<", ">", "\"", "'": "&#\(scalar.value);"
      case "\u{FFFE}", "\u{FFFF}": "\u{FFFD}"
      default: String(scalar)
      }
    }.joined()
  }
}
