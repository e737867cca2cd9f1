import Basics
import PeerRuntime

/// An open WebSocket that carries text, with a bound on each direction.
@ControlActor
package final class WebSocket {
  package enum Ending: Sendable, Equatable, CustomStringConvertible {
    case closedHere
    case closedByPeer(code: UInt16?)
    case broken(reason: String)

    package var description: String {
      switch self {
      case .closedHere: "this side closed it"
      case .closedByPeer(WebSocketFraming.Violation.tooLarge.rawValue): "the other side found a message too large"
      case .closedByPeer(let code): "the other side closed it" + (code.map { " with code \($0)" } ?? "")
      case .broken(let reason): reason
      }
    }
  }

  /// The close code of RFC 6455 §7.4.1.
  package nonisolated static let normalClosure: UInt16 = 1000
  /// A peer that is quiet for a whole interval is pinged, and has another interval to answer.
  private static let quietInterval = Duration.seconds(20)
  private static let dropped = Ending.broken(reason: "the connection dropped")

  private let stream: ByteStream
  private var framing: WebSocketFraming
  private var unread: [UInt8]
  private let outgoing: SendBuffer
  private var quietIntervals = 0
  private var ending: Ending?
  private var isHandlingInput = false

  init(_ stream: ByteStream, isClient: Bool, maxMessageSize: Int, unread: [UInt8] = []) {
    self.stream = stream
    self.unread = unread
    framing = WebSocketFraming(isClient: isClient, maxMessageSize: maxMessageSize)
    outgoing = SendBuffer(for: stream)
    outgoing.onFailure = { [weak self] in self?.end(Self.dropped, code: nil) }
    if isClient { stream.endWhenMachineMoves() }
  }

  /// Hands over each message as it comes, and returns when the socket has ended. Call it once.
  package func read(_ receive: (String) -> Void) async -> Ending {
    let keepAlive = Task { try await watchForSilence() }
    defer { keepAlive.cancel() }
    do {
      var bytes = unread
      repeat {
        quietIntervals = 0
        isHandlingInput = true
        for message in framing.receive(bytes) where ending == nil {
          switch message {
          case .text(let text): receive(text)
          case .ping(let payload): send(.pong(payload))
          case .pong: break
          case .close(let code): end(.closedByPeer(code: code), code: Self.normalClosure)
          }
        }
        if let violation = framing.violation { throw violation }
        isHandlingInput = false
        bytes = ending == nil ? try await stream.read() : []
      } while !bytes.isEmpty
    } catch let violation as WebSocketFraming.Violation {
      let reason = violation == .tooLarge ? "a message was too large" : "the other side broke the WebSocket protocol"
      end(.broken(reason: reason), code: violation.rawValue)
    } catch {
      end(.broken(reason: (error as? GLibError)?.cause ?? "\(error)"), code: nil)
    }
    end(Self.dropped, code: nil)
    await outgoing.flush()
    return ending ?? Self.dropped
  }

  package func send(_ text: String) { send(.text(text)) }

  /// What was sent before still goes out, for up to a second.
  package func close(code: UInt16 = normalClosure) { end(.closedHere, code: code) }

  private func send(_ message: WebSocketFraming.Message) {
    guard ending == nil else { return }
    guard !outgoing.isFull else { return end(.broken(reason: "the other side stopped reading"), code: nil) }
    outgoing.send(framing.encode(message))
  }

  /// With no code, the socket is cut without a close frame.
  private func end(_ ending: Ending, code: UInt16?) {
    guard self.ending == nil else { return }
    if let code { send(.close(code: code)) }
    self.ending = ending
    guard let code else { return stream.shutDown() }
    // Closing on input that is unread would reset the connection, and lose the frame that says why it was refused.
    let lingers = isHandlingInput && code != Self.normalClosure
    outgoing.whenDrained { [stream] in
      if lingers { stream.shutDownWriting() } else { stream.shutDown() }
    }
    Task { [weak stream, kept = lingers ? stream : nil] in
      try await Task.sleep(for: .seconds(1))
      (kept ?? stream)?.shutDown()
    }
  }

  private func watchForSilence() async throws {
    while quietIntervals < 3 {
      try await Task.sleep(for: Self.quietInterval)
      quietIntervals += 1
      if quietIntervals == 2 { send(.ping([])) }
    }
    end(.broken(reason: "the other side went silent"), code: nil)
  }
}
