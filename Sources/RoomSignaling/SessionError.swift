import Basics

package enum SessionError: DescribedError {
  case noMedia(for: Duration)
  case goneAtServer
  case oneStreamOnly(refused: String)
  case unsupported(String)

  package var description: String {
    switch self {
    case .noMedia(let wait): "No media has come for \(wait.spoken). Check that the stream's source is still sending."
    case .goneAtServer: "The server no longer has this session. Check its log, and whether it was restarted."
    case .oneStreamOnly(let name):
      "Kurento takes one audio and one video track from each publisher, so the stream \(name.quoted) cannot be sent. "
        + "Leave out \(option("also", swift: "PublishJob.furtherStreams")), and publish that source under another name."
    case .unsupported(let feature): "This server takes no \(feature). Use a Room server that does."
    }
  }
}

extension FailedAttempt {
  /// Whether a subscription came too early. A server may offer a stream only once its media has come.
  package var meansNotYetLive: Bool {
    switch error {
    case WHIPError.refused(_, 404, _, _): true
    case let error as RoomError: error.code == .notStreaming
    case let error as JanusError: error.code == JanusError.noSuchFeed
    default: false
    }
  }
}
