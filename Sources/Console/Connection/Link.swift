import Basics
import Glibc
import PeerNet
import PeerRuntime

/// An open connection that carries messages as text. The console has to show whatever is on the wire.
struct Link: Sendable {
  static let maxMessageSize = 4 << 20

  let inbox: Inbox
  let send: @Sendable (String) -> Void
  let close: @Sendable () async -> Void

  @ControlActor
  static func open(_ url: WebURL, trust: TLSTrust, token: String?, inbox: Inbox) async throws -> Link {
    let socket = try await WebSocket.connect(to: url, trusting: trust, token: token, maxMessageSize: maxMessageSize)
    let reader = Task {
      inbox.post(.closed(reason: await socket.read { inbox.post(.message($0, at: .now)) }.description))
    }
    return Link(inbox: inbox) { text in
      Task { @ControlActor in socket.send(text) }
    } close: {
      await socket.close()
      await reader.value
    }
  }

  static func open(path: String, inbox: Inbox) throws(ConsoleError) -> Link {
    let socket = try LineSocket(path: path)
    startEssentialThread(named: "console-read") {
      inbox.post(.closed(reason: socket.read { inbox.post(.message($0, at: .now)) }))
    }
    return Link(inbox: inbox, send: { socket.send($0) }, close: { socket.shutDown() })
  }
}

/// What has arrived, for the console's thread. When it is full the reader waits, and so the server has to.
final class Inbox: Sendable {
  enum Arrival {
    case message(String, at: Instant)
    case closed(reason: String)
  }

  private static let capacity = 16

  private let state = Monitor((arrivals: [Arrival](), isAbandoned: false))
  private let waker: Waker

  init(waking waker: Waker) { self.waker = waker }

  func post(_ arrival: Arrival) {
    _ = state.wait { state -> Bool? in
      if state.isAbandoned { return true }
      guard state.arrivals.count < Self.capacity else { return nil }
      state.arrivals.append(arrival)
      return true
    }
    waker.wake()
  }

  func take() -> [Arrival] {
    state.update { state in
      defer { state.arrivals = [] }
      return state.arrivals
    }
  }

  func abandon() { state.update { $0 = (arrivals: [], isAbandoned: true) } }
}
