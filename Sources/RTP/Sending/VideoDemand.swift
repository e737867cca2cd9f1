/// What each video stream of a connection would like to send, in bits per second. Nil is not known yet.
struct VideoDemand {
  let rates: [Int?]

  var total: Int { rates.reduce(0) { $0 + ($1 ?? 0) } }

  /// A max-min fair share: streams that need less than an equal share keep what they use, and the rest is divided evenly.
  func share(of limit: Int, for stream: Int) -> Int {
    var left = limit
    var sharers = rates.count
    let others = rates.indices.filter { $0 != stream }.compactMap { rates[$0] }
    for rate in others.sorted() where rate < left / sharers {
      left -= rate
      sharers -= 1
    }
    return left / sharers
  }
}
