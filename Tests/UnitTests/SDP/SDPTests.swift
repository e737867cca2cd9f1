import Foundation
import Testing

@testable import SDP

private let digest = (0..<32).map { String(format: "%02X", $0) }.joined(separator: ":")
private let transport = "a=ice-ufrag:abcd\na=ice-pwd:0123456789012345678901\na=fingerprint:sha-256 \(digest)"

/// Video first, LF line ends, session-level transport, a bundle-only section, and sections that cannot be taken.
private let oddOffer = """
  v=0
  o=- 1 0 IN IP4 0.0.0.0
  s=-
  t=0 0
  z=2882844526 -1h
  a=group:BUNDLE pictures sound spare data
  a=x-unheard-of:kept  as  it is
  \(transport)
  m=video 9 UDP/TLS/RTP/SAVPF 45 98 99 100 101
  b=TIAS:400000
  a=mid:pictures
  a=setup:actpass
  a=rtcp-mux
  a=extmap:2/recvonly http://www.webrtc.org/experiments/rtp-hdrext/abs-send-time
  a=rtpmap:45 AV1/90000
  a=rtpmap:98 H264/90000
  a=fmtp:98 packetization-mode=0
  a=rtpmap:99 H264/90000
  a=fmtp:99 profile-level-id=42001f; packetization-mode=1
  a=rtpmap:100 vp8/90000
  a=rtpmap:101 rtx/90000
  a=fmtp:101 apt=100
  a=rtcp-fb:* nack pli
  a=ssrc:22 cname:x
  a=ssrc:11 cname:x
  a=ssrc-group:FID 11 22
  a=candidate:1 1 UDP 2015363327 192.0.2.1 5000 typ host
  m=audio 0 UDP/TLS/RTP/SAVPF 109
  a=bundle-only
  a=mid:sound
  a=sendonly
  a=rtpmap:109 OPUS/48000/2
  m=video 9 UDP/TLS/RTP/SAVPF 100
  a=mid:spare
  a=rtpmap:100 VP8/90000
  m=application 9 UDP/DTLS/SCTP webrtc-datachannel
  a=mid:data
  m=audio 0 RTP/SAVPF

  """

/// As Kurento answers: port 1, a short protocol name, and session attributes that are not its own.
private let kurentoAnswer = """
  v=0
  o=- 2 2 IN IP4 0.0.0.0
  s=Media Server
  c=IN IP4 0.0.0.0
  t=0 0
  a=extmap-allow-mixed:
  a=ice-ufrag:echoed
  a=fingerprint:sha-256 \(digest.replacing("0", with: "F"))
  a=group:BUNDLE 0 1
  m=audio 1 RTP/SAVPF 111
  a=mid:0
  a=recvonly
  a=rtpmap:111 opus/48000/2
  a=setup:active
  a=rtcp-mux
  a=ssrc:7 cname:server
  \(transport)
  m=video 1 RTP/SAVPF 96
  b=AS:500
  a=mid:1
  a=recvonly
  a=rtpmap:96 VP8/90000
  a=rtcp-mux
  \(transport)

  """.replacing("\n", with: "\r\n")

private let opus = PayloadFormat(type: 111, name: "opus", clockRate: 48000, channels: 2)
private let vp8 = PayloadFormat(type: 96, name: "VP8", clockRate: 90000, feedback: ["nack pli", "ccm fir"])
private let h264 = {
  var format = PayloadFormat(type: 102, name: "H264", clockRate: 90000, parameters: "packetization-mode=1")
  format.echoesParameters = true
  return format
}()

/// One side, which starts afresh with each call.
private struct Side {
  var video: [PayloadFormat]
  var receives: Bool
  var data: DataSection?

  private var negotiator: Negotiator {
    var negotiator = Negotiator(
      cname: "s", credentials: ICECredentials(usernameFragment: "user", password: "password"),
      fingerprint: Fingerprint(algorithm: .sha256, digest: Array(repeating: 1, count: 32)),
      capabilities: [
        MediaCapabilities(kind: "audio", receiveFormats: receives ? [opus] : []),
        MediaCapabilities(kind: "video", receiveFormats: receives ? [vp8, h264] : []),
      ], data: data, firstSSRC: 1)
    guard !video.isEmpty else { return negotiator }
    negotiator.tracks = [("audio", [opus]), ("video", video)].map {
      OutgoingTrack(id: $0, streamID: "s", kind: $0, formats: $1)
    }
    return negotiator
  }

  func offer() throws -> SessionDescription {
    var negotiator = negotiator
    return try negotiator.makeOffer()
  }

  func answer(_ offer: SessionDescription) throws -> (answer: SessionDescription, agreement: Agreement) {
    var negotiator = negotiator
    return try negotiator.answer(offer)
  }

  func accept(_ answer: SessionDescription) throws -> Agreement {
    var negotiator = negotiator
    _ = try negotiator.makeOffer()
    return try negotiator.accept(answer)
  }
}

private func session(sending video: [PayloadFormat] = [vp8], receives: Bool = true) -> Side {
  Side(video: video, receives: receives)
}

extension Agreement {
  fileprivate var active: [Transceiver] { media.map(\.transceiver).filter { $0.direction != .inactive } }
}

/// `SDP_CORPUS` may name a folder of further descriptions, such as captures from other stacks.
private let corpus: [String] = {
  let folder = ProcessInfo.processInfo.environment["SDP_CORPUS"]
  let files = folder.flatMap { FileManager.default.enumerator(at: URL(filePath: $0), includingPropertiesForKeys: nil) }
  let captures = (files?.allObjects as? [URL] ?? []).filter { $0.pathExtension == "sdp" }
  return [oddOffer, kurentoAnswer] + captures.map { try! String(contentsOf: $0, encoding: .utf8) }
}()

@Suite struct SDPTests {
  @Test(arguments: corpus.indices) func everyLineSurvivesARoundTrip(index: Int) throws {
    let written = try SessionDescription(parsing: corpus[index]).description
    #expect(written.split(separator: "\r\n") == corpus[index].split(whereSeparator: \.isNewline))
    #expect(try SessionDescription(parsing: "\u{FEFF}" + corpus[index]).description == written)
  }

  @Test func anAnswerTakesEachUsableSectionAndRejectsTheRest() throws {
    let (answer, agreement) = try session().answer(SessionDescription(parsing: oddOffer))
    #expect(answer.bundles == [["pictures", "sound", "spare"]])
    #expect(answer.sections.map(\.port) == [9, 9, 9, 0, 0])
    #expect(answer.sections.map(\.formats) == [["100"], ["109"], ["100"], ["webrtc-datachannel"], ["0"]])
    #expect(answer.sections.allSatisfy { $0.lines.all.first?.type == "c" })
    #expect(answer.sections[0].lines.values(of: "rtcp-fb") == ["100 nack pli"])
    #expect(agreement.active.map(\.direction) == [.sendrecv, .recvonly, .recvonly])
    #expect(agreement.active[0].remote.ssrc == 11 && agreement.active[0].remote.bandwidthLimit == 400_000)
    #expect(agreement.isDTLSClient && agreement.remote.candidates.map(\.port) == [5000])
  }

  @Test func aReceiverFollowsTheOfferersOrderAndNeedsPacketizationModeOne() throws {
    let (answer, _) = try session(sending: []).answer(SessionDescription(parsing: oddOffer))
    #expect(answer.sections[0].formats == ["99"])
    #expect(answer.sections[0].payloadFormats[0].parameter("profile-level-id") == "42001f")
  }

  @Test(arguments: [[h264], []]) func h264ThatStatesNoModeIsTakenUnlessModeOneIsListed(sent: [PayloadFormat]) throws {
    func formats(_ offer: String) throws -> [String] {
      try session(sending: sent).answer(SessionDescription(parsing: offer)).answer.sections[0].formats
    }
    let unstated = oddOffer.replacing("a=fmtp:98", with: "a=gone")
    #expect(try formats(unstated) == ["99"])
    #expect(try formats(unstated.replacing("a=fmtp:99", with: "a=gone")) == ["98"])
    #expect(try formats(oddOffer.replacing("; packetization-mode=1", with: "")) == ["99"])
  }

  @Test func aRejectedSectionHasTheTransportThatGStreamerLooksFor() throws {
    let (answer, _) = try session().answer(SessionDescription(parsing: oddOffer))
    for name in ["ice-ufrag", "ice-pwd", "fingerprint", "setup"] {
      #expect(answer.sections.allSatisfy { $0.lines.has(name) })
    }
  }

  @Test func theBundlesFirstSectionIsKeptIdleWhenItHasNoUse() throws {
    let (answer, agreement) = try session().answer(SessionDescription(parsing: oddOffer.replacing("90000", with: "9")))
    #expect(answer.bundles == [["pictures", "sound"]] && answer.sections[0].lines.has("inactive"))
    #expect(agreement.active.map(\.kind) == ["audio"] && agreement.transportSection.index == 0)
  }

  @Test func anOfferSuitsKurento() throws {
    let offer = try session(sending: []).offer()
    #expect(["fingerprint", "ice-ufrag", "ice-options"].allSatisfy { !offer.lines.has($0) })
    #expect(offer.sections.map { $0.lines.values(of: "ssrc") } == [["1 cname:s"], ["9 cname:s"]])
    #expect(offer.sections.allSatisfy { $0.lines.has("recvonly") && $0.lines.has("rtcp-mux") })
    #expect(offer.bundles == [["0", "1"]])
  }

  @Test func theSectionsTransportWinsOverTheSessions() throws {
    let agreement = try session(receives: false).accept(SessionDescription(parsing: kurentoAnswer))
    #expect(agreement.remote.credentials.usernameFragment == "abcd")
    #expect(agreement.remote.fingerprints.map(\.digest) == [Array(0..<32)])
    #expect(!agreement.isDTLSClient && agreement.active.map(\.direction) == [.sendonly, .sendonly])
    #expect(agreement.active[1].remote.bandwidthLimit == 500_000)
  }

  @Test func aRejectedSectionLeavesTheOtherWorking() throws {
    let answer = kurentoAnswer.replacing("m=audio 1 RTP/SAVPF 111", with: "m=audio 0 RTP/SAVPF")
    let agreement = try session().accept(SessionDescription(parsing: answer))
    #expect(agreement.active.map(\.kind) == ["video"] && agreement.transportSection.index == 1)
  }

  @Test(
    arguments: [
      ("m=application 1 DTLS/SCTP 5001\na=sctpmap:5001 webrtc-datachannel 16", 5001, 65_536),
      ("m=application 1 UDP/DTLS/SCTP webrtc-datachannel\na=sctp-port:5002\na=max-message-size:0", 5002, 0),
      ("m=application 0 DTLS/SCTP 5000\na=inactive", nil, nil),
      ("m=application 1 DTLS/SCTP 5000\na=sctpmap:5000 bfcp 2", nil, nil),
      ("m=application 1 UDP/DTLS/SCTP webrtc-datachannel\na=sctp-port:70000", nil, nil),
    ] as [(String, UInt16?, Int?)])
  func dataChannelsAreReadInBothFormsAndMediaSurvivesWithoutThem(section: String, port: UInt16?, limit: Int?) throws {
    var local = session()
    local.data = DataSection(isLegacy: true, largestMessage: 1)
    let answer = kurentoAnswer.replacing("BUNDLE 0 1", with: "BUNDLE 0 1 2") + section + "\na=mid:2\n"
    let agreement = try local.accept(SessionDescription(parsing: answer))
    #expect(agreement.active.count == 2 && agreement.data?.port == port && agreement.data?.largestMessage == limit)
  }

  @Test(arguments: [
    ("a=fingerprint", "a=gone", SDPError.missingAttribute("fingerprint")),
    ("sha-256", "md5", .invalidAttribute(name: "fingerprint")),
    ("a=ice-pwd", "a=gone", .missingAttribute("ice-pwd")),
    ("a=rtcp-mux", "a=gone", .missingAttribute("rtcp-mux")),
    ("setup:active", "setup:actpass", .invalidAttribute(name: "setup")),
    ("a=group", "a=gone", .notBundled),
    ("a=rtpmap", "a=gone", .noCommonMedia(supported: ["opus", "VP8"])),
    ("m=video", "a=video", .sectionsDiffer(offered: ["audio", "video"], answered: ["audio"])),
    ("m=video 1", "m=video 70000", .malformedLine(number: 20, text: "m=video 70000 RTP/SAVPF 96")),
    ("v=0", "s=-", .missingVersion),
  ])
  func aBadAnswerNamesItsFault(old: String, new: String, expected: SDPError) {
    #expect(throws: expected) {
      try session().accept(SessionDescription(parsing: kurentoAnswer.replacing(old, with: new)))
    }
  }

  @Test func limitsAreEnforced() {
    #expect(throws: SDPError.tooManySections) {
      try SessionDescription(parsing: "v=0\n" + String(repeating: "m=a 1 b\n", count: 65))
    }
    #expect(throws: SDPError.tooLarge(bytes: 300_000)) {
      try SessionDescription(parsing: String(repeating: "a", count: 300_000))
    }
  }

  @Test func candidatesAreReadInEveryForm() throws {
    let text = "candidate:7 1 tcp 847249663 198.51.100.20 9 typ srflx raddr 192.0.2.10 rport 9 tcptype active"
    for form in [text, "a=" + text + "\r\n", text.replacing("tcp ", with: "TCP ")] {
      #expect(try Candidate(parsing: form).description == text)
    }
    #expect(try Candidate(parsing: "candidate:1 1 udp 1 0b1c.local 5000 typ host").address == "0b1c.local")
    #expect(throws: SDPError.self) { try Candidate(parsing: "candidate:1 1 udp 1 ::1 65536 typ host") }
  }

  @Test func aDamagedOfferIsRefusedOrGetsAnAnswerThatParses() throws {
    var answered = 0
    for damaged in mutations(of: Array(oddOffer.utf8), count: 300) {
      guard let offer = try? SessionDescription(parsing: String(decoding: damaged, as: UTF8.self)),
        let (answer, _) = try? session().answer(offer)
      else { continue }
      #expect(try SessionDescription(parsing: answer.description).sections.count == offer.sections.count)
      answered += 1
    }
    #expect(answered > 50)
  }
}
