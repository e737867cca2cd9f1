import Basics
import FoundationEssentials
import Glibc
import PeerNet
import PeerRPC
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

  /// Each message is a POST, and a response's body is a message. A POST that fails otherwise ends the link.
  static func open(postingTo url: String, trust: TLSTrust, token: String?, inbox: Inbox) throws(NetworkError) -> Link {
    var proxy = try WebServiceProxy(serverURL: url)
    proxy.trust = trust
    proxy.largestResponse = maxMessageSize
    if let token { proxy.headers["Authorization"] = "Bearer " + token }
    // They go one after another, and closing waits for the last, which may be a notification.
    let last = Monitor<Task<Void, Never>?>(nil)
    return Link(inbox: inbox) { [proxy] text in
      last.update { task in
        task = Task { [previous = task] in
          await previous?.value
          inbox.post(await post(text, to: proxy))
        }
      }
    } close: {
      await last.read { $0 }?.value
    }
  }

  private static func post(_ text: String, to proxy: WebServiceProxy) async -> Inbox.Arrival {
    do {
      return try await proxy.invoke(.post, content: Data(text.utf8), contentType: "application/json") {
        .message($0.text, at: .now)
      }
    } catch WebServiceError.refused(let response) where (try? JSONRPCMessage(parsing: response.text)) != nil {
      return .message(response.text, at: .now)
    } catch {
      return .closed(reason: "\(error)".replacing(#/\.$/#, with: ""))
    }
  }

  static func open(_ socket: LineSocket, inbox: Inbox) -> Link {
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
