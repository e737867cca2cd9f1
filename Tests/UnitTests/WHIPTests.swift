import Basics
import ICEAgent
import Interfaces
import PeerJobs
import PeerRPC
import RoomServer
import RoomSignaling
import SDP
import Testing

@Suite struct WHIPTests {
  private let answer = [
    "v=0", "a=ice-lite", "a=group:BUNDLE 1", "a=ice-ufrag:old", "a=ice-pwd:oldword", "m=audio 0 RTP/SAVPF 0", "a=mid:0",
    "m=video 9 RTP/SAVPF 96", "a=mid:1", "a=candidate:1 1 udp 1 192.0.2.1 5000 typ host", "a=end-of-candidates",
    "m=application 9 DTLS/SCTP 5000", "",
  ].joined(separator: "\n")

  @Test func aFragmentNamesTheSectionThatCarriesTheBundle() {
    #expect(
      ICEFragment(reading: answer).description.split(separator: "\r\n") == [
        "a=ice-lite", "a=group:BUNDLE 1", "m=video 9 RTP/SAVPF 96", "a=mid:1", "a=ice-ufrag:old", "a=ice-pwd:oldword",
        "a=candidate:1 1 udp 1 192.0.2.1 5000 typ host", "a=end-of-candidates",
      ])
  }

  @Test func aRestartReplacesCredentialsAndCandidates() {
    let fragment = ICEFragment(
      reading: "a=ice-ufrag:new\r\na=ice-pwd:newword\r\na=candidate:2 1 udp 1 192.0.2.2 6000 typ host")
    let lines = fragment.applied(to: answer).split(separator: "\r\n")
    #expect(fragment.restarts(ICEFragment(reading: answer)) && !fragment.restarts(fragment))
    #expect(lines[3...4] == ["a=ice-ufrag:new", "a=ice-pwd:newword"])
    #expect(
      lines[8...] == ["a=mid:1", "a=candidate:2 1 udp 1 192.0.2.2 6000 typ host", "m=application 9 DTLS/SCTP 5000"])
  }

  @Test func oneLinkHeaderHoldsSeveralServers() {
    let header = [
      #"<stun:a.example>; rel="ice-server""#, #"<https://b.example/a,b>; rel="next""#,
      #"<turn:c.example?transport=tcp>;REL=ice-server; username="1:a,b"; credential="c;\"d""#,
      #"<turns:d.example>; rel="ice-server""#,
    ].joined(separator: ", ")
    #expect(iceServers(inLink: header) == ["stun:a.example", #"turn:1:a,b:c;"d@c.example?transport=tcp"#])
  }

  @Test func aLinksAddressIsPercentDecodedAndItsCredentialsAreNot() {
    let header = [
      #"<turn:a.example:443%3Ftransport%3Dtcp>; rel="ice-server"; username="u%41"; credential="p%42""#,
      #"<stun:b.example%3ftransport=udp>; rel="ice-server""#,
    ].joined(separator: ", ")
    #expect(iceServers(inLink: header).first == "turn:u%41:p%42@a.example:443?transport=tcp")
    #expect(iceServers(inLink: header).map { ICEServer($0)?.kind } == [.turnOverTCP, .stun])
  }

  @Test func aTokenHostIsOneHostOrAllThoseUnderADomain() throws {
    let hosts = ["example.org", "eu.example.org", "a.eu.example.org", "myexample.org", "example.org.test", "::1"]
    func matched(by text: String) throws -> [String] { hosts.filter(try #require(HostPattern(text)).matches) }
    #expect(try matched(by: "Example.org") == ["example.org"])
    #expect(try matched(by: "*.example.org") == ["eu.example.org", "a.eu.example.org"])
    #expect(try matched(by: "[::1]") == ["::1"])
    for text in ["", "*", "*.", "*.org", "*example.org", "a.*.org", "*.0.2.1", "a.org:443", "https://a.org", "[a.org]"]
    {
      #expect(HostPattern(text) == nil, "\(text)")
    }
  }

  @Test(
    arguments: [
      ("192.0.2.1:8443", "192.0.2.1"), ("cam.example.org", "192.0.2.1"), (nil, "192.0.2.1"),
      ("10.0.0.2:8443", "10.0.0.2"), ("[fd00::2]:8443", "fd00::2"), ("localhost:8443", "10.9.0.2"),
    ] as [(String?, String)])
  func anAnswerLeadsWithTheAddressThatTheClientCanReach(host: String?, address: String) {
    let candidates = [
      "10.9.0.2 5000 typ host", "192.0.2.1 5000 typ srflx raddr 10.9.0.2 rport 5000", "10.0.0.2 5000 typ host",
      "fd00::2 5000 typ host",
    ].map { ICECandidate(candidate: "candidate:1 1 udp 1 " + $0) }
    let ordered = candidates.leadingWithReachable(hostHeader: host, publicAddress: "192.0.2.1")
    #expect(ordered.first?.candidate == "candidate:1 1 udp 1 \(address) 5000 typ host" && Set(ordered).count == 4)
  }

  @Test func shuffledTextYieldsOnlyWhatItHolds() {
    var random = SeededRandom(seed: 7)
    let pieces = [
      "<", ">", "\"", "\\", ";", ",", "=", "rel=ice-server", "stun:", "turn", "\r", "\n", "m=", "a=ice-ufrag:", " ",
      "0",
      "a=candidate:", "\u{301}",
    ]
    for _ in 0..<2000 {
      let text = (0..<12).compactMap { _ in pieces.randomElement(using: &random) }.joined()
      #expect(iceServers(inLink: text).allSatisfy { $0.hasPrefix("stun:") })
      let fragment = ICEFragment(reading: text)
      #expect(ICEFragment(reading: fragment.applied(to: answer)).candidates == fragment.candidates)
    }
  }

  @Test(arguments: [
    ("wss://a.example/room", ServerAddress.Kind.room, "room"),
    ("ws://a.example/kurento-tree/websocket", .tree("oak"), "oak"),
    ("https://a.example/live/my%20cam/whep?key=1", .http, "my cam"), ("http://a.example/whip", .http, "a.example"),
  ])
  func anAddressTellsItsProtocol(url: String, kind: ServerAddress.Kind, name: String) throws {
    var seat = Seat()
    seat.tree = "oak"
    let address = try ServerAddress(url, as: seat)
    #expect(address.kind == kind && address.streamName == name)
  }
}
