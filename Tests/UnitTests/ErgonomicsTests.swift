import Basics
import Foundation
import PeerNet
import SDP
import SampleAPIs
import Testing

@Suite struct ErgonomicsTests {
  @Test func anErrorsLocalizedDescriptionIsItsOwnText() {
    let errors: [any Error] = [
      NetworkError.malformedURL("x", example: "wss://example.org"), JSONShapeError.missing(path: "a"),
      #expect(throws: SDPError.self) { try SessionDescription(parsing: "") }!,
    ]
    for error in errors { #expect(error.localizedDescription == "\(error)") }
  }

  @Test func anObjectTakesVariablesAndKeepsItsOrder() throws {
    let (name, sizes, absent) = ("ana", [1, 2], String?.none)
    let json = try JSONValue(object: ["user": name, "sizes": sizes, "note": absent, "more": JSONValue.bool(true)])
    #expect(json.description == #"{"user":"ana","sizes":[1,2],"note":null,"more":true}"#)
  }

  @Test func aStructConvertsToTheOneThatItExtends() {
    #expect(Item(Parcel(id: 7, weightKg: 2.5, fragile: true)) == Item(id: 7, weightKg: 2.5))
  }

  @Test(arguments: [
    ("http://a/room?x", "ws://a:80/room?x"), ("HTTPS://a:8/", "wss://a:8/"), ("ws://a:8/", "ws://a:8/"),
  ])
  func httpStandsForWebSocket(given: String, used: String) throws {
    #expect(try WebURL(webSocket: given, orHTTP: true).withQuery == used)
  }
}
