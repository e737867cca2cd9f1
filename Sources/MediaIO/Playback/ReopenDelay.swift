import Basics

/// How long a live source is left alone before it is opened again.
struct ReopenDelay {
  private static let usual = Duration.milliseconds(250)
  private static let forProgram = Duration.seconds(1)
  /// Many cameras lock an account after five failed logins.
  private static let afterRefusedLogin = Duration.seconds(5)...Duration.seconds(600)
  private static let growth = 4

  private var nextLoginDelay = afterRefusedLogin.lowerBound

  mutating func delay(after failure: SourceError?, of source: Source) -> Duration {
    guard failure?.isRefusedLogin == true else { return source.isProgram ? Self.forProgram : Self.usual }
    defer { nextLoginDelay = min(nextLoginDelay * Self.growth, Self.afterRefusedLogin.upperBound) }
    return nextLoginDelay
  }

  mutating func noteOpened() { self = ReopenDelay() }
}
