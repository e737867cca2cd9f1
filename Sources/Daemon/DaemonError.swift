import Basics
import PeerCore
import PeerJobs
import PeerRPC

struct DaemonError: Error, CustomStringConvertible {
  enum Code: Int {
    case invalidParams = -32602
    case failed = -32000
    case notFound = -32001
    case forbidden = -32002
    case limit = -32003
  }

  let code: Code
  let description: String

  init(_ code: Code = .failed, _ description: String) {
    self.code = code
    self.description = description
  }

  /// `action` is such as "written".
  init(path: String, cannotBe action: String, errno: Int32) {
    self.init(
      .failed, "\(path.quoted) cannot be \(action) (\(systemMessage(errno))). Check the path and its permissions.")
  }

  init(stuckOn subject: String) {
    self.init(.failed, "\(subject) has not answered for \(FileCalls.maxWait.spoken). Check its disk or mount.")
  }
}

/// A silent pipe, or a stream that nobody publishes, would hold a request for ever.
func openingSource<Opened: Sendable>(_ open: @escaping @Sendable () async throws -> Opened) async throws -> Opened {
  let maxWait = Duration.seconds(12)
  guard let opened = try await within(maxWait, open) else {
    throw DaemonError(.failed, "The source gave no media in \(maxWait.spoken). Start it, and ask again.")
  }
  return opened
}

/// An error as a config file's author or a client is told of it.
func explanation(of error: any Error) -> String { Secrets.mask((error as? UsageError)?.withoutFlags ?? "\(error)") }

extension JSONRPCError {
  init(explaining error: any Error) {
    let code: Int =
      switch error {
      case let error as DaemonError: error.code.rawValue
      case let error as DispatchError: error.code
      case is UsageError: DaemonError.Code.invalidParams.rawValue
      case is ThreadError, is Descriptors.Shortage: DaemonError.Code.limit.rawValue
      case LiveCallError.tooMuchSpeech, LiveCallError.tooManyReaders: DaemonError.Code.limit.rawValue
      case LiveCallError.badAudioFormat, LiveCallError.badVideoFormat, LiveCallError.partialSample:
        DaemonError.Code.invalidParams.rawValue
      case ConnectionError.unknownConnection: DaemonError.Code.notFound.rawValue
      default: DaemonError.Code.failed.rawValue
      }
    self.init(code: code, message: explanation(of: error))
  }
}
