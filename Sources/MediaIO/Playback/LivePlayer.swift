import Basics

/// Passes on a source that goes on in real time. One that is absent or stalls is retried for ever, behind a card.
final class LivePlayer: Sendable {
  private struct Progress {
    var lastFrame: Instant?
    var lastVideo: (arrival: Instant, size: VideoSize)?
    var videoInterval = Duration.zero
    var lastSentVideo = Instant.zero
    var failure: SourceError?
    /// A pipe may rightly fall silent, as one from a screen recorder does.
    var repeater: FrameRepeater?
  }

  private static let minSilence = Duration.milliseconds(1500)
  private static let maxVideoInterval = Duration.seconds(10)
  private static let maxRest = Duration.seconds(10)
  /// A source that comes in bursts slips if it is later than this, and jumps if it is further ahead.
  private static let pacingRange = Duration.milliseconds(-500)...Duration.seconds(10)

  private let context: Player.Context
  private let interrupter: Interrupter
  private let progress = Monitor(Progress())

  init(_ context: Player.Context) {
    self.context = context
    interrupter = context.list.interrupter
    progress.update { $0.failure = context.list.firstFailure }
  }

  /// Of several streams, each takes over when the one before it ends or fails.
  func play() throws {
    // Reading can block for seconds, so a second thread watches the time.
    try startThread(named: "filler") { self.watch() }
    let sources = context.list.sources
    var index = 0
    var reopening = ReopenDelay()
    var failure = context.list.firstFailure
    var isChecked = failure != nil
    while !interrupter.isStopped {
      let source = sources[index]
      if !isChecked {
        do {
          let reader = try context.list.open(source)
          reopening.noteOpened()
          if reader.summary.isLiveAudioPipe { try passBursts(reader) } else { try pass(reader) }
          guard source.kindsWhileAbsent != nil else { return }
          failure = reader.summary.isLive ? .stalled(name: source.description) : nil
        } catch {
          guard source.kindsWhileAbsent != nil || interrupter.isStopped else { throw error }
          failure = error
        }
      }
      isChecked = false
      progress.update { $0.failure = failure }
      _ = interrupter.sleep(until: .now + reopening.delay(after: failure, of: source))
      index = (index + 1) % sources.count
    }
  }

  private func pass(_ reader: any SourceReader) throws(SourceError) {
    let summary = reader.summary
    let needsPacing = summary.comesInBursts || !summary.isLive
    // The audio's timeline is set by its first frame, so an old one would keep it out of step with the video.
    let dropsOldAudio = !needsPacing && summary.kinds.count == 2 && !(reader is RemoteReader)
    var clock = LiveClock()
    var pacingOffset: Duration?
    var followsGap = true
    var lastVideoStamp: Instant?
    var pauses = ReadingPauses()
    var isDecoding = false
    var nextRead: Instant?
    progress.update { $0.repeater = summary.isPipe ? FrameRepeater() : nil }
    while nextRead.take().map(interrupter.sleep) ?? !interrupter.isStopped {
      let asked = Instant.now
      guard let frame = try reader.next(context.outlet.decodingNeed) else { return }
      if needsPacing { wait(for: frame.time, offset: &pacingOffset) }
      let now = Instant.now
      if reader.hasCommonClock { clock.noteCommonClock() }
      let length = frame.kind == .audio ? frame.duration : .zero
      let time = clock.time(of: frame.time + length, kind: frame.kind, arrivedAt: now) - length
      // Pictures that come at once would overflow the encoder's queue.
      if case .video(let sample) = frame { isDecoding = sample.picture != nil }
      if summary.canBeReadLate, !isDecoding {
        nextRead = pauses.pause(after: frame.kind, readIn: now - asked, isOnTime: clock.isOnTime(frame.kind), at: now)
        if nextRead != nil, !context.outlet.mayWait { nextRead = nil }
      }
      let isPaused = context.status.read { $0.isPaused }
      progress.updateQuietly {
        $0.lastFrame = now
        $0.failure = nil
      }
      guard case .video(var sample) = frame else {
        let isOld = dropsOldAudio && clock.isInBacklog(.audio, at: now)
        if !isPaused, !isOld { send(audio: frame, at: time) }
        continue
      }
      progress.updateQuietly {
        $0.lastVideo = (now, sample.size)
        $0.videoInterval = max(frame.duration, frame.time - (lastVideoStamp ?? frame.time))
        $0.repeater?.note(sample)
      }
      lastVideoStamp = frame.time
      sample.followsGap = sample.followsGap || followsGap
      followsGap = isPaused
      if sample.original != nil { (reader as? RemoteReader)?.keep(under: context.outlet.videoLimit) }
      if !isPaused { send(sample, at: time) }
    }
  }

  private func passBursts(_ reader: any SourceReader) throws(SourceError) {
    var pacer = BurstPacer(skipsBacklog: !reader.summary.hasPaused, at: .now)
    var lastCut = context.status.read { $0.lastCut }
    progress.update { $0.repeater = FrameRepeater() }
    var asked = Instant.now
    while !interrupter.isStopped, let frame = try reader.next(context.outlet.decodingNeed) {
      let now = Instant.now
      let status = context.status.read { $0 }
      if let cut = status.lastCut, cut != lastCut { pacer.cut(at: cut) }
      lastCut = status.lastCut
      progress.updateQuietly {
        $0.lastFrame = now
        $0.failure = nil
      }
      if let time = pacer.time(ofFrameLasting: frame.duration, readIn: now - asked, at: now) {
        _ = interrupter.sleep(until: time)
        if !status.isPaused { send(audio: frame, at: time - frame.duration) }
      }
      asked = .now
    }
  }

  private func send(audio frame: SourceFrame, at time: Instant) {
    guard case .audio(var heard) = frame, let canceller = context.list.options.echoCanceller else {
      return frame.send(to: context.outlet, at: time)
    }
    heard.captureTime = time
    let cleaned = canceller.removeEcho(from: heard)
    if cleaned.length > 0 { context.outlet.send(cleaned) }
  }

  private func wait(for stamp: Instant, offset: inout Duration?) {
    let now = Instant.now
    if let offset, Self.pacingRange.contains(stamp + offset - now) {
      _ = interrupter.sleep(until: stamp + offset)
    } else {
      offset = now - stamp
    }
  }

  /// Times only rise, although the clock may date a frame back, and the two threads take turns.
  private func send(_ sample: VideoSample, at time: Instant) {
    let time = progress.updateQuietly { progress in
      progress.lastSentVideo = max(time, progress.lastSentVideo + .milliseconds(1))
      return progress.lastSentVideo
    }
    context.outlet.send(sample.at(time))
  }

  private func watch() {
    let source = context.list.sources[0]
    let start = Instant.now
    var card: VideoFrame?
    var nextTurn: Instant
    repeat {
      let now = Instant.now
      let seen = progress.read { $0 }
      // After a loss, a remote stream has to wait for its next key frame.
      let maxSilence = max(
        Self.minSilence * (source.isRemote ? 2 : 1), min(seen.videoInterval, Self.maxVideoInterval) * 3)
      let mayRest = seen.repeater != nil && seen.failure == nil
      let isSilent = now - (seen.lastFrame ?? start) > (mayRest ? Self.maxRest : maxSilence)
      let isPaused = report(
        seen.failure ?? (isSilent ? .stalled(name: source.description) : nil), position: now - start)
      let videoAge = now - (seen.lastVideo?.arrival ?? start)
      if context.kinds.contains(.video), !isPaused {
        if mayRest, seen.lastVideo != nil {
          let repeated = videoAge > FrameRepeater.minRest ? progress.updateQuietly { $0.repeater?.repeated() } : nil
          if let repeated { send(repeated, at: now) }
        } else if seen.failure != nil || videoAge > maxSilence {
          let size = VideoShape(limit: .hd).size(for: seen.lastVideo?.size ?? context.list.options.preferredSize)
          if card?.size != size { card = Self.noSignal(size: size) }
          if let card { send(VideoSample(picture: card, frameRate: FrameRepeater.frameRate), at: now) }
        }
      }
      if let limit = context.limit, now - start >= limit { interrupter.stop() }
      nextTurn = .now + FrameRepeater.interval
      if let limit = context.limit { nextTurn = min(nextTurn, start + limit) }
    } while interrupter.sleep(until: nextTurn)
  }

  /// Logs each change, and returns whether playing is paused.
  private func report(_ reason: SourceError?, position: Duration) -> Bool {
    let (previous, isPaused) = context.status.update { status in
      defer { status.absences[context.index] = reason }
      if context.index == 0 { status.position = position }
      return (status.absences[context.index], status.isPaused)
    }
    // Each of several streams fails in its own words, which would be a change at every try.
    let isNews = context.list.sources.count == 1 ? reason != previous : (reason == nil) != (previous == nil)
    if isNews, !interrupter.isStopped {
      if let reason {
        Log.warning("No signal, and trying again. \(reason)")
      } else {
        Log.info("\(context.list.name.quoted) is delivering.")
      }
    }
    return isPaused
  }

  private static func noSignal(size: VideoSize) -> VideoFrame {
    var canvas = Canvas(.black(size: size, captureTime: .zero))
    canvas.fill(x: 0, y: 0, width: size.width, height: size.height, (40, 190, 118))
    canvas.write("NO SIGNAL", middle: size.height / 2, share: 0.7, Canvas.white)
    return canvas.picture
  }
}
