import Basics
import Interfaces
import PeerJobs
import PeerRuntime
import RoomSignaling

/// One call of a client, whose media and events become notifications.
@ControlActor
final class CallSession {
  typealias Message<Element> =
    @ControlActor (Element, _ reader: Int64, _ missed: Int64) -> (ControlAPINotification, [UInt8])

  let id: Int64
  private let client: ControlClient
  private let joined = Promise<Call>()
  private var staying: Task<Void, Never>?
  /// Each closes one reader.
  private var readers: [Int64: () -> Void] = [:]
  private var lastNumber: Int64 = 0

  init(id: Int64, client: ControlClient) {
    self.id = id
    self.client = client
  }

  var call: Call { get async throws { try await joined.value } }

  /// Returns once it is connected.
  func start(_ options: Call.Options, whenOver: @escaping @ControlActor () -> Void) async throws {
    let reply = client.reply
    staying = Task {
      var failure: (any Error)?
      do {
        try await Call.join(options) { try await self.passEvents(of: $0, after: reply) }
      } catch {
        if !Task.isCancelled, error as? LiveCallError != .ended { failure = error }
      }
      for close in readers.values { close() }
      whenOver()
      guard joined.result != nil else { return joined.fail(failure ?? LiveCallError.ended) }
      notify(.callEnded(ControlAPICallEndedEvent(callId: id, error: failure.map(explanation))))
    }
    _ = try await joined.value
  }

  func leave() async {
    staying?.cancel()
    await staying?.value
  }

  /// Returns the reader's number.
  func pass<Element>(_ reader: LiveReader<Element>, as message: @escaping Message<Element>) -> Int64 {
    let number = nextNumber()
    readers[number] = reader.queue.close
    Task { [reply = client.reply] in
      try await reply?.value
      passNext(of: reader, number: number, as: message)
    }
    return number
  }

  /// Each element waits until the client has taken the one before it. A loop that awaited them would be resumed through
  /// another thread each time, which costs more than sending does.
  private func passNext<Element>(of reader: LiveReader<Element>, number: Int64, as message: @escaping Message<Element>)
  {
    reader.queue.whenReady {
      Task { @ControlActor in
        guard let element = try reader.queue.take()?.get() else { return }
        let (notification, payload) = message(element, number, Int64(reader.missed))
        await self.client.send(notification, payload: payload)
        self.passNext(of: reader, number: number, as: message)
      }
    }
  }

  func stopReader(_ number: Int64) throws(DaemonError) {
    guard let close = readers.removeValue(forKey: number) else {
      throw DaemonError(.notFound, "Call \(id) has no reader \(number). Give what call.listen or call.watch returned.")
    }
    close()
  }

  /// Returns the utterance's number.
  func announceEnd(of utterance: Call.Utterance) -> Int64 {
    let number = nextNumber()
    Task { [reply = client.reply] in
      let seconds = try await utterance.played.inSeconds.rounded(places: 3)
      try await reply?.value
      notify(.callSaid(ControlAPICallSaidEvent(callId: id, utterance: number, seconds: seconds)))
    }
    return number
  }

  private func nextNumber() -> Int64 {
    lastNumber += 1
    return lastNumber
  }

  private func notify(_ notification: ControlAPINotification) {
    client.notify(notification.method, params: notification.params)
  }

  private func passEvents(of call: Call, after reply: Promise<Void>?) async throws {
    let events = try call.events()
    joined.succeed(call)
    try await reply?.value
    for try await event in events {
      func announce(_ name: String, of user: String, message: String? = nil) {
        notify(.callEvent(ControlAPICallEventEvent(callId: id, event: name, user: user, message: message)))
      }
      switch event {
      case .participantJoined(let user): announce("joined", of: user)
      case .participantLeft(let user): announce("left", of: user)
      case .participantPublished(let user): announce("published", of: user)
      case .participantUnpublished(let user): announce("unpublished", of: user)
      case .message(let text, let user): announce("message", of: user, message: text)
      default: break
      }
    }
  }
}
