import Basics

extension Method {
  /// How a call goes on the wire, where that is not under its own name with its params as they are.
  package enum Envelope: Sendable, Equatable {
    case byPosition([String])
    case kurentoCreation(type: String)
    case kurentoOperation(String)

    static let objectKey = "object"
  }

  package func onWire(_ params: JSONValue?) -> (method: String, params: JSONValue?) {
    guard let envelope, var members = (params ?? [:]).object else { return (name, params) }
    switch envelope {
    case .byPosition(let names):
      let count = names.lastIndex { members[$0] != nil }.map { $0 + 1 } ?? 0
      return (name, .array(names.prefix(count).map { members[$0] ?? .null }))
    case .kurentoCreation(let type):
      return ("create", ["type": .string(type), "constructorParams": .object(members)])
    case .kurentoOperation(let operation):
      let object = members[Envelope.objectKey] ?? .null
      members[Envelope.objectKey] = nil
      return ("invoke", ["object": object, "operation": .string(operation), "operationParams": .object(members)])
    }
  }
}
