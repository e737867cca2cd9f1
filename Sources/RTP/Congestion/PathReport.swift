/// What a connection tells the source of its media about the path.
package struct PathReport: Sendable, Equatable {
  /// The most payload that may be sent, in bits per second. Nil if nothing limits it.
  package var videoLimit: Int?
  /// The same without dips that will pass, for changes that a viewer would notice, such as of size.
  package var lastingVideoLimit: Int?
  package var audioLimit: Int?
  /// The share of packets that the far end misses.
  package var loss = 0.0
  /// Whether the media goes only to recorders, which do not mind getting it a moment late.
  package var mayWait = false

  package init(videoLimit: Int? = nil, audioLimit: Int? = nil, loss: Double = 0) {
    self.videoLimit = videoLimit
    lastingVideoLimit = videoLimit
    self.audioLimit = audioLimit
    self.loss = loss
  }

  func differs(from other: PathReport) -> Bool {
    guard audioLimit == other.audioLimit, abs(loss - other.loss) < 0.02, loss > 0 || other.loss == 0 else {
      return true
    }
    return Self.differs(videoLimit, from: other.videoLimit)
      || Self.differs(lastingVideoLimit, from: other.lastingVideoLimit)
  }

  private static func differs(_ limit: Int?, from earlier: Int?) -> Bool {
    guard let limit, let earlier else { return limit != earlier }
    return abs(limit - earlier) > earlier / 40
  }
}
