import Basics
import PeerNet
import PeerRPC

/// JSON-RPC over a link, with every message logged.
final class Session {
  typealias Reply = Result<JSONValue, JSONRPCError>

  /// With each request goes whether it is quiet.
  private typealias Core = JSONRPCCore<Bool>

  private static let maxLateReplies = 1000
  /// A Room server closes the socket after it has answered one of these.
  private static let farewells = ["leaveRoom", "closeSession"]

  var timeout: Duration
  /// Those that no `:wait` has taken yet.
  var notifications = Recent<(method: String, params: JSONValue)>()

  private let terminal: Terminal
  private let log: MessageLog
  private var link: Link?
  private var core = Core(maxAbandoned: maxLateReplies)
  /// Of the one request that is waited for at a time.
  private var reply: Reply?
  private var expectsEnd = false
  private var endReason = ""

  init(terminal: Terminal, log: MessageLog, timeout: Duration) {
    self.terminal = terminal
    self.log = log
    self.timeout = timeout
    terminal.background = { [unowned self] in drain() }
  }

  var isConnected: Bool { link != nil }

  func connect(to endpoint: Endpoint, trust: TLSTrust, token: String?) throws {
    close()
    let inbox = Inbox(waking: terminal.waker)
    defer { if link == nil { inbox.abandon() } }
    switch endpoint {
    case .socket(let path): link = Link.open(try LineSocket(path: path), inbox: inbox)
    case .tcp(let host, let port): link = Link.open(try LineSocket(host: host, port: port), inbox: inbox)
    case .http(let url): link = try Link.open(postingTo: url, trust: trust, token: token, inbox: inbox)
    case .webSocket(let url):
      link = try terminal.finish(within: timeout) { try await Link.open(url, trust: trust, token: token, inbox: inbox) }
      guard link != nil else { throw NetworkError.noAnswer(url: url.description, after: timeout) }
    }
    log.add(.note, "Connected to \(endpoint)")
  }

  func close() {
    guard let link = link.take() else { return }
    link.inbox.abandon()
    core.connectionEnded()
    notifications = Recent()
    terminal.cleaningUp { _ = try? terminal.finish(within: .seconds(2), link.close) }
  }

  /// A quiet request is the console's own. It is logged only if it fails.
  func request(_ method: String, _ params: JSONValue?, quietly: Bool = false, within limit: Duration? = nil) throws
    -> Reply
  {
    let limit = limit ?? timeout
    let (id, message) = core.begin(method, params: params, timeout: limit, retries: 0, context: quietly)
    defer { core.abandon(id) }
    let text = try prepare(message, quietly: quietly)
    while true {
      switch core.nextStep(for: id, at: .now) {
      case .send:
        reply = nil
        try openLink().send(text)
      case .wait(let maxWait): _ = try terminal.wait(until: .now + maxWait) { reply != nil || link == nil ? true : nil }
      case .timedOut:
        let complaint = "\(method.quoted) timed out after \(limit.spoken). ':timeout SECONDS' waits longer."
        log.add(.warning, complaint)
        throw ConsoleError(complaint, isLogged: true)
      case .over:
        if let reply = reply.take() { return reply }
        throw ConsoleError("The connection ended before \(method.quoted) was answered: \(endReason).")
      }
    }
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

  func send(_ message: JSONRPCMessage, quietly: Bool = false) throws {
    try openLink().send(prepare(message, quietly: quietly))
  }

  /// Checks that the message can be sent, logs it, and returns its text.
  private func prepare(_ message: JSONRPCMessage, quietly: Bool) throws -> String {
    _ = try openLink()
    let text = message.description
    guard text.utf8.count <= Link.maxMessageSize else {
      throw ConsoleError("The message has \(text.utf8.count) bytes, and one may have 4 MiB. Send less at a time.")
    }
    switch message {
    case _ where quietly: break
    case .request(_, let method, let params), .notification(let method, let params):
      log.add(.request, method, params, wire: text)
    case .response: log.add(.request, "Replied that the console has no methods", wire: text)
    }
    return text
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
        endReason = reason
        core.connectionEnded()
        log.add(
          exchange(&expectsEnd, with: false) ? .note : .warning,
          "The connection ended: \(reason). ':connect' opens it again.")
      }
    }
    return !arrivals.isEmpty
  }

  private func receive(_ text: String, at time: Instant) {
    switch core.receive(text) {
    case .notification(let method, let params):
      notifications.append((method, params ?? [:]), size: text.utf8.count)
      log.add(.notification, method, params, wire: text)
    case .request(let id, let method, let params):
      log.add(.notification, "The server asks \(method)", params, wire: text)
      try? send(.response(id: id, .failure(.methodNotFound(method))))
    case .reply(let reply, let request):
      self.reply = reply
      expectsEnd = Self.farewells.contains(request.method) && (try? reply.get()) != nil
      show(reply, titled: request.method, to: request, text: text, at: time)
    case .lateReply(let reply, let request):
      show(reply, titled: request.method + " (late)", to: request, text: text, at: time)
    case .unexpectedReply(let reply): show(reply, titled: "A reply to no request", to: nil, text: text, at: time)
    case .malformed: log.add(.warning, "Not JSON-RPC:", (try? JSONValue(parsing: text)) ?? .string(text), wire: text)
    }
  }

  private func show(_ reply: Reply, titled title: String, to request: Core.Request?, text: String, at time: Instant) {
    let roundTrip = request?.sentAt.map { time - $0 }
    let isQuiet = request?.context ?? false
    switch reply {
    case .success where isQuiet: break
    case .success(let result): log.add(request == nil ? .warning : .success, title, result, roundTrip, wire: text)
    case .failure(let error): log.add(.error, title, .string(error.description), roundTrip, wire: text)
    }
  }
}

extension Session.Reply {
  func result(of method: String) throws(ConsoleError) -> JSONValue {
    try mapError { ConsoleError("\(method.quoted) failed: \(NamedSecrets.masked($0.description))", isLogged: true) }
      .get()
  }
}
