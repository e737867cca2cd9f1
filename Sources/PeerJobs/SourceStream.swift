import Basics
import MediaIO
import PeerTracks

/// Files, a camera or a stream, as a `LocalStream` that a `Peer` can send.
///
/// ```swift
/// let camera = try await SourceStream([.camera("/dev/video0")])
/// let offer = try await peer.generateOffer(connectionID: "ana", sending: camera.stream)
/// // Once the connection is up:
/// try await camera.play()
/// ```
public final class SourceStream: Sendable {
  /// Any number of connections can send it. What is fit to send goes out as it is stored, and the rest is encoded.
  public let stream: LocalStream
  private let outgoing: OutgoingStream
  private let hasPlayed = Monitor(false)

  /// Opens the sources, which play one after another. `audioFrom` replaces their own audio.
  public convenience init(
    _ sources: [Source], audioFrom: Source? = nil, encoding: Encoding = Encoding(), loops: Bool = false
  ) async throws {
    var job = PublishJob(sources: sources)
    job.audioFrom = audioFrom
    job.encoding = encoding
    job.loops = loops
    try await self.init(job, from: SourcePool(sharing: false))
  }

  package init(_ job: PublishJob, from pool: SourcePool) async throws {
    outgoing = try await OutgoingStream(job, from: pool)
    stream = await outgoing.stream
  }

  deinit { Task { [outgoing] in await outgoing.close() } }

  /// Plays in real time, and closes the sources when they end or fail. Cancelling the task stops it, and is not an error.
  ///
  /// Call it once, when the connection is up: a far end that connects later misses the start.
  public func play() async throws {
    let isFirstCall = hasPlayed.update { hasPlayed in
      defer { hasPlayed = true }
      return !hasPlayed
    }
    guard isFirstCall else { throw AlreadyPlayed() }
    do {
      try await withCleanUp(close) { try await outgoing.play() }
    } catch {
      guard Task.isCancelled else { throw error }
    }
  }

  /// Stops playing, and gives up the files and devices.
  public func close() async { await outgoing.close() }

  private struct AlreadyPlayed: DescribedError {
    var description: String { "A SourceStream plays only once. Make a new one to play its sources again." }
  }
}
