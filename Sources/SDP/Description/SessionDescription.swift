/// An SDP document (RFC 8866). It keeps every line in order, so unknown ones survive a round trip.
package struct SessionDescription: Sendable, Equatable, CustomStringConvertible {
  package static let maxSize = 256 * 1024
  package static let maxSections = 64

  package var lines: SDPLines
  package var sections: [MediaSection]

  package init(lines: SDPLines, sections: [MediaSection]) {
    self.lines = lines
    self.sections = sections
  }

  package init(parsing text: String) throws(SDPError) {
    guard text.utf8.count <= Self.maxSize else { throw .tooLarge(bytes: text.utf8.count) }
    self.init(lines: SDPLines(), sections: [])
    let body = text.utf8.dropFirst(text.unicodeScalars.first == "\u{FEFF}" ? 3 : 0)
    for (index, bytes) in body.split(separator: 0x0A, omittingEmptySubsequences: false).enumerated() {
      let text = String(decoding: bytes.last == 0x0D ? bytes.dropLast() : bytes, as: UTF8.self)
      guard !text.allSatisfy(\.isWhitespace) else { continue }
      guard let line = SDPLine(text) else { throw .malformedLine(number: index + 1, text: text) }
      if lines.all.isEmpty, line.type != "v" || line.value.words != ["0"] { throw .missingVersion }
      if line.type == "m" {
        guard sections.count < Self.maxSections else { throw .tooManySections }
        guard let section = MediaSection(line.value) else { throw .malformedLine(number: index + 1, text: text) }
        sections.append(section)
      } else if sections.isEmpty {
        lines.all.append(line)
      } else {
        sections[sections.count - 1].lines.all.append(line)
      }
    }
    guard !lines.all.isEmpty else { throw .missingVersion }
  }

  package var description: String {
    (lines.all + sections.flatMap { [$0.mediaLine] + $0.lines.all }).map { "\($0.type)=\($0.value)\r\n" }.joined()
  }

  /// Whether its author only answers ICE checks (RFC 8445 §2.5).
  package var isLite: Bool { lines.has("ice-lite") }

  /// The mids of each BUNDLE group.
  package var bundles: [[String]] {
    lines.values(of: "group").map(\.words).filter { $0.first?.uppercased() == "BUNDLE" }.map { Array($0.dropFirst()) }
  }

  func bundle(with section: MediaSection) -> [String]? { bundles.first { $0.contains(section.mid ?? "") } }

  package func direction(of section: MediaSection) -> Direction {
    section.lines.direction ?? lines.direction ?? .sendrecv
  }

  /// A section's attribute, or else the session's. Kurento copies the offer's session attributes into its answer,
  /// so the section has to win.
  func values(of name: String, for section: MediaSection) -> [String] {
    let own = section.lines.values(of: name)
    return own.isEmpty ? lines.values(of: name) : own
  }
}

package struct SDPLine: Sendable, Equatable {
  package var type: Character
  package var value: String

  package init(_ type: Character, _ value: String) {
    self.type = type
    self.value = value
  }

  init?(_ text: String) {
    let bytes = text.utf8
    guard let type = bytes.first, (0x61...0x7A).contains(type), bytes.dropFirst().first == UInt8(ascii: "="),
      !bytes.contains(where: { $0 == 0 || $0 == 0x0D })
    else { return nil }
    self.init(Character(Unicode.Scalar(type)), String(decoding: bytes.dropFirst(2), as: UTF8.self))
  }
}

package struct SDPLines: Sendable, Equatable {
  package var all: [SDPLine] = []

  /// The value of every `a=NAME:VALUE` line. A flag has an empty value.
  package func values(of name: String) -> [String] {
    all.compactMap { line in
      guard line.type == "a", line.value.utf8.starts(with: name.utf8) else { return nil }
      let rest = line.value.utf8.dropFirst(name.utf8.count)
      guard rest.first == UInt8(ascii: ":") || rest.allSatisfy({ $0 == 0x20 }) else { return nil }
      return String(decoding: rest.dropFirst(), as: UTF8.self).words.joined(separator: " ")
    }
  }

  package func has(_ name: String) -> Bool { !values(of: name).isEmpty }

  mutating func add(_ attribute: String) { all.append(SDPLine("a", attribute)) }
}

extension StringProtocol {
  var words: [String] { utf8.split { $0 == 0x20 || $0 == 0x09 }.map { String(decoding: $0, as: UTF8.self) } }
}
