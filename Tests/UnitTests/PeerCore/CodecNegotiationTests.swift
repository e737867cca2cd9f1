import Basics
import PeerCore
import PeerTracks
import RTP
import SDP
import Testing

@Suite struct CodecNegotiationTests {
  private static let credentials = ICECredentials(usernameFragment: "user", password: "password")

  private func connection(
    sending codecs: [MediaCodec] = [], configuration: MediaConfiguration = MediaConfiguration(),
    change: (inout ConnectionPlan) -> Void = { _ in }
  ) -> Connection {
    let tracks = codecs.prefix(1).map { Track(ScriptedSource(codecs: codecs), kind: $0.kind, streamName: nil) }
    var plan = ConnectionPlan(tracks: tracks, receiving: [.audio, .video], configuration: configuration)
    change(&plan)
    return Connection(plan, ntp: NTPClock(wallTime: .zero, at: at(0)))
  }

  private func offeredNames(by connection: Connection) throws -> [String] {
    try connection.makeOffer(credentials: Self.credentials).sections.flatMap(\.payloadFormats)
      .filter { !$0.isRetransmission && $0.redundantType == nil }.map(\.name)
  }

  /// What a side that takes every codec settles on.
  private func taken(from codecs: [MediaCodec], editingOffer edit: (String) -> String = { $0 }) throws
    -> StreamParameters.Format?
  {
    let offer = try connection(sending: codecs) { $0.receivedCodecs = [] }.makeOffer(credentials: Self.credentials)
    let server = connection { $0.receivedCodecs = MediaCodec.allCases }
    _ = try server.answer(
      offer: SessionDescription(parsing: edit(offer.description)), credentials: Self.credentials, at: at(0))
    return server.receivedStreams.first?.format
  }

  @Test func theLibraryOffersANewCodecOnlyWhenAsked() throws {
    var configuration = MediaConfiguration()
    #expect(try offeredNames(by: connection(configuration: configuration)) == ["opus", "VP8"])
    configuration.codecs.alsoReceived = [.pcma, .av1]
    #expect(try offeredNames(by: connection(configuration: configuration)) == ["opus", "PCMA", "VP8", "AV1"])
  }

  @Test func kurentoIsOfferedOnlyTheDefaultCodecs() throws {
    let recorder = connection { plan in
      plan.receivedCodecs = MediaCodec.allCases
      plan.farEndIsKurento = true
    }
    #expect(try offeredNames(by: recorder) == ["opus", "VP8", "H264"])
  }

  @Test func anAnswerPrefersADefaultCodecWhereverItIsListed() throws {
    #expect(try taken(from: [.av1, .vp9, .h264, .vp8])?.codec == .h264)
    #expect(try taken(from: [.pcmu, .opus])?.codec == .opus)
    #expect(try taken(from: [.av1, .vp9])?.codec == .av1)
  }

  @Test func aStaticPayloadTypeNeedsNoMap() throws {
    let format = try taken(from: [.pcma]) { $0.replacing("a=rtpmap:8 PCMA/8000\r\n", with: "a=ptime:20\r\n") }
    #expect(format?.codec == .pcma && format?.payloadType == 8)
  }

  @Test func aVariantThatCannotBeCarriedIsPassedOver() throws {
    #expect(try taken(from: [.vp9, .av1]) { $0.replacing("profile-id=0", with: "profile-id=2") }?.codec == .av1)
    #expect(
      try taken(from: [.h265, .av1]) { $0.replacing("tier-flag=0", with: "sprop-max-don-diff=2") }?.codec == .av1)
    #expect(try taken(from: [.pcmu, .pcma]) { $0.replacing("PCMU/8000", with: "PCMU/8000/2") }?.codec == .pcma)
  }

  @Test func h265ParameterSetsAreTakenFromTheDescription() throws {
    let format = try taken(from: [.h265]) { $0.replacing("tier-flag=0", with: "sprop-pps=C;sprop-vps=A;sprop-sps=B") }
    #expect(format?.parameterSets == "A,B,C")
  }
}
