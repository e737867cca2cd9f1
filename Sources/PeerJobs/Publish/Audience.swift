import Basics
import MediaIO

/// Whether anyone watches an on-demand job, at any of its destinations.
actor Audience {
  /// Long enough for a page to reload.
  private static let linger = Duration.seconds(5)

  private var watchedDestinations: Set<Int> = []
  private var changed = Promise<Void>()

  /// Counts the session's viewers until the task is cancelled.
  func follow(_ session: LocalSession, at destination: Int) async throws {
    for await count in session.viewerCounts { set(isWatched: count > 0, at: destination) }
    set(isWatched: false, at: destination)
    throw CancellationError()
  }

  func waitUntilPresent() async throws {
    while watchedDestinations.isEmpty { try await changed.value }
  }

  /// Returns once nobody has watched for a while.
  func waitUntilGone() async throws {
    repeat {
      while !watchedDestinations.isEmpty { try await changed.value }
    } while try await within(Self.linger, { try await self.waitUntilPresent() }) != nil
  }

  private func set(isWatched: Bool, at destination: Int) {
    if isWatched { watchedDestinations.insert(destination) } else { watchedDestinations.remove(destination) }
    changed.succeed(())
    changed = Promise()
  }
}

enum OnDemandError: DescribedError {
  case foreignServer(String)
  case pipe(String)

  var description: String {
    let name = option("on-demand", swift: "PublishJob.isOnDemand")
    return switch self {
    case .foreignServer(let url):
      "\(name) needs a server in this process, which knows who watches, and \(withoutSecrets(url)) is not one. "
        + "Leave out \(option("to", swift: "PublishJob.destinations")), so that the job hosts the room."
    case .pipe(let source):
      "\(name) cannot close and reopen \(source.quoted), which is a pipe. Name its program as exec:COMMAND instead."
    }
  }
}
