import Basics
import RTP
import RoomSignaling

package struct LoadFailure: Sendable, Hashable {
  /// In the order in which a client passes them, and last the one that only follows from another's failure.
  package enum Stage: String, Sendable, CaseIterable {
    case generator, signaling, ice, dtls, firstFrame, media, verify, publisher
  }

  package let stage: Stage
  package let reason: String
}

/// How one client fared.
package struct ClientResult: Sendable {
  private static let maxStall = Duration.seconds(5)

  let isPublisher: Bool
  package private(set) var failure: LoadFailure?
  package private(set) var figures: [LoadMetric: Double] = [:]
  /// In milliseconds.
  package private(set) var meanDelay: Double?
  package let framesReceived: Int
  let framesExpected: Int
  private(set) var inbound: [InboundStatistics] = []
  let findings: Verifier.Findings?
  private let session: (any MediaSession)?

  /// `due` frames should have come by now, and the source played until `end`.
  init(of client: LoadClient, due: Int, end: Instant) {
    let state = client.snapshot
    isPublisher = client.isPublisher
    failure = state.failure
    findings = client.verifier?.findings
    framesReceived = state.viewing.frames
    framesExpected = state.viewing.framesExpected(due: due)
    session = state.session
    figures[.join] = state.connected.map { ($0 - state.start).inMilliseconds }
    guard let first = state.viewing.first else { return }
    let gaps = state.viewing.gaps(until: end)
    let watched = end - first
    figures[.firstFrame] = (first - state.start).inMilliseconds
    figures[.loss] = 100 * Double(framesExpected - framesReceived) / Double(framesExpected)
    figures[.freezes] = Double(gaps.freezes)
    figures[.longestGap] = gaps.longest.inMilliseconds
    if watched > .milliseconds(500) { figures[.bitrate] = Double(8 * state.bytes) / watched.inMilliseconds }
    if watched > .milliseconds(500), state.hasVideo {
      figures[.frameRate] = Double(framesReceived - 1) / watched.inSeconds
    }
    if state.delay.count > 0 { meanDelay = state.delay.sum / Double(state.delay.count) }
    guard failure == nil else { return }
    let frames = state.hasVideo ? framesReceived : 0
    if case let silence = state.viewing.silence(until: end), silence > Self.maxStall,
      state.viewing.isFreeze(silence)
    {
      failure = LoadFailure(stage: .media, reason: "\(SessionError.noMedia(for: Self.maxStall))")
    } else if let reason = client.verifier?.complaint(frames: frames, from: first, until: end) {
      failure = LoadFailure(stage: .verify, reason: reason)
    } else if state.hasVideo, let lastAudio = state.lastAudio, end - lastAudio > Self.maxStall {
      let reason = "No sound has come for \(Self.maxStall.spoken). Check that the server forwards the audio."
      failure = LoadFailure(stage: .media, reason: reason)
    }
  }

  /// Apart from the rest, since it waits for the connection's loop.
  func withPackets() async -> ClientResult {
    var result = self
    result.inbound = Array((await session?.statistics.inbound ?? [:]).values)
    return result
  }
}
