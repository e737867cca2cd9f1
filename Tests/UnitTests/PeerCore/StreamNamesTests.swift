import Basics
import PeerCore
import PeerTracks
import SDP
import Testing

@Suite struct StreamNamesTests {
  /// Each track is its kind's initial and its stream id, as another stack might state it.
  @Test(
    arguments: [
      ("a:one v:one", [nil, nil]), ("a:audio v:video", [nil, nil]), ("a:- v:- v:-", [nil, nil, "2"]),
      ("a:all v:all v:all a:all", [nil, nil, "2", "2"]), ("v:first a:second v:second", [nil, "2", "2"]),
      ("a:peerd.rear v:main v:peerd.rear", ["rear", nil, "rear"]), ("v:peerd.../x v:peerd.2 v:other", [nil, "2", "3"]),
    ] as [(String, [String?])])
  func receivedTracksAreSortedIntoStreams(tracks: String, expected: [String?]) throws {
    let call = try MemoryCall(alice: [.scripted(.audio)])
    call.bob.connection.setTracks(
      tracks.split(separator: " ").enumerated().map { index, track in
        var outgoing = OutgoingTrack(.scripted(track.first == "a" ? .audio : .video), cname: "")
        outgoing.id = "\(index)"
        outgoing.streamID = String(track.dropFirst(2))
        return outgoing
      })
    try call.negotiate(offerer: call.bob)
    let labels = call.alice.connection.receivedStreams.map(\.receivedTrack).sorted { $0.id < $1.id }
    #expect(labels.map(\.streamName) == expected)
  }
}
