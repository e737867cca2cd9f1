import Basics
import PeerNet
import PeerRPC

/// JSON-RPC over a link, with every message logged.
final class Session {
  typealias Reply = Result<JSONValue, JSONRPCError>

  private struct Pending {
    let method: String
    let sent: Instant
    var isQuiet: Bool
  }

  private static let maxPending = 1000

  var timeout: Duration
  /// Those that no `:wait` has taken yet.
  var notifications = Recent<(method: String, params: JSONValue)>()

  private let terminal: Terminal
  private let log: MessageLog
  private var link: Link?
  private var pending: [Int: Pending] = [:]
  private var awaited: (id: Int, reply: Reply?)?
  private var lastID = 0

  init(terminal: Terminal, log: MessageLog, timeout: Duration) {
    (self.terminal, self.log, self.timeout) = (terminal, log, timeout)
    terminal.background = { [unowned self] in drain() }
  }

  var isConnected: Bool { link != nil }

  func connect(to endpoint: Endpoint, trust: TLSTrust, token: String?) throws {
    close()
    let inbox = Inbox(waking: terminal.waker)
    defer { if link == nil { inbox.abandon() } }
    switch endpoint {
    case .socket(let path): link = try Link.open(path: path, inbox: inbox)
    case .webSocket(let url):
      link = try terminal.finish(within: timeout) { try await Link.open(url, trust: trust, token: token, inbox: inbox) }
      guard link != nil else { throw NetworkError.noAnswer(url: url.description, after: timeout) }
    }
    log.add(.note, "Connected to \(endpoint)")
  }

  func close() {
    guard let link = link.take() else { return }
    link.inbox.abandon()
    (pending, notifications) = ([:], Recent())
    terminal.cleaningUp { _ = try? terminal.finish(within: .seconds(2), link.close) }
  }

  /// A quiet request is the console's own. It is logged only if it fails.
  func request(_ method: String, _ params: JSONValue?, quietly: Bool = false, within limit: Duration? = nil) throws
    -> Reply
  {
    lastID += 1
    let (id, limit) = (lastID, limit ?? timeout)
    pending[id - Self.maxPending] = nil
    let sent = try send(.request(id: JSONValue(id), method: method, params: params), quietly: quietly)
    (pending[id], awaited) = (Pending(method: method, sent: sent, isQuiet: quietly), (id, nil))
    defer { awaited = nil }
    let reply = try terminal.wait(until: .now + limit) { () -> Reply? in
      if awaited?.reply == nil, link == nil {
        throw ConsoleError("The connection ended before \(method.quoted) was answered. Check the server's log.")
      }
      return awaited?.reply
    }
    if let reply { return reply }
    let message = "\(method.quoted) timed out after \(limit.spoken). ':timeout SECONDS' waits longer."
    log.add(.warning, message)
    throw ConsoleError(message, isLogged: true)
  }

  @discardableResult
  func result(of method: String, _ params: JSONValue? = nil, quietly: Bool = false) throws -> JSONValue {
    try request(method, params, quietly: quietly).result(of: method)
  }

  /// Takes the oldest notification that passes the test. Nil at the deadline.
  func notification(until deadline: Instant?, where test: (String, JSONValue) -> Bool) throws -> JSONValue? {
    try terminal.wait(until: deadline) {
      if let found = notifications.takeFirst(where: { test($0.method, $0.params) }) { return found.params }
      _ = try openLink()
      return nil
    }
  }

  /// Returns when it was sent.
  @discardableResult
  func send(_ message: JSONRPCMessage, quietly: Bool = false) throws -> Instant {
    let (link, text) = (try openLink(), message.description)
    guard text.utf8.count <= Link.largestMessage else {
      throw ConsoleError("The message has \(text.utf8.count) bytes, and one may have 4 MiB. Send less at a time.")
    }
    switch message {
    case _ where quietly: break
    case .request(_, let method, let params), .notification(let method, let params):
      log.add(.request, method, params, wire: text)
    case .response: log.add(.request, "Replied that the console has no methods", wire: text)
    }
    defer { link.send(text) }
    return .now
  }

  private func openLink() throws(ConsoleError) -> Link {
    guard let link else { throw ConsoleError("There is no connection. ':connect' opens it again.") }
    return link
  }

  private func drain() -> Bool {
    let arrivals = link?.inbox.take() ?? []
    for arrival in arrivals {
      switch arrival {
      case .message(let text, let time): if !text.trimmed.isEmpty { receive(text, at: time) }
      case .closed(let reason):
        link = nil
        log.add(.warning, "The connection ended: \(reason). ':connect' opens it again.")
      }
    }
    return !arrivals.isEmpty
  }

  private func receive(_ text: String, at time: Instant) {
    switch try? JSONRPCMessage(parsing: text) {
    case .notification(let method, let params):
      notifications.append((method, params ?? [:]), size: text.utf8.count)
      log.add(.notification, method, params, wire: text)
    case .request(let id, let method, let params):
      log.add(.notification, "The server asks \(method)", params, wire: text)
      _ = try? send(.response(id: id, .failure(.methodNotFound(method))))
    case .response(let id, let reply):
      let number = id.integer ?? id.string.flatMap { Int($0) }
      let request = number.flatMap { pending.removeValue(forKey: $0) }
      let (isAwaited, roundTrip) = (request != nil && number == awaited?.id, request.map { time - $0.sent })
      if isAwaited { awaited?.reply = reply }
      let title = request.map { $0.method + (isAwaited ? "" : " (late)") } ?? "A reply to no request"
      switch reply {
      case .success where request?.isQuiet == true: break
      case .success(let result): log.add(request == nil ? .warning : .success, title, result, roundTrip, wire: text)
      case .failure(let error): log.add(.error, title, .string(error.description), roundTrip, wire: text)
      }
    case nil: log.add(.warning, "Not JSON-RPC:", (try? JSONValue(parsing: text)) ?? .string(text), wire: text)
    }
  }
}

extension Session.Reply {
  func result(of method: String) throws(ConsoleError) -> JSONValue {
    try mapError { ConsoleError("\(method.quoted) failed: \(NamedSecrets.masked($0.description))", isLogged: true) }
      .get()
  }
}
