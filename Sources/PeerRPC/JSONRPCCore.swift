import Basics

/// What every JSON-RPC client does: it numbers requests, says when to resend or give up, and matches replies to them.
///
/// It does no I/O, and is told the time. `Context` is whatever its owner keeps with each request.
package struct JSONRPCCore<Context> {
  package typealias Reply = Result<JSONValue, JSONRPCError>

  package struct Request {
    package let method: String
    package let context: Context
    /// Of the latest try.
    package fileprivate(set) var sentAt: Instant?
    fileprivate let timeout: Duration
    fileprivate var retriesLeft: Int
  }

  /// What the owner does next for a request.
  package enum Step: Equatable {
    case send
    /// Until the reply comes, or for at most this long.
    case wait(Duration)
    case timedOut
    /// It was answered or abandoned, or its connection ended.
    case over
  }

  /// What an incoming text turned out to be.
  package enum Incoming {
    case reply(Reply, to: Request)
    /// Its request had been abandoned.
    case lateReply(Reply, to: Request)
    case unexpectedReply(Reply)
    case notification(method: String, params: JSONValue?)
    case request(id: JSONValue, method: String, params: JSONValue?)
    case malformed
  }

  private let maxAbandoned: Int
  private var waiting: [Int: Request] = [:]
  /// The oldest comes first.
  private var abandoned: [(id: Int, request: Request)] = []
  /// Ids run on across connections, because Kurento may send the reply for a reused id to the old socket.
  private var lastID = 0

  /// The last `maxAbandoned` requests that got no reply in time are remembered, so that a late one can be named.
  package init(maxAbandoned: Int = 0) { self.maxAbandoned = maxAbandoned }

  /// Follow `nextStep` until it is `timedOut` or `over`, and always end with `abandon`.
  package mutating func begin(_ method: String, params: JSONValue?, timeout: Duration, retries: Int, context: Context)
    -> (id: Int, message: JSONRPCMessage)
  {
    // Kurento reads an id as a 32-bit integer.
    lastID = lastID % Int(Int32.max) + 1
    waiting[lastID] = Request(method: method, context: context, timeout: timeout, retriesLeft: retries)
    return (lastID, .request(id: JSONValue(lastID), method: method, params: params))
  }

  package mutating func nextStep(for id: Int, at now: Instant) -> Step {
    guard var request = waiting[id] else { return .over }
    if let sentAt = request.sentAt {
      guard now - sentAt >= request.timeout else { return .wait(request.timeout - (now - sentAt)) }
      guard request.retriesLeft > 0 else { return .timedOut }
      request.retriesLeft -= 1
    }
    request.sentAt = now
    waiting[id] = request
    return .send
  }

  /// Stops waiting for a reply. It does nothing if the request is over.
  package mutating func abandon(_ id: Int) {
    guard let request = waiting.removeValue(forKey: id), request.sentAt != nil else { return }
    abandoned.append((id, request))
    if abandoned.count > maxAbandoned { abandoned.removeFirst() }
  }

  package mutating func receive(_ text: String) -> Incoming {
    switch try? JSONRPCMessage(parsing: text) {
    case .response(let id, let reply): match(reply, to: id)
    case .notification(let method, let params): .notification(method: method, params: params)
    case .request(let id, let method, let params): .request(id: id, method: method, params: params)
    case nil: .malformed
    }
  }

  /// Forgets every request, and returns those that were waiting, oldest first.
  @discardableResult
  package mutating func connectionEnded() -> [Request] {
    defer {
      waiting = [:]
      abandoned = []
    }
    return waiting.sorted { $0.key < $1.key }.map(\.value)
  }

  private mutating func match(_ reply: Reply, to id: JSONValue) -> Incoming {
    // Some servers send the number back as a string.
    guard let number = id.integer ?? id.string.flatMap({ Int($0) }) else { return .unexpectedReply(reply) }
    if let request = waiting.removeValue(forKey: number) { return .reply(reply, to: request) }
    guard let index = abandoned.firstIndex(where: { $0.id == number }) else { return .unexpectedReply(reply) }
    return .lateReply(reply, to: abandoned.remove(at: index).request)
  }
}
