import Basics
import PeerRPC
import Testing

@Suite struct JSONTests {
  @Test(arguments: ["", "1"]) func nestingStopsAt64Levels(core: String) {
    func nested(_ depth: Int) -> String {
      String(repeating: "[", count: depth) + core + String(repeating: "]", count: depth)
    }
    #expect((try? JSONValue(parsing: nested(64))) != nil && (try? JSONValue(parsing: nested(65))) == nil)
  }

  @Test func valuesAndTheOrderOfMembersSurvive() throws {
    let text = #"{"z":[1,-2.5,true,null],"a":"é\n\"\\\u0001🎥","m":{}}"#
    #expect(try JSONValue(parsing: text).description == text)
    #expect(
      try JSONValue(parsing: "\u{FEFF} [\"\\ud83c\\udfa5\\/\", \"\\ud83cx\", 1e2]\r\n") == ["🎥/", "\u{FFFD}x", 100.0])
  }

  @Test(arguments: [
    "", "{", "[1,]", "01", "1.", "\"a\nb\"", "{a:1}", "1e999", "nul", "[] []", String(repeating: "[", count: 100_000),
  ])
  func malformedTextIsRefused(text: String) {
    #expect(throws: JSONSyntaxError.self) { try JSONValue(parsing: text) }
  }

  @Test func anErrorGivesItsPlace() {
    let error = #expect(throws: JSONSyntaxError.self) { try JSONValue(parsing: "{\n \"é\" 1}") }
    #expect(error?.line == 2 && error?.column == 6 && error?.expected == "':'")
  }

  @Test func whateverParsesCanBeWrittenAndReadAgain() throws {
    let original = #"{"id":3,"error":{"code":-1,"message":"a\u00e9\n"},"data":[1.5e3,false]}"#
    let parsed = mutations(of: Array(original.utf8), count: 2000).compactMap {
      try? JSONValue(parsing: String(decoding: $0, as: UTF8.self))
    }
    #expect(parsed.count > 50)
    for value in parsed { #expect(try JSONValue(parsing: value.description) == value) }
  }

  @Test func kurentosErrorShapeIsRead() throws {
    let message = try JSONRPCMessage(parsing: #"{"id":3,"error":{"code":104,"message":"m","sessionId":"S"},"data":{}}"#)
    #expect(message == .response(id: 3, .failure(JSONRPCError(code: 104, message: "m"))))
  }
}
