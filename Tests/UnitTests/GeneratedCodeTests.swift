import Basics
import Foundation
import SampleAPIs
import Testing

/// What peerd-gen wrote for `Tests/Descriptions`, at work.
@Suite struct GeneratedCodeTests {
  private static let parcel = """
    {"id":9007199254740993,"weight_kg":2.5,"class":3,"fragile":true,"speed":"next-day","floor":-1,\
    "sent_at":1715938200123,"due_at":"2024-05-17T09:30:00.123Z","label":"AP/+","notes":{"z":1,"a":[null]},\
    "customs":["{\\"v\\":1}"],"stops":{"a":{"lat":1.5},"b":{}},"inner":{"id":2,"speed":"default"},"scans":[[{"by":"é"}]]}
    """

  private actor Counter: AbacusServer {
    private(set) var total: Int64 = 0

    func add(_ params: AbacusAddParams) -> Int64 {
      total += Int64(params.amount) * Int64(params.times)
      return total
    }

    func reset() { total = 0 }
  }

  private struct Scripted: CallTransport {
    let answer: @Sendable (RemoteCall) async throws -> JSONValue

    func send(_ call: RemoteCall) async throws -> JSONValue { try await answer(call) }
  }

  @Test func everyTypeKeepsItsWireNameOrderAndValue() throws {
    let parcel = try Parcel(decoding: JSONValue(parsing: Self.parcel))
    #expect(parcel.id == 9_007_199_254_740_993 && parcel.weightKg == 2.5 && parcel.class == 3)
    #expect(parcel.speed == .nextDay && parcel.floor == .cellar && parcel.inner?.speed == .default)
    for date in [parcel.sentAt, parcel.dueAt] { #expect(date?.epochMilliseconds == 1_715_938_200_123) }
    #expect(parcel.label == Data([0, 255, 254]) && parcel.customs == [["v": 1]])
    #expect(parcel.stops?["a"] == Position(lat: 1.5) && parcel.scans == [[ParcelScansItemItem(by: "é")]])
    #expect(parcel.encoded().description == Self.parcel)
    #expect(try JSONValue(encoding: parcel).description == Self.parcel)
  }

  @Test func foundationsCodersGiveTheSameValues() throws {
    let parcel = try JSONDecoder().decode(Parcel.self, from: Data(Self.parcel.utf8))
    #expect(try parcel == Parcel(decoding: JSONValue(parsing: Self.parcel)))
    let written = String(decoding: try JSONEncoder().encode([parcel]), as: UTF8.self)
    #expect(try JSONValue(parsing: written) == [JSONValue(parsing: Self.parcel)])
  }

  @Test func missingNullAndUnknownFieldsDecode() throws {
    #expect(try Landmark(decoding: ["name": .null, "outline": .null, "other": 1]) == Landmark())
    #expect(try Parcel(decoding: ["id": 1, "speed": .null]).speed == Speed.none)
  }

  @Test func otherSpellingsOfAValueAreRead() throws {
    let parcel = try Parcel(decoding: [
      "id": "9007199254740993", "class": 3.0, "fragile": 1, "label": "AP_-AA", "due_at": "2024-05-17t11:30:00+02:00",
    ])
    #expect(parcel.id == 9_007_199_254_740_993 && parcel.class == 3 && parcel.fragile == true)
    #expect(parcel.label == Data([0, 255, 254, 0]) && parcel.encoded()["due_at"] == "2024-05-17T09:30:00Z")
  }

  @Test(arguments: [
    (#"{}"#, "'id' is missing"), (#"[]"#, "The value must be an object"),
    (#"{"id":1,"class":2147483648}"#, "'class' must be a whole number of 32 bits"),
    (#"{"id":1.5}"#, "'id' must be a whole number of 64 bits"),
    (#"{"id":-9223372036854775809}"#, "'id' must be a whole number of 64 bits"),
    (#"{"id":1,"inner":{"id":1,"scans":[[],[{"by":1}]]}}"#, "'inner.scans.1.0.by' must be a string"),
    (#"{"id":1,"speed":"slow"}"#, "'speed' must be one of 'next-day', 'default', 'none'"),
    (#"{"id":1,"customs":["{"]}"#, "'customs.0' must be a string that holds JSON"),
    (#"{"id":1,"label":"*"}"#, "'label' must be a string in Base64"),
    (#"{"id":1,"due_at":"2024-02-30T00:00:00Z"}"#, "'due_at' must be a date and time such as 2024-05-17T09:30:00Z"),
  ])
  func aFaultNamesItsField(text: String, message: String) {
    #expect(
      #expect(throws: JSONShapeError.self) { try Parcel(decoding: JSONValue(parsing: text)) }?.description == message)
  }

  @Test func whateverDecodesCanBeWrittenAndReadAgain() throws {
    let extremes = [#"{"id":1,"sent_at":1e300}"#, #"{"id":1,"due_at":"9999-12-31T23:59:59-99:99"}"#]
    let texts = mutations(of: Array(Self.parcel.utf8), count: 1500).map { String(decoding: $0, as: UTF8.self) }
    let parcels = (texts + extremes).compactMap { try? Parcel(decoding: JSONValue(parsing: $0)) }
    #expect(parcels.count > 30)
    for parcel in parcels { #expect(try Parcel(decoding: parcel.encoded()).inner == parcel.inner) }
  }

  @Test func aCustomSectionReachesTheTransport() async throws {
    try await confirmation { reached in
      let transport = Scripted { call in
        #expect(call.kind == .http(verb: "DELETE", path: "parcels") && call.sections == ["audit": ["reason": "wet"]])
        reached()
        return .null
      }
      try await Depot(transport: transport).discard(reason: "wet")
    }
  }

  @Test func aClientAndADispatcherAgree() async throws {
    let counter = Counter()
    let abacus = Abacus(transport: Scripted { try await counter.dispatch($0.method, params: $0.body) })
    #expect(try await abacus.add(amount: 2, times: 3) == 6)
    #expect(try await counter.dispatch("add", params: ["amount": 1]) == ["total": 7])
    try await abacus.reset()
    #expect(await counter.total == 0)

    let unknown = await #expect(throws: DispatchError.self) { try await counter.dispatch("ad", params: nil) }
    #expect(unknown?.code == -32601 && unknown?.description == "There is no method 'ad'. Did you mean 'add'?")
    let invalid = await #expect(throws: DispatchError.self) { try await counter.dispatch("add", params: nil) }
    #expect(invalid?.code == -32602 && invalid == .invalidParams(.missing(path: "amount")))
    await #expect(throws: CallError.malformedReply(method: "add", .missing(path: "total"))) {
      try await Abacus(transport: Scripted { _ in [:] }).add(amount: 1)
    }
  }

  @Test func aNotificationIsReadAsItIsWritten() throws {
    let sent = AbacusNotification.overflowed(.init(at: 5))
    #expect(sent.method == "overflowed" && sent.params == ["at": 5])
    #expect(try AbacusNotification(method: sent.method, params: sent.params) == sent)
    #expect(try AbacusNotification(method: "reset", params: nil) == nil)
  }
}
