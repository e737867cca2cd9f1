import Basics
import IDL
import Interfaces
import PeerJobs

/// The control API's own description, which requests are fitted to and checked against.
package enum ControlDescription {
  private static let fileName = "ControlAPI.json"
  static let text = Descriptions.all[fileName] ?? ""
  // A test reads the same text.
  private static let catalog = try! Catalog(reading: [fileName]) { _ in (fileName, Array(text.utf8)) }

  private static var all: [Method] { catalog.interfaces.flatMap(\.methods) }
  package static var methods: [String] { all.filter { $0.kind == .request }.map(\.name) }
  package static var notifications: [String] { all.filter { $0.kind == .serverNotification }.map(\.name) }

  /// The first sentence of its description.
  package static func summary(of method: String) -> String {
    String(all.first { $0.name == method }?.description?.split(separator: ". ").first ?? "").replacing(
      #/\.$/#, with: "")
  }

  package static func fields(of method: String) -> [Field]? {
    all.first { $0.name == method && $0.kind == .request }.map { $0.body.flatMap(catalog.fields) ?? [] }
  }

  /// Allows what people write: a flag's spelling of a name, a number for text, and one value for a list.
  static func fitted(_ params: JSONValue?, to method: String) throws(DaemonError) -> JSONValue? {
    guard let fields = fields(of: method) else { return params }
    guard var given = params == [] ? [:] : (params ?? [:]).object else {
      throw DaemonError(.invalidParams, "Params go by name. Send an object.")
    }
    // As browsers and aiortc serialize a candidate.
    if let candidate = given["candidate"]?.object {
      for name in ["candidate", "sdpMid", "sdpMLineIndex"] { given[name] = candidate[name] }
    }
    var fitted: JSONObject = [:]
    for (name, value) in given where value != .null {
      guard let field = fields.first(where: { $0.name.optionKey == name.optionKey }) else {
        let hint = name.nearest(in: fields.map(\.name)).map { "Did you mean '\($0)'?" } ?? "'describe' lists them."
        throw DaemonError(.invalidParams, "\(method) has no parameter \(name.quoted). \(hint)")
      }
      guard fitted[field.name] == nil else {
        throw DaemonError(.invalidParams, "'\(field.name)' is given twice. Keep one.")
      }
      fitted[field.name] = fit(value, to: field.type)
    }
    return .object(fitted)
  }

  private static func fit(_ value: JSONValue, to type: ValueType) -> JSONValue {
    switch type {
    case .array(let element): .array((value.array ?? [value]).map { fit($0, to: element) })
    case .scalar(.string) where value.double != nil: .string(value.description)
    default: value
    }
  }

  /// Params from a command line's `name=value`. A name that takes a list may be repeated.
  ///
  /// Paths are made absolute, since the daemon has another working folder. `@FILE` gives an SDP or bytes.
  package static func params(of method: String, from arguments: [String]) throws -> JSONValue {
    guard let fields = fields(of: method) else {
      throw UsageError.unknown(what: "method", name: method, nearest: method.nearest(in: methods))
    }
    var params: JSONObject = [:]
    for argument in arguments {
      let parts = argument.split(separator: "=", maxSplits: 1, omittingEmptySubsequences: false).map(String.init)
      guard let field = fields.first(where: { $0.name.optionKey == parts[0].optionKey }) else {
        guard parts.count == 2 else { throw UsageError.unexpectedOperand(argument) }
        throw UsageError.unknown(what: "parameter", name: parts[0], nearest: parts[0].nearest(in: fields.map(\.name)))
      }
      guard parts.count == 2 || field.type == .scalar(.bool) else {
        throw DaemonError(.invalidParams, "'\(field.name)' needs a value. Write \(field.name)=VALUE.")
      }
      let value = try value(parts.count == 2 ? parts[1] : "true", for: field, of: method)
      if case .array = field.type {
        params[field.name] = .array((params[field.name]?.array ?? []) + [value])
      } else {
        guard params[field.name] == nil else {
          throw DaemonError(.invalidParams, "'\(field.name)' is given twice. Keep one.")
        }
        params[field.name] = value
      }
    }
    return .object(params)
  }

  private static func value(_ text: String, for field: Field, of method: String) throws -> JSONValue {
    if field.type == .scalar(.raw) { return try JSONValue(parsing: text) }
    if text.hasPrefix("@"), field.name == "sdp" || field.type == .scalar(.binary) {
      let bytes = try Files.read(String(text.dropFirst()), limit: Uploads.maxChunk)
      return field.name == "sdp"
        ? .string(String(decoding: bytes, as: UTF8.self)) : WireType.binary.encode(.init(bytes))
    }
    let kinds = JobKind(rawValue: method).map { [$0] } ?? JobKind.allCases
    let setting = kinds.flatMap(\.settings).named(field.name == "record" ? "out" : field.name)
    return .string(setting?.resolved(text) ?? text)
  }
}
