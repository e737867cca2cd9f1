import Basics

/// One thing that a verdict rests on.
package struct Check: Sendable {
  package let name: String
  package let finding: String
  package let holds: Bool
}

extension [Check] {
  /// JUnit XML, with a test case for each.
  func junit(suite: String, took elapsed: Duration, notes: [String]) -> String {
    let cases = map { check in
      let failure = check.holds ? "" : "<failure message=\"\(check.finding.markup)\"/>"
      return "    <testcase classname=\"peerd.\(suite)\" name=\"\(check.name.markup)\">\(failure)</testcase>"
    }
    let counts = "tests=\"\(count)\" failures=\"\(count { !$0.holds })\" errors=\"0\""
    return """
      <?xml version="1.0" encoding="UTF-8"?>
      <testsuites>
        <testsuite name="peerd \(suite)" \(counts) time="\(elapsed.inSeconds.fixed(3))">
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
