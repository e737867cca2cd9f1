import Basics
import FoundationEssentials
import Glibc
import PeerRuntime
import Synchronization

/// Measures this process, so that its own limits are not taken for the server's.
final class GeneratorMonitor: Sendable {
  struct Reading {
    var seconds = 0.0
    /// In milliseconds, by which a media loop or the control thread was late for a piece of work.
    var lags: [Double] = []
    /// In percent of one core.
    var cpu = 0.0
    var busiestLoop = 0.0
    /// Datagrams that reached this machine, and that the kernel dropped for want of buffer.
    var drops = 0
    var receiveBuffer: Int?
  }

  private struct State {
    var time = Instant.now
    var cpu = processorTime(CLOCK_PROCESS_CPUTIME_ID)
    var loops: [Int: (before: Double, now: Double)] = [:]
    var lags: [Double] = []
    /// By the kernel's number for the socket.
    var drops: [UInt64: UInt32] = [:]
  }

  private static let probeInterval = Duration.milliseconds(50)
  // From Linux's asm-generic/socket.h and sock_diag.h, which Glibc does not pass on.
  private static let (memoryOption, cookieOption): (Int32, Int32) = (55, 57)
  private static let (bufferField, dropsField) = (1, 8)

  private let state = Mutex(State())

  /// Lag counts from when a probe was due, so it shows too when the whole process gets no processor.
  func watch(for span: Duration) async throws {
    let end = Instant.now + span
    while case let due = Instant.now + Self.probeInterval, due < end + Self.probeInterval / 2 {
      try await Task.sleep(for: Self.probeInterval)
      Task { @ControlActor in state.withLock { $0.lags.append((.now - due).inMilliseconds) } }
      for (index, loop) in MediaLoop.pool.enumerated() {
        loop.post { [self] in
          let used = processorTime(CLOCK_THREAD_CPUTIME_ID)
          state.withLock { state in
            state.lags.append((.now - due).inMilliseconds)
            state.loops[index] = (state.loops[index]?.before ?? used, used)
          }
        }
      }
    }
  }

  /// Of the time since the last.
  func takeReading() -> Reading {
    let sockets = Self.sockets
    let now = Instant.now
    let cpu = processorTime(CLOCK_PROCESS_CPUTIME_ID)
    return state.withLock { state in
      var reading = Reading(seconds: max(0.001, (now - state.time).inSeconds), lags: state.lags)
      reading.cpu = 100 * (cpu - state.cpu) / reading.seconds
      reading.busiestLoop = 100 * (state.loops.values.map { $0.now - $0.before }.max() ?? 0) / reading.seconds
      for (cookie, socket) in sockets where socket.drops != state.drops[cookie] ?? 0 {
        reading.drops += Int(socket.drops &- (state.drops[cookie] ?? 0))
        reading.receiveBuffer = socket.buffer
      }
      state = State(
        time: now, cpu: cpu, loops: state.loops.mapValues { ($0.now, $0.now) }, drops: sockets.mapValues(\.drops))
      return reading
    }
  }

  /// Every datagram socket of the process, since libnice keeps some of its own to itself.
  private static var sockets: [UInt64: (drops: UInt32, buffer: Int)] {
    let names = (try? FileManager.default.contentsOfDirectory(atPath: "/proc/self/fd")) ?? []
    return names.compactMap { Int32($0) }.reduce(into: [:]) { sockets, descriptor in
      func option<Word: FixedWidthInteger>(_ name: Int32, count: Int = 1, of _: Word.Type) -> [Word]? {
        var words = [Word](repeating: 0, count: count)
        var size = socklen_t(count * Word.bitWidth / 8)
        return words.withUnsafeMutableBytes { getsockopt(descriptor, SOL_SOCKET, name, $0.baseAddress, &size) } == 0
          ? words : nil
      }
      guard option(SO_TYPE, of: UInt32.self) == [SOCK_DGRAM.rawValue],
        let cookie = option(cookieOption, of: UInt64.self),
        let memory = option(memoryOption, count: dropsField + 1, of: UInt32.self)
      else { return }
      sockets[cookie[0]] = (memory[dropsField], Int(memory[bufferField]))
    }
  }
}

private func processorTime(_ clock: clockid_t) -> Double {
  var time = timespec()
  clock_gettime(clock, &time)
  return Double(time.tv_sec) + Double(time.tv_nsec) / 1e9
}

/// The generator over a whole run.
package struct GeneratorSummary: Sendable {
  private static let busyShare = 90.0
  private static let (highLag, maxLag) = (50.0, 500.0)

  package private(set) var localDrops = 0
  package private(set) var highestCPU = 0.0
  /// Frames that the encoder had no time for.
  var framesDropped = 0
  private var seconds = 0.0
  private var cpuSeconds = 0.0
  private var saturatedSeconds = 0.0
  private var receiveBuffer: Int?

  package var meanCPU: Double { 100 * cpuSeconds / max(0.001, seconds) }

  mutating func add(_ reading: GeneratorMonitor.Reading) {
    localDrops += reading.drops
    receiveBuffer = reading.receiveBuffer ?? receiveBuffer
    seconds += reading.seconds
    cpuSeconds += reading.cpu / 100 * reading.seconds
    guard reading.seconds > 0.5 else { return }
    highestCPU = max(highestCPU, reading.cpu)
    if max(reading.busiestLoop, reading.cpu / Double(processorCount)) > Self.busyShare {
      saturatedSeconds += reading.seconds
    }
  }

  /// Each way in which the generator, and not the server, was the limit.
  func limits(lags: Samples?, framesSent: Int) -> [String] {
    var limits: [String] = []
    if let receiveBuffer {
      limits.append(
        "This machine dropped \(localDrops) packets, in receive buffers of \(receiveBuffer >> 10) KiB. "
          + "Raise net.core.rmem_max to 1048576, or use fewer clients here.")
    }
    if saturatedSeconds > 1.5 {
      limits.append("Its processors or a media loop were full for \(saturatedSeconds.fixed(0)) s. Use more machines.")
    }
    if let high = lags?.percentile(99), let most = lags?.highest, high > Self.highLag || most > Self.maxLag {
      limits.append(
        "Its loops ran up to \(most.fixed(0)) ms late, which adds to delay and freezes. "
          + "Use a slower \(option("ramp", swift: "ramp")), fewer clients here, or an idle machine.")
    }
    if framesDropped * 100 > framesSent {
      limits.append(
        "Its encoder had no time for \(framesDropped) pictures. Use a smaller \(option("size", swift: "Encoding.size")), or \(option("copy", swift: "Encoding.copy")) always."
      )
    }
    return limits
  }
}
