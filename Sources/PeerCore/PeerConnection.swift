import Basics
import PeerRuntime
import PeerTracks
import RTP
import SDP

/// Joins a `Connection` to a media loop, to ICE and to tracks. It lives on that loop, where `drive` does all its work.
package actor PeerConnection {
  package enum Event: Sendable {
    case candidate(ICECandidate)
    case gatheringFinished
    case state(ConnectionState)
    case remoteTrack(RemoteTrack)
    case dataChannel(DataChannel)
  }

  private static let ntp = NTPClock(wallTime: wallClockTime(), at: .now)

  package nonisolated let localCandidates = LocalCandidates()
  /// Fails like `ended` if the connection never comes up.
  package nonisolated let connected = Promise<Void>()
  /// Fails with a `ConnectionError` that says why the connection is over.
  package nonisolated let ended = Promise<Never>()
  /// For one reader: an element each time that the path dies, which an ICE restart may mend. It ends with the connection.
  package nonisolated let pathLosses: AsyncStream<Void>
  /// Why STUN or TURN servers were left out.
  package internal(set) var serverFailures: [any Error] = []

  let loop: MediaLoop
  let connection: Connection
  private var timer: LoopTimer?
  private var flushing: EndOfTurnTask?
  var path: ICEPath
  let plan: ConnectionPlan
  let bindings: TrackBindings
  let onEvent: @Sendable (Event) -> Void
  var channels: ChannelTable?
  var sctp: SCTPSocket?
  var isSCTPEstablished = false
  /// Kept while a transport is being opened, which other steps of negotiation wait for.
  var opening: Promise<Void>?

  private let pathLossSink: AsyncStream<Void>.Continuation
  private let released = Promise<Void>()
  private var isClosing = false
  /// Until it ends.
  private var placement: Placement?

  package nonisolated var unownedExecutor: UnownedSerialExecutor { loop.asUnownedSerialExecutor() }

  /// `onEvent` runs on the loop. It is for `Peer`; other signaling needs only the properties above.
  package init(
    _ plan: ConnectionPlan, on loop: MediaLoop? = nil, onEvent: @escaping @Sendable (Event) -> Void = { _ in }
  ) {
    self.plan = plan
    let placement = loop.map(Placement.init) ?? Placement(inRoom: plan.room)
    self.placement = placement
    self.loop = placement.loop
    self.onEvent = onEvent
    connection = Connection(plan, ntp: Self.ntp)
    path = ICEPath(impairment: plan.impairment)
    bindings = TrackBindings(tracks: plan.tracks)
    (pathLosses, pathLossSink) = AsyncStream.makeStream(bufferingPolicy: .bufferingNewest(1))
  }

  /// Starts on what the first connection would otherwise wait for: a certificate, and libsrtp's self-tests.
  package static let warmUp: Void = {
    // With no thread to spare, the first connection does it.
    try? startThread(named: "warm-up") { _ = (DTLSIdentity.shared, SRTPSession.isLibraryReady) }
  }()

  package var state: ConnectionState { connection.state }
  package var srtpProfile: String? { connection.srtpProfile }

  /// In the order of their sections.
  package var remoteTracks: [RemoteTrack] { bindings.remoteTracks }

  /// Says goodbye, and returns once the sockets are closed.
  package func close() async {
    closeNow()
    await uncancelled { [released] in try? await released.value }
  }

  func closeNow() {
    guard !state.isFinal else { return }
    isClosing = true
    endChannels()
    flush()
    connection.close(at: .now)
    flush()
  }

  /// From its first transport on.
  var isAttachedToLoop: Bool { timer != nil }

  /// The timer and the task hold the actor, and so keep it alive until it is closed.
  func attachToLoop() {
    timer = LoopTimer(on: loop) { self.drive() }
    flushing = EndOfTurnTask { self.flush() }
  }

  /// Reads what came, hands it on, sends what is due, and sets the timer. Nothing that it calls re-enters it.
  func drive() {
    let now = Instant.now
    while let event = path.nextEvent() { handle(event, at: now) }
    while path.nextDatagram(into: &loop.packet, at: now) { connection.receive(&loop.packet, at: now) }
    flush(at: now)
  }

  func flush(at now: Instant = .now) {
    var hasData = false
    var hasVideo = false
    var final: ConnectionState?
    connection.poll(at: now) { event in
      switch event {
      case .media(let media):
        bindings.handle(media)
        if case .received(let batch, _) = media, batch.codec.kind == .video { hasVideo = true }
      case .data(let packet):
        sctp?.receive(packet)
        hasData = true
      case .streamsChanged: bindStreams()
      case .consentCheckDue(let needsAnswer): path.sendConsentCheck(needsAnswer: needsAnswer)
      case .state(let state) where state.isFinal: final = state
      case .state(let state): announce(state)
      }
    }
    if hasVideo { connection.limitIncomingVideo(to: bindings.onwardVideoLimit) }
    if hasData { exchangeWithSCTP() }
    path.send(from: connection, through: &loop.packet, at: now)
    if let final { finish(as: final) } else { timer?.set(to: earliest(connection.deadline, path.deadline)) }
  }

  private func handle(_ event: ICEPath.Event, at now: Instant) {
    switch event {
    case .candidate(let found):
      let (mid, index) = connection.negotiator.transportSection
      let candidate = ICECandidate(candidate: found.description, sdpMid: mid ?? "", sdpMLineIndex: index)
      localCandidates.add(candidate)
      onEvent(.candidate(candidate))
    case .gatheringFinished:
      localCandidates.finish()
      onEvent(.gatheringFinished)
    case .change(let change):
      connection.handle(change, at: now)
    }
  }

  private func bindStreams() {
    bindings.send(connection.sentStreams) { source, codec, ssrc in
      // A source delivers on the loop that it is given. Checking that for each batch would cost as much as queueing it,
      // and going through the actor would be a miss in the processor's cache.
      nonisolated(unsafe) let connection = connection
      nonisolated(unsafe) let flushing = flushing
      let subscription = source.subscribe(to: codec, on: loop) { [loop] batch in
        guard let flushing, !connection.state.isFinal else { return }
        connection.send(batch, as: ssrc, at: .now)
        // Batches that come in one turn of the loop leave together.
        loop.schedule(flushing)
      }
      if let known = connection.path(of: ssrc) { subscription.report(known) }
      return subscription
    }
    bindings.receive(connection.receivedStreams) { stream in
      let track = RemoteTrack(
        stream.receivedTrack, on: stream.id, codec: stream.format.codec, codecs: plan.configuration.codecs
      ) { [weak self, loop, id = stream.id] in
        loop.post { [weak self] in self?.assumeIsolated { $0.requestKeyFrame(on: id) } }
      }
      onEvent(.remoteTrack(track))
      return track
    }
    followDataSection()
  }

  private func requestKeyFrame(on stream: StreamID) {
    connection.requestKeyFrame(on: stream)
    drive()
  }

  private func announce(_ state: ConnectionState) {
    if state == .connected { connected.succeed(()) }
    if state == .disconnected { pathLossSink.yield() }
    onEvent(.state(state))
  }

  private func finish(as final: ConnectionState) {
    flushing = nil
    placement = nil
    timer.take()?.cancel()
    endChannels()
    path.close { [released] in released.succeed(()) }
    localCandidates.finish()
    pathLossSink.finish()
    let reason: ConnectionError =
      if case .failed(let error) = final { error } else { isClosing ? .closed : .closedByPeer }
    connected.fail(reason)
    ended.fail(reason)
    onEvent(.state(final))
  }
}
