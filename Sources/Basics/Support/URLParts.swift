/// A URL as people write it, whose password may hold characters that should have been escaped. Any text has parts.
package struct URLParts: Sendable, Equatable {
  /// In lower case. Empty if the text is no URL.
  package let scheme: String
  /// `USER:PASSWORD`, as written.
  package let credentials: Substring?
  /// With its port.
  package let host: Substring
  /// The path and the query.
  package let rest: Substring

  /// An `@` after the first `/` or `?` may end a password or belong to the path, as in `rtsp://a:1/b@c`. That is
  /// a path by RFC 3986. With `suspectingPassword` it is a password, unless it comes in the value of a `NAME=VALUE`.
  package init(_ url: String, suspectingPassword: Bool = false) {
    let name = url.prefix { $0.isASCII && ($0.isLetter || $0.isNumber || "+-.".contains($0)) }
    let hasScheme = !name.isEmpty && url.dropFirst(name.count).hasPrefix("://")
    scheme = hasScheme ? name.lowercased() : ""
    let text = url.dropFirst(hasScheme ? name.count + 3 : 0)
    let authority = Self.authority(of: text)
    let path = text[authority.endIndex...]
    var separator = authority.lastIndex(of: "@")
    if let late = path.firstIndex(of: "@") {
      let port = Self.port(of: text[(separator.map(text.index(after:)) ?? text.startIndex)..<authority.endIndex])
      let isBroken = port.map { UInt16($0) == nil } == true || path.first == "#"
      if isBroken || (suspectingPassword && !path[..<late].contains("=")) {
        separator = path[late...].prefix { $0 != "=" }.lastIndex(of: "@")
      }
    }
    credentials = separator.map { text[..<$0] }
    host = Self.authority(of: separator.map { text[$0...].dropFirst() } ?? text)
    rest = text[host.endIndex...]
  }

  package var hasPort: Bool { Self.port(of: host) != nil }

  /// Undoes percent-encoding. A percent sign that starts no escape stays, as it does for FFmpeg.
  package static func unescaped(_ text: Substring) -> String {
    var bytes: [UInt8] = []
    var rest = Array(text.utf8)[...]
    while let byte = rest.popFirst() {
      let digits = String(decoding: rest.prefix(2), as: UTF8.self)
      let isEscape = byte == UInt8(ascii: "%") && digits.count == 2 && digits.allSatisfy(\.isHexDigit)
      bytes.append(isEscape ? UInt8(digits, radix: 16) ?? byte : byte)
      if isEscape { rest = rest.dropFirst(2) }
    }
    return String(decoding: bytes, as: UTF8.self)
  }

  private static func authority(of text: Substring) -> Substring { text.prefix { !"/?#".contains($0) } }

  private static func port(of host: Substring) -> Substring? {
    let afterAddress = host.lastIndex(of: "]").map { host[$0...] } ?? host
    return afterAddress.firstIndex(of: ":").map { afterAddress[$0...].dropFirst() }
  }
}
