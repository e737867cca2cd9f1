import Basics

/// A message from Janus: a reply, or an event that nobody asked for.
package struct JanusMessage: Sendable {
  /// What kind of message it is, such as `ack`, `event` or `hangup`.
  let verb: String
  let json: JSONValue

  /// Nil if the text is not Janus's.
  package init?(parsing text: String) {
    guard let json = try? JSONValue(parsing: text), let verb = json["janus"]?.string else { return nil }
    self.verb = verb
    self.json = json
  }

  /// Of the request that it answers.
  var transaction: String? { json["transaction"]?.string }
  /// The handle that it comes from.
  var sender: Int? { json["sender"]?.integer }
  /// What the plugin says.
  package var data: JSONValue { json["plugindata"]?["data"] ?? .null }

  func sdp(ofType type: JSONValue) -> String? { json["jsep"]?["type"] == type ? json["jsep"]?["sdp"]?.string : nil }

  /// Janus trickles only if it is set to. The end of its candidates gives nil too.
  package var candidate: ICECandidate? {
    guard verb == "trickle", let line = json["candidate"]?["candidate"]?.string else { return nil }
    return ICECandidate(candidate: line)
  }

  /// The core's, or the plugin's, which comes as an ordinary event.
  package var error: JanusError? {
    if verb == "error" {
      return JanusError(refusal: json["error"]?["code"]?.integer ?? 0, reason: json["error"]?["reason"]?.string)
    }
    return data["error_code"]?.integer.map { JanusError(refusal: $0, reason: data["error"]?.string) }
  }

  /// Set if the handle's connection is over.
  package var hangUp: JanusError? {
    guard verb == "hangup" || verb == "detached" else { return nil }
    let reason = json["reason"]?.string?.excerpt(JanusError.maxReasonLength) ?? verb
    return JanusError("Janus closed the connection: \(reason). Check its log.")
  }
}

/// A room's or a feed's. They are numbers, unless the server has `string_ids` set.
package enum JanusID: Sendable, Hashable, CustomStringConvertible {
  case number(Int)
  case text(String)

  private static let maxLength = 256

  init?(_ json: JSONValue?) {
    if let number = json?.integer {
      self = .number(number)
    } else if let text = json?.string, text.utf8.count <= Self.maxLength {
      self = .text(text)
    } else {
      return nil
    }
  }

  var json: JSONValue {
    switch self {
    case .number(let number): JSONValue(number)
    case .text(let text): .string(text)
    }
  }

  package var description: String { json.string ?? json.description }
}
