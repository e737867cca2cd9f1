import Basics
import ICEAgent
import PeerNet
import SDP
import Testing

@Suite struct STUNTests {
  /// A success response whose XOR-MAPPED-ADDRESS is 192.0.2.1:32853.
  private func response(to transaction: STUNTransaction) -> [UInt8] {
    bytes("0101 000c") + transaction.request[4..<20] + bytes("0020 0008 0001 a147 e112a643")
  }

  @Test func aRequestHasTheMagicCookieAndItsResponseIsFoundInsideATURNFrame() {
    let transaction = STUNTransaction()
    #expect(transaction.request.starts(with: bytes("0001 0000 2112a442")))
    #expect(transaction.response(in: response(to: STUNTransaction())) == nil)
    #expect(transaction.response(in: transaction.request) == nil)
    let framed = bytes("4000 0020") + response(to: transaction) + bytes("4000 0001 ff")
    #expect(transaction.response(in: framed) == .success(mapped: HostAndPort(host: "192.0.2.1", port: 32853)))
  }

  @Test func aConsentCheckHoldsTheLongestCredentialsAndTakesNoUnsignedAnswer() {
    let longest = String(repeating: "a", count: 256)
    let check = STUNTransaction(
      from: ICECredentials(usernameFragment: "near", password: "unused"),
      to: ICECredentials(usernameFragment: longest, password: longest), isControlling: true, priority: 1)
    #expect(check.request.contains(Array("\(longest):near".utf8)))
    #expect(check.response(in: response(to: check)) == nil)
  }

  @Test func aResponseThatIsCutShortIsIgnored() {
    let transaction = STUNTransaction()
    let whole = response(to: transaction)
    for count in 1..<whole.count {
      #expect(transaction.response(in: Array(whole.prefix(count))) == nil)
      #expect(transaction.response(in: Array(whole.suffix(count))) == nil)
    }
    #expect(transaction.response(in: whole) != nil)
  }
}
