import Basics
import PeerRuntime

/// Holds new TCP connections until their first frame says which session they are for. It works on one loop.
final class TCPGreeter: @unchecked Sendable {
  /// The oldest makes way for a further one.
  private static let maxWaiting = 256
  private static let maxWait = Duration.seconds(5)

  private let directory: SessionDirectory
  private let loop: MediaLoop
  private var waiting: [(link: TCPLink, timer: LoopTimer)] = []

  init(directory: SessionDirectory, on loop: MediaLoop) {
    self.directory = directory
    self.loop = loop
  }

  func adopt(_ descriptor: Int32) { loop.post { self.greet(TCPLink(adopting: descriptor)) } }

  func close() {
    loop.post { [self] in while let link = waiting.first?.link { dismiss(link) } }
  }

  private func greet(_ link: TCPLink) {
    if waiting.count == Self.maxWaiting { dismiss(waiting[0].link) }
    let timer = LoopTimer(on: loop) { self.dismiss(link) }
    timer.set(to: loop.now + Self.maxWait)
    waiting.append((link, timer))
    link.watch(on: loop) { [self] isOver in
      guard let frame = link.reader.first else { return isOver ? dismiss(link) : () }
      guard !isOver, let (session, _) = frame.withUnsafeBytes({ directory.answer($0, on: link.tuple) }) else {
        return dismiss(link)
      }
      stopWaiting(for: link)
      session.loop.post { session.adopt(link) }
    }
  }

  private func dismiss(_ link: TCPLink) {
    stopWaiting(for: link)
    link.close()
  }

  private func stopWaiting(for link: TCPLink) {
    link.stopWatching()
    if let index = waiting.firstIndex(where: { $0.link === link }) { waiting.remove(at: index).timer.cancel() }
  }
}
