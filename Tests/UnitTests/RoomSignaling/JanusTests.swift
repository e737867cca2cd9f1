import Basics
import Testing

@testable import RoomSignaling

@Suite struct JanusTests {
  private var feeds = JanusFeeds()
  private var roster = Roster()

  /// Each track is its kind's initial, then `-` if it is disabled, and then its description.
  private func publisher(_ id: JSONValue, _ display: String?, _ tracks: String = "a v") -> JSONValue {
    let sections = tracks.split(separator: " ").enumerated().map { mid, track -> JSONValue in
      let type: JSONValue = ["a": "audio", "v": "video"][track.first!] ?? "data"
      return [
        "type": type, "mid": "\(mid)", "codec": "vp8", "disabled": .bool(track.dropFirst() == "-"),
        "description": .string(String(track.dropFirst())),
      ]
    }
    return ["id": id, "display": JSONValue(display), "streams": .array(sections)]
  }

  private mutating func follow(_ changes: [JanusFeeds.Change]) -> [String] {
    for change in changes { roster.apply(change.event, streams: change.streams) }
    return roster.streams.map { $0.user + ($0.name.map { "/" + $0 } ?? "") }
  }

  private mutating func apply(_ event: JSONValue) -> [String] { follow(feeds.apply(event)) }

  @Test(arguments: [
    ("aMicrophone vCamera d", ["ana"]), ("a v v a v", ["ana", "ana/2", "ana/3"]), ("v- v", ["ana/2"]),
    ("apeerd.rear v vpeerd.rear", ["ana/rear", "ana"]), ("vpeerd.../x", ["ana"]), ("d", []),
  ])
  mutating func tracksAreSortedIntoStreams(tracks: String, expected: [String]) {
    #expect(apply(["publishers": [publisher(7, "ana", tracks)]]) == expected)
  }

  @Test mutating func aPublisherWhoReturnsGetsItsNameOnceItsOldFeedIsGone() {
    #expect(apply(["publishers": [publisher(1, "cam"), publisher(2, "cam")]]) == ["cam", "cam-2"])
    #expect(apply(["unpublished": 1]) == ["cam"])
    #expect(feeds["cam"]?.id == .number(2))
    #expect(apply(["leaving": 1]) == ["cam"])
    #expect(apply(["kicked": 2]) == [])
  }

  @Test mutating func aFeedWithNoUsableNameGoesByItsID() {
    let long = String(repeating: "x", count: 257)
    let event: JSONValue = [
      "publishers": [publisher(8_200_000_000_000_001, nil), publisher("b", ""), publisher(3, long), ["id": true]]
    ]
    #expect(apply(event) == ["8200000000000001", "b", "3"])
  }

  @Test mutating func aFreshListBringsWhatWasMissedAndDisturbsNothingElse() {
    _ = apply(["publishers": [publisher(1, "ana"), publisher(2, "ben")]])
    let joined: JSONValue = ["publishers": [publisher(1, "ana"), publisher(3, "cy"), publisher(4, "me")]]
    let changes = feeds.replace(with: joined, except: .number(4))
    #expect(changes.count == 3)
    #expect(follow(changes) == ["ana", "cy"])
  }

  @Test mutating func theFeedsAreBounded() {
    let crowd = (0...Roster.maxParticipants).map { publisher(JSONValue($0), nil, "a") }
    #expect(apply(["publishers": .array(crowd)]).count == Roster.maxParticipants)
    #expect(feeds["\(Roster.maxParticipants)"] == nil)
  }

  @Test func aPluginsFailureIsAnErrorToo() {
    let event = #"{"janus":"event","plugindata":{"data":{"error_code":432,"error":"Full\u001b[2J"}}}"#
    let error = JanusMessage(parsing: event)?.error
    #expect(error?.code == 432)
    #expect(error?.description.contains("\u{1b}") == false)
    #expect(JanusMessage(parsing: #"{"janus":"error","error":{"code":458}}"#)?.error?.code == 458)
    #expect(JanusMessage(parsing: #"{"janus":"ack"}"#)?.error == nil)
  }
}
