import Basics

/// Paces sources that could be read at any speed. Each starts where the longest track of the one before ended.
struct StoredPlayback {
  /// Playback that is later than this slips, instead of rushing to catch up.
  private static let longestDelay = Duration.milliseconds(500)
  private static let stillRate = 5.0
  /// How long a still picture lasts in a list of sources.
  private static let stillLength = Duration.seconds(5)

  private let player: Player
  private let outlet: any MediaOutlet
  private let kinds: Set<MediaKind>
  private let limit: Duration?
  /// The moment at which the programme's time was zero.
  private var origin = Instant.now
  /// How far each track has been played, in the programme's time.
  private var ends = (audio: Duration.zero, video: Duration.zero)
  private var lastSize = VideoSize(width: 640, height: 480)

  init(player: Player, outlet: any MediaOutlet, kinds: Set<MediaKind>, limit: Duration?) {
    (self.player, self.outlet, self.kinds, self.limit) = (player, outlet, kinds, limit)
  }

  mutating func play(_ programme: Programme, loops: Bool) throws(SourceError) {
    var isFirst = true
    repeat {
      for source in programme.sources {
        do {
          let reader = try source.open(programme.options, interrupter: player.interrupter)
          if isFirst { (origin, isFirst) = (.now, false) }
          guard try play(reader, named: source.description, isAlone: programme.sources.count == 1) else { return }
        } catch {
          if player.interrupter.isStopped { return }
          throw error
        }
      }
    } while loops
    _ = wait(for: max(ends.audio, ends.video))
  }

  /// Returns false when playback is over for good.
  private mutating func play(_ reader: any SourceReader, named name: String, isAlone: Bool) throws(SourceError) -> Bool
  {
    let (start, hasVideo) = (max(ends.audio, ends.video), reader.summary.kinds.contains(.video))
    guard let first = try reader.next(outlet.pictureNeed) else { throw .nothingDecoded(name: name) }
    var (item, count) = (Optional(first), 0)
    while let current = item {
      let position = max(.zero, current.time - first.time)
      player.state.update { ($0.position, $0.length) = (position, reader.summary.duration) }
      guard play(current, at: start + position, blacksOut: !hasVideo) else { return false }
      (item, count) = (try reader.next(outlet.pictureNeed), count + 1)
    }
    guard count == 1, case .video(var still) = first else { return true }
    still.frameRate = Self.stillRate
    while isAlone || ends.video - start < Self.stillLength {
      player.state.update { ($0.position, $0.length) = (ends.video - start, nil) }
      guard play(.video(still), at: ends.video, blacksOut: false) else { return false }
    }
    return true
  }

  private mutating func play(_ item: SourceItem, at time: Duration, blacksOut: Bool) -> Bool {
    // Items come in order of time, so any gap in the sound before this one is real.
    let smallestGap = Duration.milliseconds(item.kind == .audio ? 5 : 20)
    while kinds.contains(.audio), time - ends.audio >= smallestGap {
      let silence = AudioFrame.silence(
        length: Int(min(time - ends.audio, .milliseconds(20)).ticks(rate: AudioFrame.sampleRate)), captureTime: .zero)
      guard send(.sound(silence), at: ends.audio) else { return false }
    }
    if blacksOut, kinds.contains(.video), time >= ends.video {
      let black = VideoSample(picture: .black(size: lastSize, captureTime: .zero), frameRate: Self.stillRate)
      guard send(.video(black), at: time) else { return false }
    }
    return send(item, at: time)
  }

  private mutating func send(_ item: SourceItem, at time: Duration) -> Bool {
    guard wait(for: time) else { return false }
    item.send(to: outlet, at: origin + time)
    if case .video(let sample) = item {
      (ends.video, lastSize) = (time + item.duration, sample.size)
    } else {
      ends.audio = time + item.duration
    }
    return true
  }

  private mutating func wait(for time: Duration) -> Bool {
    let isPastLimit = limit.map { time >= $0 - .microseconds(500) } == true
    guard player.interrupter.sleep(until: origin + min(time, limit ?? time)), !isPastLimit else { return false }
    let delay = Instant.now - (origin + time)
    if delay > Self.longestDelay { origin += delay }
    return true
  }
}
