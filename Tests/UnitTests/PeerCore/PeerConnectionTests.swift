import Basics
import ICEAgent
import PeerCore
import PeerRuntime
import PeerTracks
import SDP
import Synchronization
import Testing

/// An ICE session with no socket. It finds the one whose credentials the far end's description has.
private final class MemoryTransport: ICETransport, @unchecked Sendable {  // Used only on its loop.
  static let open = Mutex<[String: MemoryTransport]>([:])

  let credentials = ICECredentials(usernameFragment: randomToken(length: 16), password: "password")
  let selectedPair: (local: Candidate, remote: Candidate)? = nil
  private let loop: MediaLoop
  private var onActivity: (() -> Void)?
  private weak var far: MemoryTransport?
  private var events: [ICEEvent] = []
  private var inbox = Queue<[UInt8]>()

  init(on loop: MediaLoop, onActivity: @escaping () -> Void) {
    self.loop = loop
    self.onActivity = onActivity
    Self.open.withLock { $0[credentials.usernameFragment] = self }
  }

  func gather() -> Bool {
    events.append(.gatheringFinished)
    return true
  }

  func setRemote(_ remote: RemoteTransport) {
    far = Self.open.withLock { $0[remote.credentials.usernameFragment] }
    events.append(.connected)
  }

  func nextEvent() -> ICEEvent? { events.isEmpty ? nil : events.removeFirst() }

  func nextDatagram(into datagram: inout [UInt8]) -> Bool {
    guard let next = inbox.popFirst() else { return false }
    datagram = next
    return true
  }

  func send(_ datagram: UnsafeRawBufferPointer) {
    guard let far else { return }
    far.loop.post { [bytes = [UInt8](datagram)] in
      far.inbox.append(bytes)
      far.onActivity?()
    }
  }

  func close(completion: @escaping () -> Void) {
    onActivity = nil
    Self.open.withLock { $0[credentials.usernameFragment] = nil }
    completion()
  }

  func addRemote(_ candidate: Candidate) {}
  func sendingTogether(_ body: () -> Void) { body() }
  func sendConsentCheck(needsAnswer: Bool) {}
}

private func makeConnection(sending stream: LocalStream? = nil) throws -> PeerConnection {
  var plan = ConnectionPlan(
    tracks: try stream?.tracks() ?? [], receiving: [.audio], configuration: MediaConfiguration())
  plan.makeTransport = { MemoryTransport(on: $0, onActivity: $1) }
  return PeerConnection(plan)
}

private func usernameFragment(in sdp: String) -> String {
  sdp.firstMatch(of: /ice-ufrag:(\S+)/).map { "\($0.1)" } ?? ""
}

private func isOpen(_ sdp: String) -> Bool { MemoryTransport.open.withLock { $0[usernameFragment(in: sdp)] != nil } }

@Suite(.endsHangs) struct PeerConnectionTests {
  private func connect(_ offerer: PeerConnection, _ answerer: PeerConnection) async throws -> String {
    let offer = try await offerer.makeOffer()
    try await offerer.acceptAnswer(answerer.answer(offer: offer))
    for side in [offerer, answerer] { try await side.connected.value }
    return offer
  }

  @Test func aRestartThatLosesInGlareClosesItsTransportAndKeepsTheOld() async throws {
    let (alice, bob) = (try makeConnection(sending: LocalStream(kinds: [.audio])), try makeConnection())
    let first = try await connect(alice, bob)
    let restart = try await alice.makeOffer(restartingICE: true)
    #expect(isOpen(first) && isOpen(restart))

    let answer = try await alice.answer(offer: bob.makeOffer())
    try await bob.acceptAnswer(answer)
    #expect(usernameFragment(in: answer) == usernameFragment(in: first) && isOpen(first) && !isOpen(restart))
    await alice.close()
    await #expect(throws: ConnectionError.closedByPeer) {
      try await Promise<Void>().value(unless: [bob.ended])
    }
    #expect(!isOpen(first))
  }

  @Test func aRestartCanAddATrackAndMovesToTheNewTransport() async throws {
    let (alice, bob) = (try makeConnection(sending: LocalStream(kinds: [.audio])), try makeConnection())
    let first = try await connect(alice, bob)
    try await alice.add(#require(LocalStream(kinds: [.audio]).tracks(streamName: "rear").first))
    let restart = try await alice.makeOffer(restartingICE: true)
    try await alice.acceptAnswer(bob.answer(offer: restart))
    #expect(await bob.remoteTracks.map(\.streamName) == [nil, "rear"])
    #expect(!isOpen(first) && isOpen(restart))
    for side in [alice, bob] { await side.close() }
  }

  @Test func theDescriptionsLimitReachesTheSourceFromTheStart() async throws {
    let stream = LocalStream(kinds: [.audio])
    let (alice, bob) = (try makeConnection(sending: stream), try makeConnection())
    let answer = try await bob.answer(offer: alice.makeOffer())
    try await alice.acceptAnswer(answer.replacing("a=mid:0", with: "b=AS:20\r\na=mid:0"))
    try await alice.connected.value
    #expect(stream.availableBitrate(for: .audio) == 20_000)
    for side in [alice, bob] { await side.close() }
  }

  @Test func whenBothMakeTheFirstOfferOneAnswers() async throws {
    let (alice, bob) = (try makeConnection(sending: LocalStream(kinds: [.audio])), try makeConnection())
    let takenBack = try await bob.makeOffer()
    _ = try await connect(alice, bob)
    #expect(await bob.remoteTracks.count == 1 && !isOpen(takenBack))
    for side in [alice, bob] { await side.close() }
  }

  @Test func aLaterOfferThatIsRefusedLeavesTheConnectionUp() async throws {
    let (alice, bob) = (try makeConnection(sending: LocalStream(kinds: [.audio])), try makeConnection())
    let offer = try await connect(alice, bob)
    await #expect(throws: SDPError.missingAttribute("ice-pwd")) {
      try await bob.answer(offer: offer.replacing("ice-pwd", with: "gone"))
    }
    #expect(await bob.state == .connected)
    for side in [alice, bob] { await side.close() }
  }

  @Test func aStreamHasOneTrackOfAKindAndAConnectionALimitedNumber() async throws {
    let stream = LocalStream(kinds: [.audio])
    let connection = try makeConnection(sending: stream)
    await #expect(throws: TrackError.streamHasKind(.audio, streamName: nil)) {
      try await connection.add(stream.tracks()[0])
    }
    for number in 1..<63 { try await connection.add(stream.tracks(streamName: "s\(number)")[0]) }
    await #expect(throws: TrackError.tooManyTracks(limit: 63)) {
      try await connection.add(stream.tracks(streamName: "more")[0])
    }
    #expect(try SessionDescription(parsing: await connection.makeOffer()).sections.count == 63)
    await connection.close()
  }

  @Test func aPeerRefusesToSendH264WithNoEncoder() async throws {
    var configuration = MediaConfiguration()
    configuration.videoCodec = .h264
    let (peer, stream) = (Peer(), LocalStream(configuration: configuration))
    await #expect(throws: TrackError.noEncoder(.h264)) {
      try await peer.generateOffer(connectionID: "a", sending: stream)
    }
    await #expect(throws: TrackError.noEncoder(.h264)) {
      try await peer.processOffer("", connectionID: "a", sending: stream)
    }
    #expect(await peer.connectionIDs.isEmpty)
  }
}
