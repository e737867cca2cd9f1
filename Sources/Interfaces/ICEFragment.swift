import Basics

/// The ICE half of a description, which WHIP and WHEP exchange by PATCH (RFC 8840 §9). Both ends use it on text.
package struct ICEFragment: Sendable, Equatable, CustomStringConvertible {
  package static let mediaType = "application/trickle-ice-sdpfrag"
  private static let maxCandidates = 128

  package private(set) var user: String?
  package private(set) var password: String?
  /// Each starts with `candidate:`.
  package var candidates: [String] = []
  /// Whether no more candidates will come.
  package var isComplete = false
  private var sessionLines: [String] = []
  private var sectionLines: [String] = []

  /// Reads a fragment or a whole description. The first section in use stands for the bundle.
  package init(reading text: String) {
    let lines = Self.lines(of: text)
    let section = Self.transportSection(in: lines)
    let session = lines.prefix { !$0.hasPrefix("m=") }
    func value(_ prefix: String) -> String? {
      (lines[section] + session).first { $0.hasPrefix(prefix) }?.dropFirst(prefix.count).trimmed
    }
    (user, password) = (value("a=ice-ufrag:"), value("a=ice-pwd:"))
    candidates = lines.filter { $0.hasPrefix("a=candidate:") }.prefix(Self.maxCandidates).map {
      String($0.dropFirst(2))
    }
    isComplete = lines.contains("a=end-of-candidates")
    sessionLines =
      (value("a=ice-options:").map { ["a=ice-options:" + $0] } ?? [])
      + session.filter { $0 == "a=ice-lite" || $0.hasPrefix("a=group:BUNDLE") }
    sectionLines = lines[section].filter { $0.hasPrefix("m=") || $0.hasPrefix("a=mid:") }
  }

  package var description: String {
    let credentials = [user.map { "a=ice-ufrag:" + $0 }, password.map { "a=ice-pwd:" + $0 }].compactMap { $0 }
    return Self.text(of: sessionLines + sectionLines + credentials + candidateLines)
  }

  /// Whether this has credentials of its own, and so restarts the ICE session that `earlier` describes.
  package func restarts(_ earlier: ICEFragment) -> Bool {
    user != nil && password != nil && (user != earlier.user || password != earlier.password)
  }

  /// The description with this fragment's credentials and candidates in place of its own.
  package func applied(to description: String) -> String {
    var lines = Self.lines(of: description).compactMap { line -> String? in
      if line.hasPrefix("a=candidate:") || line == "a=end-of-candidates" { return nil }
      if let user, line.hasPrefix("a=ice-ufrag:") { return "a=ice-ufrag:" + user }
      if let password, line.hasPrefix("a=ice-pwd:") { return "a=ice-pwd:" + password }
      return line
    }
    lines.insert(contentsOf: candidateLines, at: Self.transportSection(in: lines).upperBound)
    return Self.text(of: lines)
  }

  /// The description with its candidates in it, for a far end that may take none later.
  package static func inlining(_ gathered: (candidates: [ICECandidate], isComplete: Bool), in description: String)
    -> String
  {
    var fragment = ICEFragment(reading: description)
    (fragment.candidates, fragment.isComplete) = (gathered.candidates.map(\.candidate), gathered.isComplete)
    return fragment.applied(to: description)
  }

  private var candidateLines: [String] { candidates.map { "a=" + $0 } + (isComplete ? ["a=end-of-candidates"] : []) }

  private static func lines(of text: String) -> [String] {
    text.utf8.split { $0 == 0x0A || $0 == 0x0D }.map { String(decoding: $0, as: UTF8.self).trimmed }.filter {
      !$0.isEmpty
    }
  }

  private static func text(of lines: [String]) -> String { lines.map { $0 + "\r\n" }.joined() }

  private static func transportSection(in lines: [String]) -> Range<Int> {
    let starts = lines.indices.filter { lines[$0].hasPrefix("m=") }
    guard let start = starts.first(where: { lines[$0].split(separator: " ").dropFirst().first != "0" }) ?? starts.first
    else { return lines.count..<lines.count }
    return start..<(starts.first { $0 > start } ?? lines.count)
  }
}
