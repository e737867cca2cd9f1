import Basics

/// A source whose frames someone else receives, since this target knows no connection.
package struct RemoteStream: Sendable, Equatable {
  let name: String
  /// Whether to keep trying if the first contact fails.
  var waits = false
  private let identity: [String?]
  let receive: @Sendable (StreamInbox) async throws -> Void

  /// `receive` fills the inbox until it is cancelled, and throws only what trying again cannot help.
  package init(name: String, identity: [String?], receive: @escaping @Sendable (StreamInbox) async throws -> Void) {
    (self.name, self.identity, self.receive) = (name, identity, receive)
  }

  package static func == (left: RemoteStream, right: RemoteStream) -> Bool { left.identity == right.identity }
}

/// Carries a remote stream's frames from its connection to its reader.
package final class StreamInbox: Sendable {
  /// What can be asked of whoever sends the video.
  package typealias Sender = (askForKeyFrame: @Sendable () -> Void, limitRate: @Sendable (Int?) -> Void)

  struct State {
    var frames = Queue<EncodedFrame>()
    fileprivate var bytes = 0
    /// Until it is read, it keeps only the pictures since the last key frame, with which playing can start at once.
    var isRead = false
    var hasSound = false
    var connection: (since: Instant, codecs: [MediaKind: MediaCodec], sender: Sender)?
    var ending: String?

    mutating func takeFrame() -> EncodedFrame? {
      isRead = true
      let frame = frames.popFirst()
      bytes -= frame?.data.count ?? 0
      return frame
    }
  }

  private static let maxFrames = 512
  private static let maxBytes = 16 << 20

  package let wantedKinds: Set<MediaKind>
  package let waits: Bool
  let state = Monitor(State())

  init(wantedKinds: Set<MediaKind>, waits: Bool) { (self.wantedKinds, self.waits) = (wantedKinds, waits) }

  /// A connection is up, which may be a later one.
  package func begin(codecs: [MediaKind: MediaCodec], sender: Sender) {
    state.update { $0.connection = (.now, codecs, sender) }
  }

  /// On false the frame was dropped, and video has to go on from a key frame.
  package func add(_ frame: EncodedFrame) -> Bool {
    state.update { state in
      state.hasSound = state.hasSound || frame.mediaCodec == .opus
      if !state.isRead, frame.mediaCodec == .opus { return true }
      if !state.isRead, frame.isKeyFrame { (state.frames, state.bytes) = (Queue(), 0) }
      guard state.frames.count < Self.maxFrames, state.bytes < Self.maxBytes else { return false }
      state.frames.append(frame)
      state.bytes += frame.data.count
      return true
    }
  }
}
