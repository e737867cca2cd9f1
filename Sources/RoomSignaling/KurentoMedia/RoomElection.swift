import Basics

/// Decides whose pipeline becomes the room when several clients make it at once. Kurento has no lock to do that with.
///
/// Each client names its pipeline as a claim before it lists the pipelines, so of any two at least one sees the other.
/// A claim becomes the room only when it is seen to be alone, and gives way to any claim with a lower id.
struct RoomElection {
  enum Step: Equatable {
    case join(KurentoID)
    /// Make a pipeline, and name it as a claim.
    case claim
    /// Give that claim the room's name.
    case open(KurentoID)
    case withdraw(KurentoID)
    case wait
  }

  /// A claim that has stood for longer than this is taken to be a crashed client's.
  static let maxClaimAge = Duration.seconds(5)

  private let room: String
  private var firstSeen: [KurentoID: Instant] = [:]

  init(room: String) { self.room = room }

  /// `names` must have been listed after `ownClaim` was named.
  mutating func step(ownClaim: KurentoID?, among names: [KurentoID: String], at now: Instant) -> Step {
    if let made = names.filter({ $0.value == room }).keys.min() { return .join(made) }
    let claims = names.filter { $0.value == RoomConvention.claim(to: room) && $0.key != ownClaim }.keys
    firstSeen = Dictionary(uniqueKeysWithValues: claims.map { ($0, firstSeen[$0] ?? now) })
    let lowestRival = firstSeen.filter { now - $0.value < Self.maxClaimAge }.keys.min()
    guard let lowestRival else { return ownClaim.map(Step.open) ?? .claim }
    guard let ownClaim, lowestRival < ownClaim else { return .wait }
    return .withdraw(ownClaim)
  }
}

extension KurentoClient {
  private static let electionInterval = Duration.milliseconds(100)
  private static let maxElectionTime = Duration.seconds(30)

  /// Returns the room's pipeline, which it makes unless someone else does.
  func makeRoom(_ room: String) async throws -> KurentoID {
    var election = RoomElection(room: room)
    var claim: KurentoID?
    defer { if let claim { Task { try await release(claim) } } }
    var step = RoomElection.Step.claim
    let start = Instant.now
    while .now - start < Self.maxElectionTime {
      switch step {
      case .join(let pipeline): return pipeline
      case .claim:
        let pipeline = try await create("MediaPipeline")
        claim = pipeline
        try await add(RoomConvention.temporary, to: pipeline)
        try await invoke("setName", on: pipeline, ["name": .string(RoomConvention.claim(to: room))])
      case .open(let pipeline):
        // Others may be in it before the reply is here.
        claim = nil
        disown(pipeline)
        try await invoke("setName", on: pipeline, ["name": .string(room)])
        return pipeline
      case .withdraw(let pipeline):
        try await release(pipeline)
        claim = nil
      case .wait: try await Task.sleep(for: Self.electionInterval)
      }
      let names = try await pipelineNames { RoomConvention.name($0, belongsTo: room) }
      step = election.step(ownClaim: claim, among: names, at: .now)
    }
    throw KurentoError.roomNotAgreed(room)
  }
}
