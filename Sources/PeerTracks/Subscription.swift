import RTP

/// A subscriber's link back to its source. It lasts until it is cancelled, even if it is let go.
package struct Subscription: Sendable {
  /// Tells the source what the subscriber's path can carry.
  package var report: @Sendable (PathReport) -> Void
  /// Batches that are already on their way may still arrive.
  package let cancel: @Sendable () -> Void

  package init(report: @escaping @Sendable (PathReport) -> Void = { _ in }, cancel: @escaping @Sendable () -> Void) {
    self.report = report
    self.cancel = cancel
  }
}
