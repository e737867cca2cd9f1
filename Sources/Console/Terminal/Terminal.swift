import Basics
import Glibc

/// The one place where the console's thread blocks, so that messages and Ctrl-C are heard whatever it waits for.
final class Terminal {
  static let maxLine = 1 << 20

  let screen = Screen()
  let waker: Waker
  /// Whether a person is typing.
  let isInteractive: Bool
  /// Handles some of what has arrived, and says whether there may be more.
  var background: () -> Bool = { false }

  private var original = termios()
  private var input: ArraySlice<UInt8> = []
  private var isInputOver = false
  private var isInterrupted = false
  private var isCleaningUp = false

  init(waker: Waker, takesKeys: Bool) {
    self.waker = waker
    isInteractive = takesKeys && screen.isTerminal && tcgetattr(STDIN_FILENO, &original) == 0
  }

  func restore() {
    if isInteractive { tcsetattr(STDIN_FILENO, TCSADRAIN, &original) }
  }

  /// Waits until `take` returns something, or returns nil at the deadline.
  func wait<Value>(until deadline: Instant?, readingInput: Bool = false, for take: () throws -> Value?) throws -> Value?
  {
    while true {
      if !isCleaningUp, waker.isEnded || screen.isClosed { throw Stop.ended }
      if isInterrupted {
        isInterrupted = false
        throw Stop.interrupted
      }
      let isBusy = background()
      screen.showFoot()
      if let value = try take() { return value }
      let left = deadline.map { ($0 - .now).inMilliseconds.rounded(.up) }
      let maxWait = left.map { Int32($0.clamped(to: 0...1e6)) } ?? -1
      poll(milliseconds: isBusy ? 0 : maxWait, readingInput: readingInput || isInteractive)
      if maxWait == 0, !isInterrupted { return try take() }
    }
  }

  func pause(for span: Duration) throws { _ = try wait(until: .now + span) { Bool?.none } }

  /// Runs async work, and cancels it on Ctrl-C. Nil if it takes longer than `limit`.
  func finish<Value: Sendable>(within limit: Duration, _ work: @escaping @Sendable () async throws -> Value) throws
    -> Value?
  {
    let outcome = Promise<Value>()
    let task = Task { [waker] in
      outcome.settle(await Result(awaiting: work))
      waker.wake()
    }
    defer { task.cancel() }
    return try wait(until: .now + limit) { try outcome.result?.get() }
  }

  /// Lets `body` wait even though the console is ending.
  func cleaningUp(_ body: () -> Void) {
    let before = isCleaningUp
    isCleaningUp = true
    body()
    isCleaningUp = before
  }

  /// Nil at the end of the input.
  func nextKey() throws -> Unicode.Scalar? {
    guard let first = try nextByte() else { return nil }
    var bytes = [first]
    while bytes.count < min((~first).leadingZeroBitCount, 4),
      try wait(until: .now + .milliseconds(200), for: { input.first }).map(UTF8.isContinuation) == true
    {
      bytes.append(input.removeFirst())
    }
    return String(decoding: bytes, as: UTF8.self).unicodeScalars.first
  }

  /// A line from a pipe or a file. Nil at the end.
  func nextLine() throws -> String? {
    var bytes: [UInt8] = []
    while let byte = try input.popFirst() ?? nextByte() {
      if byte == 0x0A { return String(decoding: bytes, as: UTF8.self) }
      bytes.append(byte)
      guard bytes.count <= Self.maxLine else {
        throw ConsoleError("A line of the input is longer than 1 MiB. Give the console one command on each line.")
      }
    }
    return bytes.isEmpty ? nil : String(decoding: bytes, as: UTF8.self)
  }

  private func nextByte() throws -> UInt8? {
    _ = try wait(until: nil, readingInput: true) { !input.isEmpty || isInputOver ? true : nil }
    return input.popFirst()
  }

  private func poll(milliseconds: Int32, readingInput: Bool) {
    let reads = readingInput && !isInputOver && input.count < Self.maxLine
    var watched = [waker.readable, reads ? STDIN_FILENO : -1].map { pollfd(fd: $0, events: Int16(POLLIN), revents: 0) }
    guard Glibc.poll(&watched, 2, milliseconds) > 0 else { return }
    if watched[0].revents != 0 { waker.reset() }
    guard watched[1].revents != 0 else { return }
    var bytes = [UInt8](repeating: 0, count: 4096)
    let count = read(STDIN_FILENO, &bytes, bytes.count)
    if count == 0 || (count < 0 && errno != EINTR && errno != EAGAIN) { isInputOver = true }
    for byte in bytes.prefix(max(count, 0)) {
      switch byte {
      case 0x03 where isInteractive: (input, isInterrupted) = ([], true)
      case 0x1A where isInteractive: suspend()
      default: input.append(byte)
      }
    }
  }

  /// Ctrl-Z, which stops the whole process group. Unlike `kill`, `raise` returns only once this process is resumed.
  private func suspend() {
    var current = termios()
    tcgetattr(STDIN_FILENO, &current)
    screen.hideFoot()
    restore()
    // This thread has the signal mask of the task that started it, which blocks everything.
    var stopping = sigset_t()
    for number in [SIGTSTP, SIGTTOU] { sigaddset(&stopping, number) }
    pthread_sigmask(SIG_UNBLOCK, &stopping, nil)
    let usual = signal(SIGTSTP, SIG_IGN)
    kill(0, SIGTSTP)
    signal(SIGTSTP, usual)
    raise(SIGTSTP)
    tcsetattr(STDIN_FILENO, TCSADRAIN, &current)
  }
}
