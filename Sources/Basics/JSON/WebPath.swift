/// A path below a service's URL. What is interpolated is escaped, so `"users/\(name)"` has two segments for any name.
public struct WebPath: Sendable, Equatable, ExpressibleByStringInterpolation, CustomStringConvertible {
  /// Escapes what is interpolated, so that each value stays one segment.
  public struct StringInterpolation: StringInterpolationProtocol {
    fileprivate var path = WebPath()

    /// Starts an empty path.
    public init(literalCapacity: Int, interpolationCount: Int) {}

    /// Adds text whose slashes part segments.
    public mutating func appendLiteral(_ literal: String) { path.description += WebPath(literal).description }

    /// Adds a value, escaped.
    public mutating func appendInterpolation(_ value: some LosslessStringConvertible) {
      if !path.description.contains("?") { path.parameterSegments.insert(path.description.count { $0 == "/" }) }
      path.description += percentEncoded(value.description)
    }
  }

  /// As it is written in a URL.
  public private(set) var description = ""
  private var parameterSegments: Set<Int> = []

  private init() {}

  /// Takes URL syntax, with any `?` and `%20` as they are. Only what a URL cannot hold is escaped.
  public init(_ text: String) {
    let scalars = Array(text.unicodeScalars)
    for (index, scalar) in scalars.enumerated() {
      let isEscape = scalar == "%" && scalars[(index + 1)...].prefix(2).count { $0.properties.isASCIIHexDigit } == 2
      let isSyntax = isEscape || "/?:@!$&'()*+,;=".unicodeScalars.contains(scalar)
      description += isSyntax ? String(scalar) : percentEncoded(String(scalar))
    }
  }

  /// A path whose slashes part segments.
  public init(stringLiteral text: String) { self.init(text) }
  /// A path with escaped values in it.
  public init(stringInterpolation: StringInterpolation) { self = stringInterpolation.path }

  /// A parameter that no escaping can make a segment: with it, the path would name another resource.
  package var strayParameter: String? {
    let segments = description.prefix { $0 != "?" }.split(separator: "/", omittingEmptySubsequences: false)
    return parameterSegments.sorted().map { String(segments[$0]) }.first(where: ["", ".", ".."].contains)
  }
}

package func percentEncoded(_ text: String) -> String {
  text.utf8.map { byte in
    let character = Character(Unicode.Scalar(byte))
    let isPlain = character.isASCII && (character.isLetter || character.isNumber || "-._~".contains(character))
    return isPlain ? String(character) : "%" + byte.zeroPadded(to: 2, radix: 16)
  }.joined()
}
