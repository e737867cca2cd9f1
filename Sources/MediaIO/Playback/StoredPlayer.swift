import Basics

/// Paces sources that could be read at any speed. Each starts where the longest track of the one before ended.
struct StoredPlayer {
  /// Playing that is later than this slips, instead of rushing to catch up.
  private static let maxDelay = Duration.milliseconds(500)
  /// How long a still picture lasts in a list of sources.
  private static let stillLength = Duration.seconds(5)
  private static let silenceLength = Duration.milliseconds(20)

  private let context: Player.Context
  private let repeater = FrameRepeater()
  /// When playing began. The other times here count from it.
  private var origin: Instant?
  private var audioEnd = Duration.zero
  private var videoEnd = Duration.zero
  private var nextRepeat: Duration?
  private var startsSource = true
  private var lastSize = VideoSize(width: 640, height: 480)

  init(_ context: Player.Context) { self.context = context }

  mutating func play() throws(SourceError) {
    repeat {
      for source in context.list.sources {
        do {
          guard try play(context.list.open(source), named: source.description) else { return }
        } catch {
          if context.list.interrupter.isStopped { return }
          throw error
        }
      }
    } while context.loops
    _ = wait(for: max(audioEnd, videoEnd))
  }

  /// This and the functions below return false when playing is over for good.
  private mutating func play(_ reader: any SourceReader, named name: String) throws(SourceError) -> Bool {
    let start = max(audioEnd, videoEnd)
    let hasVideo = reader.summary.kinds.contains(.video)
    guard let first = try reader.next(context.outlet.decodingNeed) else { throw .nothingDecoded(name: name) }
    var next = Optional(first)
    var count = 0
    startsSource = true
    while let frame = next {
      let position = max(.zero, frame.time - first.time)
      report(position, of: reader.summary.duration)
      guard play(frame, at: start + position, blacksOut: !hasVideo) else { return false }
      next = try reader.next(context.outlet.decodingNeed)
      count += 1
    }
    guard count == 1, case .video(var still) = first else { return true }
    still.frameRate = FrameRepeater.frameRate
    while context.list.sources.count == 1 || videoEnd - start < Self.stillLength {
      report(videoEnd - start, of: nil)
      guard play(.video(still), at: videoEnd, blacksOut: false) else { return false }
    }
    return true
  }

  private mutating func play(_ frame: SourceFrame, at time: Duration, blacksOut: Bool) -> Bool {
    // Frames come in order of time, so any gap in the audio before this one is real.
    let minGap = frame.kind == .audio ? .milliseconds(5) : Self.silenceLength
    while context.kinds.contains(.audio), time - audioEnd >= minGap {
      let length = Int(min(time - audioEnd, Self.silenceLength).ticks(rate: AudioFrame.sampleRate))
      guard send(.audio(.silence(length: length, captureTime: .zero)), at: audioEnd) else { return false }
    }
    if blacksOut, context.kinds.contains(.video), time >= videoEnd {
      let black = VideoSample(picture: .black(size: lastSize, captureTime: .zero), frameRate: FrameRepeater.frameRate)
      guard send(.video(black), at: time) else { return false }
    }
    return send(frame, at: time)
  }

  private mutating func send(_ frame: SourceFrame, at time: Duration) -> Bool {
    guard repeatVideo(until: time), let captureTime = wait(for: time) else { return false }
    guard case .video(var sample) = frame else {
      frame.send(to: context.outlet, at: captureTime)
      audioEnd = time + frame.duration
      return true
    }
    sample.followsGap = sample.followsGap || startsSource
    startsSource = false
    context.outlet.send(sample.at(captureTime))
    videoEnd = time + frame.duration
    lastSize = sample.size
    // A repeat has to be encoded.
    guard context.list.options.copy != .always || sample.original == nil else {
      nextRepeat = nil
      return true
    }
    repeater.note(sample)
    nextRepeat = time + FrameRepeater.minRest
    return true
  }

  /// A copied track stays as it is for as long as nobody needs a key frame.
  private mutating func repeatVideo(until end: Duration) -> Bool {
    while let time = nextRepeat, time + .milliseconds(1) < end {
      guard let captureTime = wait(for: time) else { return false }
      nextRepeat = time + FrameRepeater.interval
      if let codec = repeater.codec, context.outlet.decodingNeed(whenOffered: codec) == .none { continue }
      if let sample = repeater.repeated() { context.outlet.send(sample.at(captureTime)) }
    }
    return true
  }

  private func report(_ position: Duration, of length: Duration?) {
    guard context.index == 0 else { return }
    context.status.updateQuietly {
      $0.position = position
      $0.length = length
    }
  }

  /// Returns that time on the machine's clock, or nil when playing is over for good.
  private mutating func wait(for time: Duration) -> Instant? {
    var origin = origin ?? .now
    defer { self.origin = origin }
    let interrupter = context.list.interrupter
    if context.status.read({ $0.isPaused }) {
      let start = Instant.now
      _ = context.status.wait { $0.isPaused && !interrupter.isStopped ? nil : true }
      origin += .now - start
    }
    let isPastLimit = context.limit.map { time >= $0 - .microseconds(500) } == true
    let due = context.pace == .realTime ? origin + min(time, context.limit ?? time) : .zero
    guard interrupter.sleep(until: due), !isPastLimit else { return nil }
    let delay = Instant.now - (origin + time)
    if context.pace == .realTime, delay > Self.maxDelay { origin += delay }
    return origin + time
  }
}
