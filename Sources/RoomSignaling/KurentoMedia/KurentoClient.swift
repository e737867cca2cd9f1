import Basics
import Interfaces
import PeerRuntime

/// Works with the objects of Kurento Media Server, and keeps track of those that it has made.
///
/// A session holds each object that it names, and each new element of a pipeline that it holds. Kurento frees what a
/// crashed client has left only when nobody holds it. So whoever has looked at another's object calls `letGo`.
@ControlActor
final class KurentoClient {
  /// How long a server that does not answer may hold up each step of leaving.
  nonisolated static let maxFarewellWait = Duration.seconds(1)
  nonisolated static let maxPipelines = 4096
  nonisolated static let maxRequestsAtOnce = 32
  private static let maxNameLength = 1024
  private static let maxVersionLength = 40

  let session: KurentoSession
  private(set) var made: Set<KurentoID> = []

  init(opening access: RoomAccess) async throws { session = try await KurentoSession(opening: access) }

  /// The request runs on if the caller is cancelled, since only its reply tells what there is to release.
  func create(_ type: String, _ params: JSONValue = [:]) async throws -> KurentoID {
    let api = session.api { [self] result in if let id = KurentoID(result["value"]) { made.insert(id) } }
    let outcome = Promise<KurentoID>()
    Task {
      do {
        let id = KurentoID(.string(try await api.create(type: type, constructorParams: params)))
        if let id { outcome.succeed(id) } else { outcome.fail(KurentoError.malformedReply(operation: "create")) }
      } catch {
        outcome.fail(error)
      }
    }
    do {
      return try await outcome.value
    } catch is CancellationError {
      Task { try await release(outcome.value) }
      throw CancellationError()
    }
  }

  @discardableResult
  func invoke(_ operation: String, on object: KurentoID, _ params: JSONValue = [:]) async throws -> JSONValue {
    try await session.api().invoke(object: object.text, operation: operation, operationParams: params) ?? .null
  }

  /// Nil if the object does not exist.
  func read(_ operation: String, of object: KurentoID, _ params: JSONValue = [:]) async throws -> JSONValue? {
    do { return try await invoke(operation, on: object, params) } catch  where error.meansObjectIsGone { return nil }
  }

  /// Nil if the object does not exist.
  func describe(_ object: KurentoID) async throws -> KurentoAPIDescribeResult? {
    do {
      return try await session.api().describe(params: KurentoObject(object: object.text))
    } catch  where error.meansObjectIsGone {
      return nil
    }
  }

  func subscribe(to event: KurentoEvent.Name, of object: KurentoID) async throws {
    _ = try await session.api().subscribe(object: object.text, type: event.rawValue)
  }

  func add(_ tag: KurentoTag, to object: KurentoID) async throws {
    try await invoke("addTag", on: object, tag.encoded())
  }

  func release(_ object: KurentoID) async throws {
    do {
      try await session.api().release(params: KurentoObject(object: object.text))
    } catch  where error.meansObjectIsGone {}
    made.remove(object)
  }

  /// Others share the object from now on, so leaving does not release it.
  func disown(_ object: KurentoID) { made.remove(object) }

  /// Ends this session's hold on another's object.
  func letGo(of object: KurentoID) async {
    // Letting go of a pipeline would let go of this client's endpoints in it too.
    guard !made.contains(where: { $0 == object || $0.parent == object }) else { return }
    try? await session.api().unref(params: KurentoObject(object: object.text))
  }

  /// Whether audio or video comes out of an element, which Kurento judges over the last 2 to 4 s. Nil if it is gone.
  func isSending(_ element: KurentoID) async throws -> Bool? {
    for kind in MediaKind.allCases {
      guard let flows = try await read("isMediaFlowingOut", of: element, ["mediaType": kind.kurentoName]) else {
        return nil
      }
      if flows.bool == true { return true }
    }
    return false
  }

  /// As in "Kurento Media Server 7.3.0".
  func version() async throws -> String {
    let number = try await invoke("getInfo", on: .manager)["version"]?.string
    return "Kurento Media Server" + (number.map { " " + $0.excerpt(Self.maxVersionLength) } ?? "")
  }

  func pipelines() async throws -> [KurentoID] {
    let pipelines = KurentoID.list(try await invoke("getPipelines", on: .manager))
    guard pipelines.count <= Self.maxPipelines else { throw KurentoError.tooManyPipelines(limit: Self.maxPipelines) }
    return pipelines
  }

  /// Nil if the pipeline is gone or has no name. It goes on holding only one whose name `isKept`.
  func name(of pipeline: KurentoID, isKept: (String) -> Bool) async throws -> String? {
    guard let name = try await read("getName", of: pipeline)?.string else { return nil }
    if !isKept(name) { await letGo(of: pipeline) }
    // Kurento gives the id in place of a name that was never set.
    return name == pipeline.text || name.utf8.count > Self.maxNameLength ? nil : name
  }

  /// The pipelines that have a name.
  func pipelineNames(isKept: @escaping @Sendable (String) -> Bool) async throws -> [KurentoID: String] {
    let named = try await Self.asking(about: pipelines()) { try await self.name(of: $0, isKept: isKept) }
    return named.compactMapValues { $0 }
  }

  /// Asks about several things at once, so that a distant server does not cost a round trip for each.
  static func asking<Subject: Hashable & Sendable, Answer: Sendable>(
    about subjects: [Subject], _ ask: @escaping @ControlActor (Subject) async throws -> Answer
  ) async throws -> [Subject: Answer] {
    try await withThrowingTaskGroup(of: (Subject, Answer).self) { group in
      var answers: [Subject: Answer] = [:]
      for (index, subject) in subjects.enumerated() {
        if index >= maxRequestsAtOnce, let (done, answer) = try await group.next() { answers[done] = answer }
        group.addTask { (subject, try await ask(subject)) }
      }
      for try await (done, answer) in group { answers[done] = answer }
      return answers
    }
  }

  /// Releases what this client has made, runs `tidy`, and ends the session.
  func leave(tidying tidy: @escaping @ControlActor () async throws -> Void = {}) async {
    await uncancelled { @ControlActor [self] in
      session.observers = [:]
      _ = try? await within(Self.maxFarewellWait * 2) { @ControlActor [self] in
        // Replies come in order, so after this one every object that was asked for is known.
        _ = try await session.api().ping()
        for object in made { try await release(object) }
        try await tidy()
        // Never with `release`, which would destroy all that this session has so much as looked at.
        try await session.api().closeSession()
      }
      await session.close()
    }
  }
}

extension MediaKind {
  /// As a `mediaType`.
  var kurentoName: JSONValue { self == .audio ? "AUDIO" : "VIDEO" }
}
