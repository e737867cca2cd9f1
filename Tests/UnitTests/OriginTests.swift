import RoomServer
import Testing

@Suite struct OriginTests {
  private let policy: OriginPolicy

  init() throws { policy = try OriginPolicy(allowing: ["https://proxy.example"]) }

  @Test(arguments: ["localhost:8443", "LOCALHOST", "127.0.0.1:8443", "[::1]:8443", "192.0.2.7", "proxy.example:444"])
  func aLoopbackServerAnswersPagesUnderItsKnownNames(host: String) {
    #expect(policy.refusal(origin: "https://\(host)", host: host, reliesOnLoopback: true) == nil)
  }

  @Test(arguments: ["other.example:8443", "localhost.other.example", "127.0.0.1.other.example", "a.proxy.example"])
  func anyOtherNameNeedsATokenOrAPublicAddress(host: String) throws {
    let origin = "http://\(host)"
    let refusal = try #require(policy.refusal(origin: origin, host: host, reliesOnLoopback: true))
    #expect(refusal.contains("allowedOrigins '\(origin)'"))
    #expect(policy.refusal(origin: "http://localhost", host: host, reliesOnLoopback: true) != nil)
    #expect(policy.refusal(origin: origin, host: host, reliesOnLoopback: false) == nil)
    #expect(policy.refusal(origin: nil, host: host, reliesOnLoopback: true) == nil)
  }
}
