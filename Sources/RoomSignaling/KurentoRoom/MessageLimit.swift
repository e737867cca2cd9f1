/// The largest message that a Room or Tree server takes, in bytes.
enum MessageLimit {
  /// Kurento 6.6 closes the socket on a larger one.
  static let kurento = 8192
  static let embedded = 256 << 10
}
