import Basics

/// A source whose frames someone else receives, since this target knows no connection.
package struct RemoteStream: Sendable, Equatable {
  private static let plainRetryInterval = Duration.seconds(3)

  let name: String
  /// Whether to keep trying if the first contact fails.
  var waits = false
  /// The same address as a plain stream, if it is not evidently WHEP's.
  var alternative: StreamURL?
  private let identity: [String?]
  let receive: @Sendable (StreamInbox) async throws -> Void

  /// `receive` fills the inbox until it is cancelled, and throws only what trying again cannot help.
  package init(name: String, identity: [String?], receive: @escaping @Sendable (StreamInbox) async throws -> Void) {
    self.name = name
    self.identity = identity
    self.receive = receive
  }

  package static func == (left: RemoteStream, right: RemoteStream) -> Bool { left.identity == right.identity }

  /// An address that may be either is asked for plain media first, and again for as long as WHEP is waited for.
  func open(_ options: SourceOptions, interrupter: Interrupter) throws(SourceError) -> any SourceReader {
    var plainFailure: SourceError?
    func openPlain() -> ContainerReader? {
      guard let alternative, plainFailure?.isRefusedLogin != true else { return nil }
      do {
        return try ContainerReader.stream(at: alternative, options: options, interrupter: interrupter)
      } catch {
        plainFailure = error
        return nil
      }
    }
    if let plain = openPlain() { return plain }
    let reader = RemoteReader(self, options: options, interrupter: interrupter)
    do {
      while try !reader.waitForConnection(until: .now + Self.plainRetryInterval) {
        if waits, let plain = openPlain() { return plain }
      }
    } catch {
      guard case .streamUnavailable(_, let reason) = error, case .cameraUnreachable(_, let plain)? = plainFailure else {
        throw error
      }
      throw .streamUnavailable(name: name, reason: "\(reason) It is no HLS or MJPEG stream either (\(plain)).")
    }
    try reader.findTracks()
    return reader
  }
}

/// Carries a remote stream's frames from its connection to its reader.
package final class StreamInbox: Sendable {
  /// What can be asked of whoever sends the video.
  package typealias Sender = (askForKeyFrame: @Sendable () -> Void, limitRate: @Sendable (Int?) -> Void)

  struct State {
    var frames = Queue<EncodedFrame>()
    fileprivate var bytes = 0
    /// Until it is read, it keeps only the video since the last key frame, with which playing can start at once.
    var isRead = false
    var hasAudio = false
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

  init(wantedKinds: Set<MediaKind>, waits: Bool) {
    self.wantedKinds = wantedKinds
    self.waits = waits
  }

  /// A connection is up, which may be a later one.
  package func begin(codecs: [MediaKind: MediaCodec], sender: Sender) {
    state.update { $0.connection = (.now, codecs, sender) }
  }

  /// On false the frame was dropped, and video has to go on from a key frame.
  package func add(_ frame: EncodedFrame) -> Bool {
    state.update { state in
      let isAudio = frame.mediaCodec.kind == .audio
      state.hasAudio = state.hasAudio || isAudio
      if !state.isRead, isAudio { return true }
      if !state.isRead, frame.isKeyFrame {
        state.frames.removeAll()
        state.bytes = 0
      }
      guard state.frames.count < Self.maxFrames, state.bytes < Self.maxBytes else { return false }
      state.frames.append(frame)
      state.bytes += frame.data.count
      return true
    }
  }
}
