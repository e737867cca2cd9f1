/// What a connection tells the source of its media about the path.
package struct PathReport: Sendable, Equatable {
  /// The most payload that may be sent, in bits per second. Nil if nothing limits it.
  package var videoLimit: Int?
  package var audioLimit: Int?
  /// The share of packets that the far end misses.
  package var loss = 0.0

  package init(videoLimit: Int? = nil, audioLimit: Int? = nil, loss: Double = 0) {
    (self.videoLimit, self.audioLimit, self.loss) = (videoLimit, audioLimit, loss)
  }

  func differs(from other: PathReport) -> Bool {
    guard audioLimit == other.audioLimit, abs(loss - other.loss) < 0.02, loss > 0 || other.loss == 0 else {
      return true
    }
    guard let videoLimit, let earlier = other.videoLimit else { return videoLimit != other.videoLimit }
    return abs(videoLimit - earlier) > earlier / 40
  }
}
