import Basics

/// A publisher that crashes leaves its endpoint behind, and takes its place when it returns.
extension KurentoClient {
  /// Kurento takes up to 4 s to see that media has stopped.
  private nonisolated static let maxWaitForSilence = Duration.seconds(6)
  private static let silenceInterval = Duration.milliseconds(250)

  /// Releases an endpoint that has this user's tag. One that goes on sending belongs to a namesake, and is left alone.
  func release(leftover endpoint: KurentoID, of user: String) async throws {
    let untilSilent = SteadyRetries(every: Self.silenceInterval) {
      $0.error as? KurentoError == .nameTaken(user) && $0.elapsed < Self.maxWaitForSilence
    }
    try await retrying(untilSilent) {
      if try await isSending(endpoint) == true { throw KurentoError.nameTaken(user) }
    }
    Log.info("An endpoint that \(user.quoted) left behind is replaced.")
    try await release(endpoint)
  }
}
