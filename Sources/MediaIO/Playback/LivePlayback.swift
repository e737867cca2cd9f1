import Basics

/// Passes on a source that sets its own pace. One that is absent or stalls is retried for ever, behind a filler picture.
final class LivePlayback: Sendable {
  private struct Progress {
    var lastItem: Instant?
    var lastPicture: (time: Instant, sample: VideoSample)?
    var lastError: SourceError?
  }

  private static let retryInterval = Duration.milliseconds(250)
  private static let silenceBeforeFiller = Duration.milliseconds(1500)
  private static let fillerRate = 5.0

  private let stage: Player.Stage
  private let source: Source
  private let interrupter: Interrupter
  private let progress = Monitor(Progress())

  init(_ stage: Player.Stage) {
    (self.stage, source, interrupter) = (stage, stage.feed.sources[0], stage.feed.interrupter)
    if case .failure(let reason) = stage.feed.summaries[0] { progress.update { $0.lastError = reason } }
  }

  /// Reading can block for seconds, so a second thread watches the time.
  func play() throws {
    try startThread(named: "filler") { self.watch() }
    while !interrupter.isStopped {
      do {
        try pass(stage.feed.open(source))
        guard source.kindsWhileAbsent != nil else { return }
        progress.update { $0.lastError = .stalled(name: source.description) }
      } catch {
        guard source.kindsWhileAbsent != nil || interrupter.isStopped else { throw error }
        progress.update { $0.lastError = error }
      }
      _ = interrupter.sleep(until: .now + Self.retryInterval)
    }
  }

  private func pass(_ reader: any SourceReader) throws(SourceError) {
    var (clock, followsGap) = (LiveClock(), true)
    while !interrupter.isStopped, var item = try reader.next(stage.outlet.pictureNeed) {
      let (now, length) = (Instant.now, item.kind == .audio ? item.duration : .zero)
      let time = clock.time(of: item.time + length, kind: item.kind, arrivedAt: now) - length
      let isPaused = stage.status.read { $0.isPaused }
      progress.update { ($0.lastItem, $0.lastError) = (now, nil) }
      if case .video(var sample) = item {
        (sample.followsGap, followsGap) = (followsGap, isPaused)
        item = .video(sample)
        if sample.original != nil { (reader as? StreamReader)?.keep(under: stage.outlet.videoLimit) }
        progress.update { $0.lastPicture = (now, sample) }
      }
      if !isPaused { item.send(to: stage.outlet, at: time) }
    }
  }

  private func watch() {
    let start = Instant.now
    var filler: VideoFrame?
    repeat {
      let (now, seen) = (Instant.now, progress.read { $0 })
      // After a loss, a remote stream has to wait for its next key frame.
      let maxWait = max(
        Self.silenceBeforeFiller * (source.isRemote ? 2 : 1),
        seen.lastPicture.map { SourceItem.video($0.sample).duration * 3 } ?? .zero)
      let reason =
        seen.lastError ?? (now - (seen.lastItem ?? start) > maxWait ? .stalled(name: source.description) : nil)
      let isPaused = report(reason, position: now - start)
      let lacksPictures = seen.lastError != nil || now - (seen.lastPicture?.time ?? start) > maxWait
      if stage.kinds.contains(.video), lacksPictures, !isPaused {
        let size = PictureShape(limit: .hd).size(for: seen.lastPicture?.sample.size ?? stage.feed.options.preferredSize)
        if filler?.size != size { filler = Self.noSignal(size: size) }
        if let filler { stage.outlet.send(VideoSample(picture: filler, frameRate: Self.fillerRate).at(now)) }
      }
      if let limit = stage.limit, now - start >= limit { interrupter.stop() }
    } while interrupter.sleep(
      until: earliest(.now + .seconds(1 / Self.fillerRate), stage.limit.map { start + $0 }) ?? .now)
  }

  /// Logs each change, and returns whether playback is paused.
  private func report(_ reason: SourceError?, position: Duration) -> Bool {
    let (previous, isPaused) = stage.status.update { status in
      defer { status.absences[stage.index] = reason }
      if stage.index == 0 { status.position = position }
      return (status.absences[stage.index], status.isPaused)
    }
    if reason != previous, !interrupter.isStopped {
      if let reason {
        Log.warning("No signal, and trying again. \(reason)")
      } else {
        Log.info("\(source.description.quoted) is delivering.")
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
