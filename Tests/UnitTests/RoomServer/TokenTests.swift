import Basics
import Testing

@testable import RoomServer

@Suite struct TokenTests {
  let secret = TokenSecret("correct horse battery staple, and more")
  let now = Duration.seconds(1_800_000_000)

  private func read(_ claims: String) throws(AccessError) -> Grant {
    try secret.grant(in: secret.sign(claims: Array(claims.utf8)), at: now)
  }

  @Test func claimsBecomeAGrant() throws {
    let grant = try read(#"{"room":"läb","can":"watch, chat fly","exp":1800000000.5,"iss":"anyone"}"#)
    #expect(grant.rights == [.watch, .chat] && grant.room == "läb" && grant.user == nil)
    #expect(throws: AccessError.lacks("publish")) { try grant.check(.publish) }
    #expect(throws: AccessError.otherRoom("läb"), "Another spelling is another room") {
      try grant.check(in: "la\u{308}b")
    }
  }

  @Test(arguments: [
    #"{"can":["watch"]}"#, #"{"exp":1900000000}"#, #"{"can":["watch"],"exp":1900000000000}"#,
    #"{"can":["watch"],"exp":"never"}"#, #"{"can":["watch"],"exp":1900000000,"room":7}"#, "[]", "",
  ])
  func aClaimThatIsMissingOrWrongAllowsNothing(claims: String) {
    guard case .malformedToken? = #expect(throws: AccessError.self, performing: { try read(claims) }) else {
      Issue.record("It is not refused as malformed")
      return
    }
  }

  @Test func itHoldsOnlyInItsTime() {
    #expect(throws: AccessError.expired) { try read(#"{"can":["watch"],"exp":1800000000}"#) }
    #expect(throws: AccessError.notYetValid) { try read(#"{"can":["watch"],"exp":1900000000,"nbf":1800000001}"#) }
  }

  @Test func noDamagedTokenIsAccepted() {
    let token = Array(secret.sign(claims: Array(#"{"can":["watch"],"exp":1900000000}"#.utf8)).utf8)
    for damaged in mutations(of: token, count: 1000) where damaged != token {
      #expect((try? secret.grant(in: String(decoding: damaged, as: UTF8.self), at: now)) == nil)
    }
  }
}
