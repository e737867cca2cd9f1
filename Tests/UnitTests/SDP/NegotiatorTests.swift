import Basics
import SDP
import Testing

private let opus = PayloadFormat(type: 111, name: "opus", clockRate: 48000, channels: 2)
private let vp8 = PayloadFormat(type: 96, name: "VP8", clockRate: 90000)
private let h264 = PayloadFormat(type: 102, name: "H264", clockRate: 90000, parameters: "packetization-mode=1")

private func side(_ name: String, receives: Bool = true, vp8Type: UInt8 = 96, extensionID: UInt8 = 3) -> Negotiator {
  var numbered = vp8
  numbered.type = vp8Type
  var video = MediaCapabilities(kind: "video", receiveFormats: receives ? [numbered] : [])
  video.headerExtensions = ["urn:shared": extensionID, "urn:only-\(name)": 7 - extensionID]
  return Negotiator(
    cname: name, credentials: ICECredentials(usernameFragment: name, password: "password"),
    fingerprint: Fingerprint(algorithm: .sha256, digest: Array(repeating: 1, count: 32)),
    capabilities: [MediaCapabilities(kind: "audio", receiveFormats: receives ? [opus] : []), video])
}

private func camera(_ id: String, formats: [PayloadFormat] = [vp8]) -> OutgoingTrack {
  OutgoingTrack(id: id, streamID: id, kind: "video", formats: formats)
}

/// Both descriptions go through text, as they would on the wire. Returns the offer.
@discardableResult
private func exchange(_ offerer: inout Negotiator, _ answerer: inout Negotiator) throws -> SessionDescription {
  let offer = try SessionDescription(parsing: offerer.makeOffer().description)
  _ = try offerer.accept(SessionDescription(parsing: answerer.answer(offer).answer.description))
  return offer
}

extension Negotiator {
  fileprivate var transceivers: [Transceiver] { agreement?.media.map(\.transceiver) ?? [] }
  fileprivate var sent: [String?] { transceivers.filter(\.direction.sends).map(\.track?.id) }
  fileprivate var received: [String?] { transceivers.filter(\.direction.receives).map(\.remote.msid.trackID) }
}

@Suite struct NegotiatorTests {
  @Test func eitherSideAddsATrackAndTheOthersKeepTheirSSRCs() throws {
    var (alice, bob) = (side("alice"), side("bob"))
    alice.tracks = [camera("front"), camera("rear")]
    try exchange(&alice, &bob)
    let ssrcs = alice.transceivers.map(\.ssrc)
    #expect(bob.received == ["front", "rear"] && !alice.needsOffer)

    bob.tracks = [camera("one"), camera("two"), camera("three")]
    #expect(bob.needsOffer)
    try exchange(&bob, &alice)
    #expect(alice.received == ["one", "two", "three"] && bob.received == ["front", "rear"] && !bob.needsOffer)
    #expect(alice.transceivers.map(\.ssrc).starts(with: ssrcs))
  }

  @Test func aTrackWithNoRoomInTheOfferWaitsForThisSidesOwn() throws {
    var (alice, bob) = (side("alice"), side("bob"))
    bob.tracks = [camera("front"), camera("rear")]
    try exchange(&alice, &bob)
    #expect(bob.sent == ["front"] && bob.needsOffer)
    try exchange(&bob, &alice)
    #expect(alice.received == ["front", "rear"])
  }

  @Test func tracksThatComeAndGoReuseSectionsButNeverAMidOrAnSSRC() throws {
    var (alice, bob) = (side("alice", receives: false), side("bob"))
    var (mids, ssrcs) = (Set<String>(), Set<UInt32>())
    for round in 0..<100 {
      alice.tracks = [camera("steady"), camera("passing\(round)")]
      #expect(try exchange(&alice, &bob).sections.count == 2)
      #expect(bob.received == ["steady", "passing\(round)"])
      let added = try #require(alice.agreement?.media.last)
      #expect(mids.insert(added.mid).inserted && ssrcs.insert(added.transceiver.ssrc).inserted)
      alice.tracks.removeLast()
      #expect(try exchange(&alice, &bob).sections.map(\.isRejected) == [false, true])
      #expect(bob.received == ["steady"])
    }
  }

  @Test func theSectionThatTheBundleHangsOnOutlivesItsTrack() throws {
    var (alice, bob) = (side("alice", receives: false), side("bob"))
    alice.tracks = [camera("front"), camera("rear")]
    try exchange(&alice, &bob)
    alice.tracks = []
    let offer = try exchange(&alice, &bob)
    #expect(offer.bundles == [["0"]] && offer.sections[0].lines.has("inactive") && bob.received == [])
    alice.tracks = [camera("again")]
    try exchange(&alice, &bob)
    #expect(bob.received == ["again"])
  }

  @Test func inGlareTheSideThatAnswersTakesItsOfferBackAndOffersAgain() throws {
    var (alice, bob) = (side("alice", receives: false), side("bob"))
    alice.tracks = [camera("first")]
    try exchange(&alice, &bob)
    alice.tracks.append(camera("second"))
    bob.tracks = [OutgoingTrack(id: "voice", streamID: "bob", kind: "audio", formats: [opus])]
    _ = try alice.makeOffer()
    #expect(alice.awaitsAnswer && !alice.needsOffer)

    try exchange(&bob, &alice)
    #expect(!alice.awaitsAnswer && alice.needsOffer && alice.sent == ["first"])
    try exchange(&alice, &bob)
    #expect(bob.received == ["first", "second"])
  }

  @Test func aNewSectionGoesByTheNumbersThatTheFarEndChose() throws {
    var (alice, bob) = (side("alice", vp8Type: 102, extensionID: 4), side("bob"))
    bob.tracks = [camera("first")]
    try exchange(&alice, &bob)
    bob.tracks.append(camera("second", formats: [h264, vp8]))
    let added = try #require(bob.makeOffer().sections.last)
    #expect(added.payloadFormats.map { "\($0.type) \($0.name)" } == ["96 H264", "102 VP8"])
    #expect(added.headerExtensions == ["urn:shared": 4, "urn:only-bob": 1])
  }

  @Test func theDTLSRolesOutliveAChangeOfOfferer() throws {
    var (alice, bob) = (side("alice"), side("bob"))
    alice.tracks = [camera("front")]
    try exchange(&alice, &bob)
    let (answer, agreement) = try alice.answer(bob.makeOffer())
    #expect(!agreement.isDTLSClient && answer.sections.allSatisfy { $0.lines.values(of: "setup") == ["passive"] })
  }

  @Test func aTrackWhoseSectionIsRejectedIsOverAndNeedsNoOffer() throws {
    var (alice, bob) = (side("alice"), side("bob"))
    alice.tracks = [camera("front"), camera("odd", formats: [h264])]
    try exchange(&alice, &bob)
    #expect(alice.tracks.map(\.id) == ["front"] && !alice.needsOffer)
  }

  @Test(arguments: ["a=mid:1": "a=mid:7", "m=video": "a=video", "a=mid:0": "a=mid:1"])
  func anOfferThatMovesASectionIsRefusedAndChangesNothing(old: String, new: String) throws {
    var (alice, bob) = (side("alice"), side("bob"))
    alice.tracks = [camera("front")]
    try exchange(&alice, &bob)
    let offer = try SessionDescription(parsing: alice.makeOffer().description.replacing(old, with: new))
    #expect(throws: SDPError.invalidAttribute(name: "mid")) { try bob.answer(offer) }
    #expect(bob.received == ["front"])
  }

  @Test func anOfferThatWouldBeTooLongIsRefused() {
    var alice = side("alice")
    alice.tracks = (0..<64).map { camera("\($0)") }
    #expect(throws: SDPError.tooManySections) { try alice.makeOffer() }
    #expect(!alice.awaitsAnswer)
  }

  @Test(arguments: 1...20 as ClosedRange<UInt64>) func anyOrderOfChangesEndsWithBothSidesAgreed(seed: UInt64) throws {
    var random = SeededRandom(seed: seed)
    var (first, second) = (side("alice"), side("bob"))
    first.tracks = [camera("start")]
    try exchange(&first, &second)
    for step in 0..<60 {
      if Bool.random(using: &random) { swap(&first, &second) }
      switch Int.random(in: 0..<5, using: &random) {
      case 0 where first.tracks.count < 4: first.tracks.append(camera("track\(step)"))
      case 1 where !first.tracks.isEmpty: first.tracks.remove(at: .random(in: first.tracks.indices, using: &random))
      case 2: _ = try first.makeOffer()
      default: try exchange(&first, &second)
      }
    }
    try exchange(&first, &second)
    try exchange(&second, &first)
    #expect(!first.needsOffer && !second.needsOffer)
    #expect(first.sent == second.received && second.sent == first.received)
    #expect(Set(first.sent) == Set(first.tracks.map(\.id)) && Set(second.sent) == Set(second.tracks.map(\.id)))
  }
}
