import Basics
import PeerCore
import PeerRuntime
import SDP

/// A connection on which Janus offers, and which carries any number of subscriptions. It closes with the last of them.
@ControlActor
final class JanusSubscriber {
  /// They are taken one at a time, in order.
  private enum Step: Sendable {
    case subscribe(JanusSubscription)
    case unsubscribe(JanusSubscription)
    case answer
  }

  private static let maxWaitForOffer = Duration.seconds(15)

  private(set) var subscriptions: [JanusSubscription] = []
  private(set) var isClosed = false
  /// Janus makes no further offer while one has no answer, so later subscriptions need another connection.
  var mayHaveMissedOffer = false

  private let session: JanusSession
  private let joinRequest: JSONObject
  private let codecs: [MediaCodec]
  private let connection: PeerConnection
  private let steps: AsyncStream<Step>.Continuation
  private var tasks: [Task<Void, Never>] = []
  private var handle: Int?
  private var hasJoined = false
  private var unansweredOffer: JanusMessage?
  private var sectionCount = 0

  init(_ plan: ConnectionPlan, of session: JanusSession, joiningWith request: JSONObject) {
    self.session = session
    joinRequest = request
    codecs = plan.receivedCodecs
    connection = PeerConnection(plan)
    let queue: AsyncStream<Step>
    (queue, steps) = AsyncStream.makeStream()
    tasks = [Task { await work(through: queue) }, Task { await followConnection() }]
  }

  /// A section that has fallen idle is not counted on, since Janus uses it again only for the same codec.
  func takes(_ subscription: JanusSubscription, _ plan: ConnectionPlan) -> Bool {
    let awaited = (subscriptions + [subscription]).filter { $0.bound.result == nil }.flatMap(\.wanted)
    // Unsubscribing from a track would end both of its copies.
    let isRepeat = subscriptions.contains { $0.source == subscription.source }
    return !mayHaveMissedOffer && !isRepeat && plan.receivedCodecs == codecs
      && sectionCount + awaited.count <= SessionDescription.maxSections
  }

  /// Returns once the subscription has its tracks.
  func add(_ subscription: JanusSubscription) async throws {
    subscriptions.append(subscription)
    subscription.onClose = { await self.remove(subscription) }
    steps.yield(.subscribe(subscription))
    do {
      guard try await within(Self.maxWaitForOffer, { try await subscription.bound.value }) != nil else {
        mayHaveMissedOffer = true
        throw JanusError("Janus has made no offer in \(Self.maxWaitForOffer.spoken). Check its log.")
      }
    } catch {
      await uncancelled { await subscription.close() }
      throw error
    }
  }

  func close(for reason: any Error) async {
    guard !isClosed else { return }
    isClosed = true
    for subscription in subscriptions { subscription.lose(to: reason) }
    steps.finish()
    for task in tasks { task.cancel() }
    await uncancelled { @ControlActor [self] in
      await connection.close()
      if let handle = handle.take() { await session.detach(handle) }
    }
  }

  private func remove(_ subscription: JanusSubscription) async {
    subscriptions.removeAll { $0 === subscription }
    if subscriptions.isEmpty { return await close(for: ConnectionError.closed) }
    steps.yield(.unsubscribe(subscription))
  }

  // MARK: Signaling

  private func work(through queue: AsyncStream<Step>) async {
    do {
      // A handle whose reply nobody waited for would stay at the server.
      let handle = try await Task { try await session.attach { self.receive($0) } }.value
      guard !isClosed else { return await uncancelled { [session] in await session.detach(handle) } }
      self.handle = handle
      for await step in queue where !isClosed {
        switch step {
        case .subscribe(let subscription): try await subscribe(subscription, on: handle)
        case .unsubscribe(let subscription): await unsubscribe(subscription, on: handle)
        case .answer: try await answerOffer(on: handle)
        }
      }
    } catch {
      await close(for: error)
    }
  }

  /// A refusal concerns that stream alone. Its offer comes like any other, now or after the next answer.
  private func subscribe(_ subscription: JanusSubscription, on handle: Int) async throws {
    guard subscription.lost.result == nil else { return }
    var request = hasJoined ? ["request": "subscribe"] : joinRequest
    request["streams"] = subscription.selection
    do {
      try await session.message(request, to: handle)
      hasJoined = true
    } catch let refusal as JanusError {
      subscription.lose(to: refusal)
    }
  }

  /// If this fails, media comes that nobody takes, which is no reason to end the others'.
  private func unsubscribe(_ subscription: JanusSubscription, on handle: Int) async {
    guard hasJoined else { return }
    _ = try? await session.message(["request": "unsubscribe", "streams": subscription.selection], to: handle)
  }

  private func receive(_ message: JanusMessage) {
    if message.sdp(ofType: "offer") != nil {
      if unansweredOffer == nil { steps.yield(.answer) }
      unansweredOffer = message
    } else if let candidate = message.candidate {
      Task { [connection] in try await connection.add(candidate) }
    } else if let reason = message.hangUp {
      Task { await close(for: reason) }
    }
  }

  private func answerOffer(on handle: Int) async throws {
    guard let message = unansweredOffer.take(), let offer = message.sdp(ofType: "offer") else { return }
    let sections = message.data["streams"]?.array
    if let sections { endSubscriptions(missingFrom: sections) }
    let answer = try await connection.answer(offer: offer)
    if let sections { await bindSubscriptions(to: sections) }
    try await session.message(["request": "start"], jsep: ["type": "answer", "sdp": .string(answer)], to: handle)
    Task { [session, connection] in
      for await candidate in connection.localCandidates.release() { try await session.trickle(candidate, to: handle) }
    }
  }

  private func endSubscriptions(missingFrom sections: [JSONValue]) {
    for subscription in subscriptions where subscription.bound.result != nil {
      if mids(of: subscription, in: sections).count < subscription.receivedTracks.count { subscription.endWithStream() }
    }
  }

  private func bindSubscriptions(to sections: [JSONValue]) async {
    let tracks = await connection.remoteTracks
    sectionCount = sections.count
    for subscription in subscriptions where subscription.bound.result == nil {
      let mids = mids(of: subscription, in: sections)
      guard !mids.isEmpty else { continue }
      let own = tracks.filter { mids.contains($0.mid) }
      if own.isEmpty { subscription.lose(to: SDPError.noCommonMedia(supported: codecs.map(\.name))) }
      subscription.bind(to: own, of: connection)
    }
  }

  private func mids(of subscription: JanusSubscription, in sections: [JSONValue]) -> [String] {
    sections.filter { $0["crossrefid"]?.string == subscription.reference && $0["active"] != false }
      .compactMap { $0["mid"]?.string }
  }

  // MARK: The path

  /// Janus restarts ICE with an offer. If none comes, the connection ends by itself.
  private func followConnection() async {
    for await _ in connection.pathLosses {
      guard let handle else { continue }
      Log.info("The path was lost, and ICE is being restarted.")
      _ = try? await session.message(["request": "configure", "restart": true], to: handle)
    }
    do { try await Promise<Void>().value(unless: [connection.ended]) } catch { await close(for: error) }
  }
}
