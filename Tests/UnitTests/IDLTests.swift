import Basics
import Foundation
import IDL
import Testing

@Suite struct IDLTests {
  private struct Absent: Error {}

  private func read(bytes files: [String: [UInt8]]) throws(IDLError) -> Catalog {
    try Catalog(reading: ["A.json"]) { path in
      let name = String(path.replacing("sub/../", with: ""))
      guard let bytes = files[name] else { throw Absent() }
      return (name, bytes)
    }
  }

  /// Each file's entries start on its line 2.
  private func read(_ entries: String, others: [String: String] = [:]) throws(IDLError) -> Catalog {
    try read(bytes: others.merging(["A.json": entries]) { $1 }.mapValues { Array("{\"iface\": [\n\($0)\n]}".utf8) })
  }

  private func swift(_ catalog: Catalog, prefix: String = "") -> String {
    Generator(catalog, prefix: prefix).swiftFiles.map(\.text).joined()
  }

  /// `^` marks the place of the error.
  @Test(arguments: [
    (#"{"struct": "S", "typedef": {"é": ^"strng"}}"#, "There is no type 'strng'. Did you mean 'string'?"),
    (#"{"struct": "S", "typedef": {"a": ^"long"}}"#, "Did you mean 'int64'?"),
    (#"{"struct": "S", "typedef": {"a": ^[]}}"#, "exactly one type in an array"),
    (#"{"struct": "S", "typedef": {"a": ^5}}"#, "Write a type"),
    (#"{"struct": "S", "typedef": {"a": "bool", ^"a": "bool"}}"#, "Remove or rename one"),
    (#"{"struct": "S", "typedef": {"a": "bool",^}}"#, "Remove the comma"),
    (#"{"struct": "S", "typedef": {}} ^{}"#, "Add a comma"),
    (#"{"get": ^NaN}"#, "Put text in double quotes"),
    (#"{"rpc": ^"add "}"#, "Write 'add'"),
    (#"^// A remark"#, "JSON has no comments"),
    (#"{^“struct”: "S"}"#, "straight double quotes"),
    (#"^{"struct": "S"}"#, #"Add "typedef""#),
    (#"{"struct": "S", ^"Extends": "T", "typedef": {}}"#, "Write 'extends'"),
    (#"{^"strcut": "S", "typedef": {}}"#, "Did you mean 'struct'?"),
    (#"{"struct": ^"string", "typedef": {}}"#, "built-in type"),
    (#"{"struct": "S", "typedef": {}}, {"enum": ^"S", "values": ["a"]}"#, "declared at A.json:2:12 already"),
    (
      #"{"struct": "S", "extends": ^"T", "typedef": {}}, {"struct": "T", "extends": "S", "typedef": {}}"#,
      "'S' extends 'T' extends 'S'"
    ),
    (#"{"struct": "S", "extends": ^"E", "typedef": {}}, {"enum": "E", "values": ["a"]}"#, "not of an enum"),
    (#"{"struct": ^"S", "typedef": {"a": {"@type": "S", "required": true}}}"#, "Do not require"),
    (#"{"struct": "S", "typedef": {"a": {"@type": "int32", "default": ^1.5}}}"#, "whole number of 32 bits"),
    (#"{"struct": "S", "typedef": {"a": {"@type": "S", "default": ^{}}}}"#, "Give defaults to its fields"),
    (#"{"struct": "S", "typedef": {"a": {"@type": "bool", ^"requried": true}}}"#, "Did you mean 'required'?"),
    (#"{"struct": "S", "typedef": {"a": {"type": "bool", "required": ^true}}}"#, #"under "@type""#),
    (#"{"enum": "E", "values": {"a": 1, "b": ^"b"}}"#, "strings for all"),
    (#"{"enum": "E", "values": ["a", ^"a"]}"#, "listed twice"),
    (#"{"get": "a", "endpoint": ^"x/${y"}"#, "Write it like ${name}"),
    (#"{"get": "a", ^"endpont": "/x"}"#, "Did you mean 'endpoint'?"),
    (#"{"get": "a", ^"post": "b"}"#, "Give each its own"),
    (#"{"get": "a", "url_params": ^["string"]}"#, "the parameters by name"),
    (#"{"rpc": "a", ^"response": "bool"}"#, "Use only 'rpc', 'params', 'result'"),
    (#"{"rpc": "a"}, {"rpc": ^"a"}"#, "described twice"),
    (#"{"import": ^"B.json"}"#, "'B.json' cannot be read"),
  ])
  func anErrorGivesItsPlaceAndTheFix(marked: String, phrase: String) throws {
    let error = try #require(#expect(throws: IDLError.self) { try read(marked.replacing("^", with: "")) })
    #expect(error.description.hasPrefix("A.json:2:\(marked.prefix { $0 != "^" }.count + 1): error: "))
    #expect(error.message.contains(phrase))
  }

  @Test func theOpeningRequestMustBeDescribed() throws {
    func opening(_ name: String) throws(IDLError) -> String? {
      let text = #"{"opening": "\#(name)", "iface": [{"rpc": "logIn"}, {"notification": "kicked"}]}"#
      return try read(bytes: ["A.json": Array(text.utf8)]).interfaces.last?.opening
    }
    #expect(try opening("logIn") == "logIn")
    #expect(#expect(throws: IDLError.self) { try opening("login") }?.message.hasSuffix("mean 'logIn'?") == true)
    #expect(throws: IDLError.self) { try opening("kicked") }
  }

  @Test func aDiamondIsGeneratedOnce() throws {
    let catalog = try read(
      #"{"import": "B.json"}, {"import": "sub\\C.json"}, {"struct": "Top", "typedef": {"a": "Base"}}"#,
      others: [
        "B.json": #"{"import": "D.json"}"#, "sub/C.json": #"{"import": "../D.json"}"#,
        "D.json": #"{"struct": "Base", "typedef": {}}"#,
      ])
    #expect(Generator(catalog).swiftFiles.map(\.name) == ["D.swift", "B.swift", "C.swift", "A.swift"])
    #expect(swift(catalog).ranges(of: "struct Base:").count == 1)
  }

  @Test func anImportLoopAndAMissingImportAreExplained() {
    let loop = #expect(throws: IDLError.self) {
      try read(#"{"import": "B.json"}"#, others: ["B.json": #"{"import": "A.json"}"#])
    }
    #expect(loop?.location == "B.json:2:12" && loop?.message.contains("A.json imports B.json imports A.json") == true)
    let unreached = #expect(throws: IDLError.self) {
      try read(
        #"{"import": "B.json"}, {"struct": "S", "typedef": {}}"#, others: ["B.json": #"{"get": "a", "response": "S"}"#])
    }
    #expect(unreached?.message.contains("declared in 'A.json', which this file does not import") == true)
  }

  @Test func structsInPlaceAreNamedAfterIt() throws {
    let catalog = try read(
      """
      {"struct": "User", "typedef": {"home_town": {"zip": "string"}, "pets": [{"name": "string"}]}},
      {"get": "both", "response": {"a": "bool", "b": "bool"}}, {"get": "all", "response": [{"a": "bool"}]},
      {"get": "one", "response": {"card": {"a": "bool"}}}, {"get": "whole", "response": "UserHomeTown2"},
      {"struct": "UserHomeTown2", "typedef": {"a": "bool"}}
      """)
    let code = swift(catalog, prefix: "My")
    for phrase in [
      "var homeTown: MyUserHomeTown?", "var pets: [MyUserPetsItem]?", "both() async throws -> MyBothInfo {",
      "all() async throws -> [MyAllListItem] {", "one() async throws -> MyOneCard? {",
      "whole() async throws -> MyUserHomeTown2 {", "struct MyA: Sendable",
    ] { #expect(code.contains(phrase), "\(phrase)") }
  }

  @Test func whatIfacegenAllowsKeepsItsMeaning() throws {
    let catalog = try read(
      """
      {"comment": "A remark"}, {"struct": "date", "extends": null, "note": "x", "typedef": {"type": "string"}},
      {"struct": "S", "typedef": {"on": "date", "kind": {"type": "string", "required": "bool"}}},
      {"procedure": "a", "description": "S", "options": {"x": "bool"}, "respons": "S"},
      {"procedure": "b", "request": "S", "description": "Text"}
      """)
    #expect(catalog.types["S"]?.fields?.map(\.type) == [.named("date"), .named("SKind")])
    let methods = catalog.interfaces[0].methods
    #expect(methods.map(\.kind) == [.http(verb: "GET", endpoint: []), .http(verb: "POST", endpoint: [])])
    #expect(
      methods[0].sections.map(\.name) == ["description", "options", "respons"] && methods[1].description == "Text")
    #expect(catalog.warnings.count == 2 && catalog.warnings[1].message.contains("Did you mean 'response'?"))
  }

  @Test func aFileIsReadHoweverItWasSaved() throws {
    let text = "{\"iface\": [\n{\"enum\": \"E\",\n\"values\": [\"é\"]}]}"
    func forms(_ text: String) throws -> [[UInt8]] {
      let texts = [text, "\u{FEFF}" + text, text.replacing("\n", with: "\r\n"), text.replacing("\n", with: "\r")]
      return try [String.Encoding.utf8, .utf16LittleEndian, .utf16BigEndian].flatMap { encoding in
        try texts.map { Array(try #require($0.data(using: encoding))) }
      }
    }
    for bytes in try forms(text) { #expect(try read(bytes: ["A.json": bytes]).types["E"]?.cases?.first?.value == "é") }
    for bytes in try forms(text.replacing("]}]", with: ",5]}]")) {
      #expect(#expect(throws: IDLError.self) { try read(bytes: ["A.json": bytes]) }?.location == "A.json:3:16")
    }
    let latin = #expect(throws: IDLError.self) { try read(bytes: ["A.json": Array(text.data(using: .isoLatin1)!)]) }
    #expect(latin?.location == "A.json:3:13" && latin?.message.contains("Save the file as UTF-8") == true)
  }

  @Test func aValueIsCheckedAgainstItsType() throws {
    let catalog = try read(
      #"{"struct": "S", "typedef": {"name": {"@type": "string", "required": true}, "n": {"@map": ["int32"]}}}"#)
    #expect(catalog.faults(in: ["name": "a", "n": ["x": [1]]], as: .named("S")).isEmpty)
    #expect(
      catalog.faults(in: ["nmae": "a", "n": ["x": [1, true]]], as: .named("S")).map(\.description) == [
        "'nmae' must be left out, or spelled 'name'", "'name' is missing", "'n.x.1' must be a whole number of 32 bits",
      ])
  }

  @Test func textStaysTextInTheReference() throws {
    let catalog = try read(
      #"{"struct": "S", "typedef": {"a|b": {"@type": "bool", "default": true, "description": "<b>\n`x|y` *z*"}}}"#)
    #expect(Generator(catalog).referenceFiles[0].text.contains(#"| `a\|b` | bool | `true` | \<b\> `x\|y` \*z\* |"#))
  }

  @Test func damageGivesCodeOrAnErrorWithAPlace() throws {
    let original = try Data(contentsOf: repositoryRoot.appending(path: "interfaces/SessionAPI.json"))
    var accepted = 0
    for bytes in mutations(of: Array(original), count: 400) {
      do {
        let generator = Generator(try read(bytes: ["A.json": bytes]))
        accepted += min(generator.swiftFiles.count, generator.referenceFiles.count)
      } catch {
        #expect(error.place != nil)
      }
    }
    #expect(accepted > 10)
  }
}
