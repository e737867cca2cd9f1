import Basics
import PeerNet
import Testing

@Suite struct WebTests {
  @Test func fragmentsAreJoinedAroundAPingWhateverTheReadsAre() {
    var framing = WebSocketFraming(isClient: true, maxMessageSize: 5)
    let messages = bytes("01 03 48656c  89 01 aa  80 02 6c6f  88 02 03e8").flatMap { framing.receive([$0]) }
    #expect(messages == [.ping([0xAA]), .text("Hello"), .close(code: 1000)])
  }

  @Test(arguments: [0, 125, 126, 65535, 65536]) func aClientsFramesAreMaskedAndRead(length: Int) {
    var server = WebSocketFraming(isClient: false, maxMessageSize: 65536)
    let message = WebSocketFraming.Message.text(String(repeating: "a", count: length))
    #expect(server.receive(WebSocketFraming(isClient: true, maxMessageSize: 0).encode(message)) == [message])
  }

  @Test(arguments: [
    ("01 03 414141  00 03", WebSocketFraming.Violation.tooLarge), ("81 7f ffffffffffffffff", .tooLarge),
    ("81 01 ff", .notUTF8),
    ("82 00", .binary), ("80 00", .malformed), ("c1 00", .malformed), ("81 80 00000000", .malformed),
    ("09 00", .malformed),
  ])
  func aViolationIsFoundBeforeItsPayloadIsKept(hex: String, expected: WebSocketFraming.Violation) {
    var framing = WebSocketFraming(isClient: true, maxMessageSize: 5)
    #expect(framing.receive(bytes("81 01 41  " + hex)) == [.text("A")])
    #expect(framing.violation == expected && framing.receive(bytes("81 01 41")).isEmpty)
  }

  @Test func addressesAreRead() throws {
    #expect(try HostAndPort(parsing: "[::1]:80") == HostAndPort(host: "::1", port: 80))
    #expect(try HostAndPort(parsing: "9000").description == "127.0.0.1:9000")
    for text in ["", "::1:80", "host", "host:99999", "http://host:80"] {
      #expect(throws: NetworkError.self) { try HostAndPort(parsing: text) }
    }
    #expect(WebURL("WSS://Example.org?token=secret")?.description == "wss://example.org:443/")
  }

  @Test func secretsAndControlCharactersStayOutOfMessages() {
    #expect(withoutSecrets("rtsp://admin:p@ss/w?rd@camera/live?key=1") == "rtsp://camera/live")
    #expect("a\nb\u{1B}[2J\u{202E}".quoted == #"'a\nb\u{1b}[2J\u{202e}'"#)
  }
}
