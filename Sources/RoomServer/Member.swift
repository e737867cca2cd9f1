import Basics
import Interfaces
import PeerCore
import PeerRPC
import PeerRuntime
import PeerTracks

/// A participant's connections: at most one for each publisher in the room, their own included.
@ControlActor
final class Member {
  typealias Negotiated = (answer: String, start: () -> Void)

  private static let maxEarlyCandidates = 128

  let name: String
  let room: Room
  private(set) weak var client: ClientSession?
  /// Its connection, if it came by WHIP or Tree.
  weak var guest: Guest?
  /// Those who watch it by WHEP or Tree, by id.
  var viewers: [String: Guest] = [:]
  private let rooms: Rooms
  private var endpoints: [String: PeerConnection] = [:]
  private var earlyCandidates: [(endpoint: String, candidate: ICECandidate)] = []
  private var publication: [MediaKind: Forwarder]?

  init(name: String, room: Room, rooms: Rooms, client: ClientSession?) {
    (self.name, self.room, self.rooms, self.client) = (name, room, rooms, client)
  }

  var isPublishing: Bool { publication != nil }

  func publish(offer: String, loopback: Bool) async throws -> Negotiated {
    guard endpoints[name] == nil else {
      throw JSONRPCError(.uncaughtException, "You are publishing already. Unpublish first.")
    }
    let intake = Intake()
    let (answer, connection) = try await negotiate(intake.plan(loopback: loopback), offer: offer, endpoint: name)
    let tracks = await connection.remoteTracks
    guard endpoints[name] === connection else { throw ConnectionError.closed }
    if tracks.isEmpty { close(endpoint: name) }
    let relays = try intake.forward(tracks)
    return (
      answer,
      { [self] in
        guard endpoints[name] === connection else { return }
        announce(relays)
        follow(connection, endpoint: name)
      }
    )
  }

  func announce(_ relays: [MediaKind: Forwarder]) {
    publication = relays
    room.notify(.participantPublished(RoomMember(id: name, isPublishing: true)), except: self)
  }

  func viewersPlan() throws(JSONRPCError) -> ConnectionPlan {
    guard let publication else {
      throw JSONRPCError(.notStreaming, "\(name.quoted) has no stream that you can receive")
    }
    var plan = ConnectionPlan(tracks: [Track](publication), receiving: [], configuration: MediaConfiguration())
    plan.keepsTrueTimes = true
    return plan
  }

  func unpublish() {
    close(endpoint: name)
    guard publication.take() != nil else { return }
    closeViewers()
    room.notify(.participantUnpublished(RoomUser(name: name)), except: self)
  }

  func subscribe(to publisher: Member, offer: String) async throws -> Negotiated {
    guard publisher !== self else { throw JSONRPCError(.notStreaming, "Use doLoopback to receive your own stream") }
    let plan = try publisher.viewersPlan()
    guard endpoints[publisher.name] == nil else {
      throw JSONRPCError(.sdp, "You receive \(publisher.name.quoted) already")
    }
    let (answer, connection) = try await negotiate(plan, offer: offer, endpoint: publisher.name)
    return (answer, { [self] in follow(connection, endpoint: publisher.name) })
  }

  func unsubscribe(from publisher: String) {
    if publisher != name { close(endpoint: publisher) }
  }

  /// A candidate that comes before its offer waits for it. One that is malformed is ignored, as Kurento does.
  func add(_ candidate: ICECandidate, endpoint: String) async {
    if let connection = endpoints[endpoint] {
      try? await connection.add(candidate)
    } else if room.member(named: endpoint) != nil, candidate.candidate.utf8.count <= 1024 {
      earlyCandidates =
        earlyCandidates.suffix(Self.maxEarlyCandidates - 1) + [
          (endpoint, ICECandidate(candidate: candidate.candidate))
        ]
    }
  }

  /// For leaving, which the room announces itself.
  func closeEndpoints() {
    publication = nil
    for endpoint in endpoints.keys { close(endpoint: endpoint) }
    closeViewers()
  }

  private func closeViewers() {
    for member in room.members { member.close(endpoint: name) }
    for viewer in viewers.values { viewer.end() }
  }

  private func close(endpoint: String) {
    earlyCandidates.removeAll { $0.endpoint == endpoint }
    if let connection = endpoints.removeValue(forKey: endpoint) { rooms.close(connection) }
  }

  private func negotiate(_ plan: ConnectionPlan, offer: String, endpoint: String) async throws -> (
    String, PeerConnection
  ) {
    let connection = try rooms.openConnection(plan)
    endpoints[endpoint] = connection
    let early = earlyCandidates.filter { $0.endpoint == endpoint }
    earlyCandidates.removeAll { $0.endpoint == endpoint }
    do {
      for (_, candidate) in early { try? await connection.add(candidate) }
      let answer = try await connection.answer(offer: offer)
      guard endpoints[endpoint] === connection else { throw JSONRPCError(.notStreaming, "The stream ended meanwhile") }
      return (answer, connection)
    } catch {
      if endpoints[endpoint] === connection { close(endpoint: endpoint) }
      throw error
    }
  }

  /// Passes on the connection's candidates, and frees the endpoint when the connection ends.
  private func follow(_ connection: PeerConnection, endpoint: String) {
    Task {
      for await candidate in connection.localCandidates.release() where endpoints[endpoint] === connection {
        client?.notify(.iceCandidate(RoomCandidate(candidate, endpointName: endpoint)))
      }
    }
    Task {
      // Room has no way to restart ICE.
      for await _ in connection.pathLosses { break }
      guard endpoints[endpoint] === connection else { return }
      if case .failure(let error) = connection.ended.result {
        Log.debug("\(name.quoted), endpoint \(endpoint.quoted): \(error)")
      }
      if endpoint == name { unpublish() } else { close(endpoint: endpoint) }
    }
  }
}
