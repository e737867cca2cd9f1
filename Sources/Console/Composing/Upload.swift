import Basics
import FoundationEssentials
import PeerRuntime

/// Sends a file in pieces, through a method that takes a binary parameter and an `offset`.
struct Upload {
  private static let pieceSize = 256 << 10

  let method: String
  let field: String
  let file: LocalFile
  let terminal: Terminal

  /// The binary parameter of a method that takes a file in pieces.
  static func field(of shape: Shape) -> String? {
    guard let fields = shape.fields, fields.contains(where: { $0.name == "offset" }) else { return nil }
    return fields.first { shape.child($0.name).isBinary }?.name
  }

  /// The parameters that are left for a person to give.
  static func remainder(of shape: Shape) -> Shape {
    guard field(of: shape) != nil, var fields = shape.fields else { return shape }
    fields.removeAll { ["offset", "size", "sha256"].contains($0.name) }
    for index in fields.indices where fields[index].name == "name" { fields[index].isRequired = false }
    return Shape(fields: fields, in: shape.catalog)
  }

  /// Adds the `name`, `size` and `sha256` that the method takes and was not given.
  func completing(_ given: JSONValue, as shape: Shape) throws -> JSONValue {
    var params = given.object ?? [:]
    let wanted = (shape.fields ?? []).map(\.name).filter { params[$0] == nil }
    if wanted.contains("name") { params["name"] = .string(file.name) }
    if wanted.contains("size") { params["size"] = JSONValue(file.size) }
    if wanted.contains("sha256") { params["sha256"] = JSONValue(try digest()) }
    params["offset"] = 0
    return .object(params)
  }

  /// Returns the last reply. The pieces between the first and the last are not logged.
  func send(_ first: JSONValue, over session: Session) throws -> Session.Reply {
    var params = first.object ?? [:]
    var reply = Session.Reply.success(.null)
    try eachPiece(doing: "Sending") { range, bytes in
      params["offset"] = JSONValue(range.lowerBound)
      params[field] = .string(Data(bytes).base64EncodedString())
      reply = try session.request(
        method, .object(params), quietly: range.lowerBound > 0 && range.upperBound < file.size)
      return (try? reply.get()) != nil
    }
    return reply
  }

  private func digest() throws -> String {
    let checksum = SHA256()
    try eachPiece(doing: "Reading") { _, bytes in
      checksum.add(bytes[...])
      try terminal.pause(for: .zero)
      return true
    }
    return checksum.digest
  }

  /// An empty file is one empty piece.
  private func eachPiece(doing verb: String, _ goesOn: (Range<Int>, [UInt8]) throws -> Bool) throws {
    defer { terminal.screen.setStatus(nil) }
    for start in stride(from: 0, to: max(file.size, 1), by: Self.pieceSize) {
      let share = Double(start) / Double(max(file.size, 1))
      let bar = String(repeating: "#", count: Int(share * 24)).padded(to: 24)
      let size = (Double(file.size) / 1e6).fixed(1)
      terminal.screen.setStatus("\(verb) [\(bar)] \(Int(share * 100))% of \(size) MB  \(file.name)")
      let range = start..<min(start + Self.pieceSize, file.size)
      guard try goesOn(range, file.bytes(in: range)) else { return }
    }
  }
}
