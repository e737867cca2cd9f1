import Basics
import Glibc

/// One piece of a source. A reader states its time on the source's own clock, and the player moves it to the machine's.
enum SourceItem {
  case video(VideoSample)
  case sound(AudioFrame)
  case opus(EncodedFrame)

  var kind: MediaKind { if case .video = self { .video } else { .audio } }

  var time: Instant {
    switch self {
    case .video(let sample): sample.captureTime
    case .sound(let sound): sound.captureTime
    case .opus(let packet): packet.captureTime
    }
  }

  var duration: Duration {
    switch self {
    case .video(let sample): .seconds(1 / sample.frameRate.clamped(to: 0.1...1000))
    case .sound(let sound): sound.duration
    case .opus(let packet): packet.soundDuration ?? .zero
    }
  }

  func send(to outlet: any MediaOutlet, at time: Instant) {
    switch self {
    case .video(let sample):
      outlet.send(sample.at(time))
    case .sound(var sound):
      sound.captureTime = time
      outlet.send(sound)
    case .opus(var packet):
      packet.captureTime = time
      outlet.send(opus: packet)
    }
  }
}

typealias PictureDemand = (MediaCodec) -> PictureNeed

/// An open source. One thread at a time uses it.
protocol SourceReader: AnyObject {
  var summary: SourceSummary { get }
  /// Blocks for the next item, and returns nil at the end. A stored source yields its items in order of time.
  func next(_ demand: PictureDemand) throws(SourceError) -> SourceItem?
}

/// What a source holds, and what becomes of each track.
package struct SourceSummary: Sendable {
  package struct Track: Sendable {
    package var kind: MediaKind
    /// FFmpeg's name for it.
    package var codec: String
    /// Such as the size and rate.
    package var details: String
    /// The codec that it is copied as, or nil if it is encoded.
    package var copiedAs: MediaCodec?
    package var reason: String

    /// One line for a person. The far end may have chosen another codec than the one that could be copied.
    package func explanation(sentAs sent: MediaCodec) -> String {
      let why = copiedAs == nil || copiedAs == sent ? reason : "the far end does not take \(codec)"
      return "\(kind): \(codec), \(details); \(copiedAs == sent ? "copied" : "encoded as \(sent.name)"): \(why)"
    }
  }

  package var tracks: [Track]
  package var duration: Duration?
  /// Whether the source sets the pace. Otherwise the player does.
  package var isLive = false
  /// Whether it can be read only once.
  var isPipe = false

  package var kinds: Set<MediaKind> { Set(tracks.map(\.kind)) }
}

/// Ends a source's blocking calls: for good once stopped, or at a deadline.
final class Interrupter: Sendable {
  private let state = Monitor<(isStopped: Bool, deadline: Instant?)>((false, nil))
  private let tasks = Monitor<[Task<Void, Never>]>([])

  var isStopped: Bool { state.read { $0.isStopped } }
  var shouldGiveUp: Bool { state.read { $0.isStopped || $0.deadline.map { .now > $0 } == true } }

  func stop() {
    state.update { $0.isStopped = true }
    for task in tasks.read({ $0 }) { task.cancel() }
  }

  /// Runs a source's async work, which stopping cancels.
  func run(_ work: @escaping @Sendable () async -> Void) {
    tasks.update { $0.append(Task(operation: work)) }
    if isStopped { stop() }
  }

  /// Stops, and returns once that work has said its goodbyes.
  func close() async {
    stop()
    for task in tasks.read({ $0 }) { await task.value }
  }

  func allow(_ time: Duration?) { state.update { $0.deadline = time.map { .now + $0 } } }

  /// Returns false on giving up. An error or the end counts as input, which the read then reports.
  func waitForInput(on descriptor: Int32) -> Bool {
    var watched = pollfd(fd: descriptor, events: Int16(POLLIN), revents: 0)
    while !shouldGiveUp { if poll(&watched, 1, 100) > 0 { return true } }
    return false
  }

  /// Returns false if stopped meanwhile.
  func sleep(until time: Instant) -> Bool { state.wait(until: time) { $0.isStopped ? false : nil } ?? true }
}
