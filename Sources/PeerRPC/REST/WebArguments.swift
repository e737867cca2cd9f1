import Basics
import FoundationEssentials

/// A request's arguments, in order.
///
/// An array repeats its name, a `Date` is milliseconds since 1970, `Data` is Base64, a file URL is an upload, and nil is
/// left out. Anything else is sent as its description.
public struct WebArguments: Sendable, ExpressibleByDictionaryLiteral {
  enum Content: Sendable {
    case text(String)
    case file(path: String)
  }

  private(set) var pairs: [(name: String, value: Content)] = []

  /// Keeps the literal's order.
  public init(dictionaryLiteral arguments: (String, Any?)...) { for (name, value) in arguments { append(name, value) } }

  /// In the order of the names.
  public init(_ arguments: [String: Any]) { for name in arguments.keys.sorted() { append(name, arguments[name]) } }

  /// Adds an argument after the others.
  public mutating func append(_ name: String, _ value: Any?) {
    // An optional can hide inside `Any`.
    guard let value = value.flatMap({ ($0 as? any AnyOptional).map(\.wrapped) ?? $0 }) else { return }
    switch value {
    case let values as [Any?]: for value in values { append(name, value) }
    case let json as JSONValue:
      for item in json.array ?? [json] where item != .null { append(name, item.string ?? item.description) }
    case let date as Date: append(name, date.epochMilliseconds)
    case let data as Data: append(name, data.base64EncodedString())
    case let url as URL where url.isFileURL: pairs.append((name, .file(path: url.path(percentEncoded: false))))
    case let choice as any RawRepresentable where !(value is any CustomStringConvertible): append(name, choice.rawValue)
    default: pairs.append((name, .text(String(describing: value))))
    }
  }

  var hasFiles: Bool { pairs.contains { if case .file = $0.value { true } else { false } } }

  /// A space is `%20`, which every server reads, in a query and in a form.
  func urlEncoded() throws(WebServiceError) -> String {
    try pairs.map { name, value throws(WebServiceError) in
      guard case .text(let text) = value else { throw .fileInQuery(argument: name) }
      return percentEncoded(name) + "=" + percentEncoded(text)
    }.joined(separator: "&")
  }
}

private protocol AnyOptional {
  var wrapped: Any? { get }
}

extension Optional: AnyOptional {
  fileprivate var wrapped: Any? { map { $0 } }
}
