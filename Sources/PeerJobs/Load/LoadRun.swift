import Basics
import PeerCore
import PeerTracks

/// A load test at work.
package actor LoadRun {
  private struct Member {
    let client: LoadClient
    let task: Task<Void, Never>
  }

  private let job: LoadJob
  private let media: LoadMedia?
  private let start = Instant.now
  private let monitor = GeneratorMonitor()
  private var publishers: [Member] = []
  private var subscribers: [Int: Member] = [:]
  private var leaving: [Int: Task<Void, Never>] = [:]
  private var lastSubscriber = 0
  private var ticker: Task<Void, any Error>?
  private var timer: Task<Void, any Error>?
  private var allIn: Instant?
  private var last: (time: Instant, frames: Int, expected: Int)
  private var ending: Task<LoadReport, Never>?
  private var report: LoadReport
  /// Of the last second.
  package private(set) var latest = LoadTimeline.Point()

  /// Opens the source, unless this process cannot hold the crowd.
  package init(_ job: LoadJob) async throws {
    try job.checkRoom(forClients: job.publishers + job.subscribers)
    self.job = job
    media = job.publishers > 0 ? try await LoadMedia(job) : nil
    report = LoadReport(job)
    last = (.now, 0, 0)
  }

  /// Ramps up, holds, and closes every connection. Cancelling the task cuts it short.
  package func run() async -> LoadReport {
    do {
      try await rampUp()
      try await hold()
    } catch {
      report.cutShort = Task.isCancelled ? "The test was interrupted, so the report is partial." : "\(error)"
    }
    return await finish()
  }

  /// Returns once every client has media or has failed. The first publisher's failure is returned, if there is one.
  @discardableResult
  package func rampUp() async throws -> LoadFailure? {
    ticker = Task {
      while true {
        try await monitor.watch(for: .seconds(1))
        tick()
      }
    }
    let begin = Instant.now
    let count = job.publishers + job.subscribers
    for index in 0..<count {
      try await Task.sleep(for: begin + job.ramp * (Double(index) / Double(count)) - .now)
      if index < job.publishers { try addPublisher() } else { _ = try startSubscriber() }
    }
    for member in members { try? await member.client.isIn.value }
    try Task.checkCancellation()
    allIn = .now
    return publishers.lazy.compactMap(\.client.snapshot.failure).first
  }

  package func finishAfterDuration() {
    timer = Task {
      try await Task.sleep(for: job.duration)
      _ = await finish()
    }
  }

  /// Returns its number at once, while it joins.
  package func addSubscriber() throws -> Int {
    try job.checkRoom(forClients: publishers.count + subscribers.count + leaving.count + 1)
    return try startSubscriber()
  }

  package func removeSubscriber(_ number: Int) throws -> ClientResult {
    guard ending == nil else { throw LoadError.over }
    guard let member = subscribers.removeValue(forKey: number) else { throw LoadError.unknownSubscriber(number) }
    let result = ClientResult(of: member.client, due: framesDue(at: member.client.snapshot), end: .now)
    last.frames -= result.framesReceived
    last.expected -= result.framesExpected
    member.task.cancel()
    leaving[number] = Task {
      await member.task.value
      report.add(await result.withPackets())
      leaving[number] = nil
    }
    return result
  }

  /// Lets the frames that are on their way arrive, and closes every connection.
  package func finish() async -> LoadReport {
    let task = ending ?? Task { await wrapUp() }
    ending = task
    return await task.value
  }

  private var members: [Member] { publishers + subscribers.values }

  /// How long a frame may be on its way before it counts as lost.
  private var grace: Duration {
    .seconds(1) + (job.impairment(ofClient: 0).map { ($0.delay + $0.jitter) * 4 } ?? .zero)
  }

  /// In mid-run, a subscriber that still gets frames may only be behind, as while a server replays its cache.
  private func framesDue(at subscriber: LoadClient.State) -> Int {
    subscriber.viewing.silence(until: .now) > grace ? media?.ledger?.count(capturedBefore: .now - grace) ?? 0 : 0
  }

  private func plan(sending sources: [MediaKind: any TrackSource], at address: ServerAddress) -> ConnectionPlan {
    let kinds = sources.isEmpty ? media?.kinds ?? Set(MediaKind.allCases) : []
    var plan = ConnectionPlan(tracks: [Track](sources), receiving: kinds, configuration: job.encoding.configuration)
    plan.network = address.seat.network
    plan.impairment = job.impairment(ofClient: publishers.count + lastSubscriber)
    return plan
  }

  private func addPublisher() throws {
    guard ending == nil else { throw LoadError.over }
    let client = LoadClient(isPublisher: true, media: media)
    let address = try job.address(ofPublisher: publishers.count + 1)
    let plan = plan(sending: media?.trackSources ?? [:], at: address)
    publishers.append(Member(client: client, task: Task { await client.publish(plan, at: address) }))
  }

  private func startSubscriber() throws -> Int {
    guard ending == nil else { throw LoadError.over }
    let number = lastSubscriber + 1
    let stream = job.stream(ofSubscriber: number)
    let address = try job.address(ofSubscriber: number)
    let client = LoadClient(isPublisher: false, verifies: job.verifies(subscriber: number), media: media)
    let publisher = publishers.dropFirst(stream - 1).first.map { ($0.client, job.name(ofPublisher: stream)) }
    let plan = plan(sending: [:], at: address)
    subscribers[number] = Member(
      client: client, task: Task { await client.subscribe(plan, at: address, to: publisher, number: number) })
    lastSubscriber = number
    return number
  }

  /// Ends early if the source does, or if no client is left.
  private func hold() async throws {
    let begin = Instant.now
    let arrived = members.count { $0.client.snapshot.failure == nil }
    if arrived > 0 { Log.info("\(arrived) of \(members.count) clients are in. Holding for \(job.duration.spoken).") }
    while .now - begin < job.duration, members.contains(where: { $0.client.snapshot.failure == nil }) {
      if let result = media?.finished.result {
        try result.get()
        throw LoadError.sourceEnded
      }
      try await Task.sleep(for: min(.milliseconds(250), begin + job.duration - .now))
    }
  }

  private func tick() {
    var point = LoadTimeline.Point()
    var delays = Samples()
    var bytes = 0
    let now = Instant.now
    let before = last
    last = (now, 0, 0)
    for client in members.map(\.client) {
      let progress = client.takeProgress()
      let state = client.snapshot
      for delay in progress.delays {
        delays.add(delay)
        report.samples[.delay, default: Samples()].add(delay)
      }
      bytes += progress.bytes
      last.frames += state.viewing.frames
      last.expected += state.viewing.framesExpected(due: framesDue(at: state))
      if state.failure != nil {
        point.failed += 1
      } else if client.isIn.result != nil {
        if client.isPublisher { point.publishers += 1 } else { point.subscribers += 1 }
      }
    }
    let expected = last.expected - before.expected
    let reading = monitor.takeReading()
    point.seconds = (now - start).inSeconds
    point.megabits = Double(8 * bytes) / 1e6 / max(0.001, (now - before.time).inSeconds)
    if expected > 0 { point.loss = 100 * Double(max(0, expected - (last.frames - before.frames))) / Double(expected) }
    point.delayP50 = delays.percentile(50)
    point.delayP95 = delays.percentile(95)
    point.loopLag = reading.lags.max() ?? 0
    point.cpu = reading.cpu
    point.localDrops = reading.drops
    for lag in reading.lags { report.samples[.loopLag, default: Samples()].add(lag) }
    report.generator.add(reading)
    report.timeline.add(point)
    latest = point
  }

  private func wrapUp() async -> LoadReport {
    timer?.cancel()
    ticker?.cancel()
    _ = await ticker?.result
    tick()
    let end = Instant.now
    let due = media?.ledger?.count ?? 0
    // The source plays on, since only a later packet shows that one needs repair.
    await drain(frames: due, until: end + grace)
    let sourceEnd = media?.finished.result == nil ? nil : media?.ledger?.lastCapture
    let results = members.map { ClientResult(of: $0.client, due: due, end: sourceEnd ?? .now) }
    report.elapsed = end - start
    report.framesSent = media?.ledger?.count
    report.held = end - (allIn ?? end)
    report.generator.framesDropped = media?.stream.framesDropped ?? 0
    for result in results { report.add(await result.withPackets()) }
    // Subscribers go first, or the server would be ending their connections while they do.
    for group in [subscribers.values.map(\.task) + leaving.values, publishers.map(\.task)] {
      for task in group { task.cancel() }
      for task in group { await task.value }
    }
    await media?.close()
    return report
  }

  private func drain(frames due: Int, until deadline: Instant) async {
    func isBehind(_ member: Member) -> Bool {
      let state = member.client.snapshot
      return state.failure == nil && state.viewing.framesExpected(due: due) > state.viewing.framesExpected(due: 0)
    }
    while .now < deadline, subscribers.values.contains(where: isBehind) {
      try? await Task.sleep(for: .milliseconds(50))
    }
  }
}
