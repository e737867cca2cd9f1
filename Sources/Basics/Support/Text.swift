import Glibc

extension StringProtocol {
  package var trimmed: String {
    guard let start = firstIndex(where: { !$0.isWhitespace }), let end = lastIndex(where: { !$0.isWhitespace })
    else { return "" }
    return String(self[start...end])
  }

  /// The text with control characters spelled out, so that it cannot forge a log line or drive a terminal.
  package var printable: String {
    var text = ""
    for scalar in unicodeScalars {
      switch scalar.value {
      case 0x0A: text += "\\n"
      // Control characters, line separators, and those that change the direction of text.
      case 0..<0x20, 0x7F...0x9F, 0x2028...0x202E, 0x2066...0x2069: text += "\\u{\(String(scalar.value, radix: 16))}"
      default: text.unicodeScalars.append(scalar)
      }
    }
    return text
  }

  /// Someone else's text as a message shows it: quoted, printable and of bounded length.
  package var quoted: String { "'\(excerpt(200))'" }

  package func excerpt(_ limit: Int) -> String {
    let kept = unicodeScalars.prefix(limit + 1)
    return String(String.UnicodeScalarView(kept.prefix(limit))).printable + (kept.count > limit ? "…" : "")
  }

  /// Lines that break only between words.
  package func wrapped(to columns: Int) -> [String] {
    split(whereSeparator: \.isWhitespace).reduce(into: []) { lines, word in
      if let last = lines.last, last.count + word.count < columns {
        lines[lines.count - 1] += " " + word
      } else {
        lines.append(String(word))
      }
    }
  }

  package func padded(to width: Int) -> String { self + String(repeating: " ", count: Swift.max(0, width - count)) }

  /// The choice that a person who typed this most likely meant, if any is close.
  package func nearest(in choices: [String]) -> String? {
    let typed = Array(lowercased().utf8.prefix(64))
    let scored = choices.map { (choice: $0, distance: editDistance(typed, Array($0.lowercased().utf8))) }
    guard let best = scored.min(by: { $0.distance < $1.distance }) else { return nil }
    if best.distance <= Swift.max(2, typed.count / 3) { return best.choice }
    return typed.count > 2 ? choices.first { $0.hasPrefix(self) || $0.hasSuffix(self) } : nil
  }
}

/// The Levenshtein distance.
private func editDistance(_ first: [UInt8], _ second: [UInt8]) -> Int {
  var row = Array(0...second.count)
  for (index, byte) in first.enumerated() {
    var next = [index + 1]
    for (column, other) in second.enumerated() {
      next.append(min(next[column] + 1, row[column + 1] + 1, row[column] + (byte == other ? 0 : 1)))
    }
    row = next
  }
  return row[second.count]
}

extension BinaryInteger {
  package func zeroPadded(to width: Int, radix: Int = 10) -> String {
    let digits = String(self, radix: radix, uppercase: true)
    return String(repeating: "0", count: Swift.max(0, width - digits.count)) + digits
  }
}

extension Double {
  /// The number with exactly `places` decimals.
  package func fixed(_ places: Int) -> String {
    let scale = Int64(pow(10, Double(places)))
    guard let scaled = Int64(exactly: (magnitude * Double(scale)).rounded()) else { return description }
    let whole = (self < 0 && scaled > 0 ? "-" : "") + String(scaled / scale)
    return places == 0 ? whole : whole + "." + (scaled % scale).zeroPadded(to: places)
  }

  /// Without a decimal point if it is whole.
  package var plain: String { self == rounded() ? fixed(0) : description }

  package func rounded(places: Int) -> Double {
    let scale = pow(10, Double(places))
    return (self * scale).rounded() / scale
  }
}

extension Duration {
  /// Seconds as a message shows them: "5 s", "0.25 s".
  package var spoken: String { inSeconds.rounded(places: 2).plain + " s" }

  /// As a player shows a position: "00:07", "1:02:03".
  package var clockText: String {
    let seconds = Swift.max(0, components.seconds)
    return (seconds >= 3600 ? "\(seconds / 3600):" : "") + (seconds / 60 % 60).zeroPadded(to: 2) + ":"
      + (seconds % 60).zeroPadded(to: 2)
  }
}

/// The system's words for an `errno` value.
package func systemMessage(_ code: Int32) -> String { String(cString: strerror(code)) }

package func randomToken(length: Int) -> String {
  let alphabet = Array("abcdefghijklmnopqrstuvwxyz0123456789")
  return String((0..<length).map { _ in alphabet[Int.random(in: alphabet.indices)] })
}
