import Basics

/// Paces sources that could be read at any speed. Each starts where the longest track of the one before ended.
struct StoredPlayback {
  /// Playback that is later than this slips, instead of rushing to catch up.
  private static let maxDelay = Duration.milliseconds(500)
  private static let stillRate = 5.0
  /// How long a still picture lasts in a list of sources.
  private static let stillLength = Duration.seconds(5)

  private let stage: Player.Stage
  /// The moment at which the programme's time was zero.
  private var origin = Instant.now
  /// How far each track has been played, in the programme's time.
  private var ends = (audio: Duration.zero, video: Duration.zero)
  private var startsSource = true
  private var lastSize = VideoSize(width: 640, height: 480)

  init(_ stage: Player.Stage) { self.stage = stage }

  mutating func play() throws(SourceError) {
    var isFirst = true
    repeat {
      for source in stage.feed.sources {
        do {
          let reader = try stage.feed.open(source)
          if isFirst { (origin, isFirst) = (.now, false) }
          guard try play(reader, named: source.description, isAlone: stage.feed.sources.count == 1) else { return }
        } catch {
          if stage.feed.interrupter.isStopped { return }
          throw error
        }
      }
    } while stage.loops
    _ = wait(for: max(ends.audio, ends.video))
  }

  /// Returns false when playback is over for good.
  private mutating func play(_ reader: any SourceReader, named name: String, isAlone: Bool) throws(SourceError) -> Bool
  {
    let (start, hasVideo) = (max(ends.audio, ends.video), reader.summary.kinds.contains(.video))
    guard let first = try reader.next(stage.outlet.pictureNeed) else { throw .nothingDecoded(name: name) }
    var (item, count) = (Optional(first), 0)
    startsSource = true
    while let current = item {
      let position = max(.zero, current.time - first.time)
      report(position, of: reader.summary.duration)
      guard play(current, at: start + position, blacksOut: !hasVideo) else { return false }
      (item, count) = (try reader.next(stage.outlet.pictureNeed), count + 1)
    }
    guard count == 1, case .video(var still) = first else { return true }
    still.frameRate = Self.stillRate
    while isAlone || ends.video - start < Self.stillLength {
      report(ends.video - start, of: nil)
      guard play(.video(still), at: ends.video, blacksOut: false) else { return false }
    }
    return true
  }

  private mutating func play(_ item: SourceItem, at time: Duration, blacksOut: Bool) -> Bool {
    // Items come in order of time, so any gap in the sound before this one is real.
    let smallestGap = Duration.milliseconds(item.kind == .audio ? 5 : 20)
    while stage.kinds.contains(.audio), time - ends.audio >= smallestGap {
      let silence = AudioFrame.silence(
        length: Int(min(time - ends.audio, .milliseconds(20)).ticks(rate: AudioFrame.sampleRate)), captureTime: .zero)
      guard send(.sound(silence), at: ends.audio) else { return false }
    }
    if blacksOut, stage.kinds.contains(.video), time >= ends.video {
      let black = VideoSample(picture: .black(size: lastSize, captureTime: .zero), frameRate: Self.stillRate)
      guard send(.video(black), at: time) else { return false }
    }
    return send(item, at: time)
  }

  private mutating func send(_ item: SourceItem, at time: Duration) -> Bool {
    guard wait(for: time) else { return false }
    if case .video(var sample) = item {
      (sample.followsGap, startsSource) = (startsSource, false)
      stage.outlet.send(sample.at(origin + time))
      (ends.video, lastSize) = (time + item.duration, sample.size)
    } else {
      item.send(to: stage.outlet, at: origin + time)
      ends.audio = time + item.duration
    }
    return true
  }

  private func report(_ position: Duration, of length: Duration?) {
    if stage.index == 0 { stage.status.updateQuietly { ($0.position, $0.length) = (position, length) } }
  }

  private mutating func wait(for time: Duration) -> Bool {
    if stage.status.read({ $0.isPaused }) {
      let start = Instant.now
      _ = stage.status.wait { [stage] in $0.isPaused && !stage.feed.interrupter.isStopped ? nil : true }
      origin += .now - start
    }
    let isPastLimit = stage.limit.map { time >= $0 - .microseconds(500) } == true
    let due = stage.pace == .realTime ? origin + min(time, stage.limit ?? time) : .zero
    guard stage.feed.interrupter.sleep(until: due), !isPastLimit else { return false }
    let delay = Instant.now - (origin + time)
    if delay > Self.maxDelay { origin += delay }
    return true
  }
}
