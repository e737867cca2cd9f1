import Basics
import RTP
import Testing

/// A receiver on simulated time, whose packets are made by hand. Video is VP8 as type 96, or H.264 as type 102.
private final class Listener {
  var now = at(0)
  private(set) var frames: [MediaKind: [EncodedFrame]] = [:]
  private(set) var cache = PictureGroupCache()
  let session: RTPSession
  private var assemblers = [MediaKind.audio: FrameAssembler(), .video: FrameAssembler()]
  private var sequences: [UInt32: UInt16] = [:]

  init(parameterSets: String? = nil) {
    let audio = StreamParameters(
      id: StreamID(mid: "0"), localSSRC: 11, remoteSSRC: 10, format: .init(codec: .opus, payloadType: 111),
      sends: false, receives: true)
    var video = StreamParameters(
      id: StreamID(mid: "1"), localSSRC: 21, remoteSSRC: 20, format: .init(codec: .vp8, payloadType: 96), sends: false,
      receives: true)
    video.alternatives = [.init(codec: .h264, payloadType: 102, parameterSets: parameterSets)]
    session = RTPSession(streams: [audio, video], cname: "test", ntp: NTPClock(wallTime: .zero, at: now), at: now)
  }

  /// By reason.
  func drops(of kind: MediaKind) -> [MediaDrop.Reason: Int] {
    Dictionary(uniqueKeysWithValues: assemblers[kind]!.drops.counts.map { ($0.key.reason, $0.value) })
  }

  func send(_ hex: String, type: UInt8, timestamp: Int, isMarked: Bool = true, ssrc: UInt32? = nil) {
    let ssrc = ssrc ?? (type == 111 ? 10 : 20)
    skipPacket(of: ssrc)
    var packet: [UInt8] = [0x80, type | (isMarked ? 0x80 : 0)]
    packet.append(bigEndian: sequences[ssrc]!)
    packet.append(bigEndian: UInt32(truncatingIfNeeded: timestamp))
    packet.append(bigEndian: ssrc)
    receive(packet + bytes(hex))
  }

  /// One packet for each payload, with a marker on the last.
  func sendH264(_ payloads: [String], timestamp: Int) {
    for (index, payload) in payloads.enumerated() {
      send(payload, type: 102, timestamp: timestamp, isMarked: index == payloads.count - 1)
    }
  }

  func skipPacket(of ssrc: UInt32) { sequences[ssrc, default: 0] &+= 1 }

  func report(_ kind: MediaKind, milliseconds: Int, timestamp: Int) {
    let info = SenderInfo(
      ntpTime: 4_000_000_000 << 32 + UInt64(milliseconds) << 32 / 1000,
      timestamp: UInt32(truncatingIfNeeded: timestamp), packetCount: 1, byteCount: 1)
    var packet: [UInt8] = []
    RTCPPacket(sender: kind == .audio ? 10 : 20, .report(info, [])).write(to: &packet)
    receive(packet)
  }

  func poll() {
    for case .received(let batch, _) in session.takeEvents(at: now) {
      frames[batch.codec.kind, default: []] += assemblers[batch.codec.kind]!.assemble(batch)
      if batch.codec.kind == .video { cache.add(batch) }
    }
  }

  private func receive(_ packet: [UInt8]) {
    session.receive(packet.span, at: now)
    poll()
  }
}

private func hex(_ bytes: [UInt8]) -> String {
  bytes.map { String($0 >> 4, radix: 16) + String($0 & 15, radix: 16) }.joined()
}

private let vp8Key = "10 100200 9d012a 8002 e001"
private let vp8Delta = "10 110200"

@Suite struct SenderReportTests {
  /// Plays both tracks at 50 packets a second, with a report on each every 600 ms. Times are in milliseconds.
  ///
  /// `delay` is from capture to arrival, `error` is added to a report's RTP time, and `drift` is that of the audio's
  /// clock. Returns, for each frame, how much later than its true capture time the receiver puts it.
  private func errors(
    seconds: Int = 20, firstReport: Int = 400, drift: Double = 0, delay: (MediaKind, Int) -> Int = { _, _ in 0 },
    error: (MediaKind, Int) -> Int
  ) -> [MediaKind: [Int]] {
    func timestamp(_ kind: MediaKind, _ time: Int) -> Int {
      Int(Double(time) * (kind == .audio ? 48 * (1 + drift) : 90))
    }
    let listener = Listener()
    var events: [(time: Int, action: () -> Void)] = []
    for kind in MediaKind.allCases {
      for time in stride(from: 0, to: 1000 * seconds, by: 20) {
        let payload = kind == .audio ? "fc00" : time == 0 ? vp8Key : vp8Delta
        let send = { listener.send(payload, type: kind == .audio ? 111 : 96, timestamp: timestamp(kind, time)) }
        events.append((time + delay(kind, time), send))
      }
      for time in stride(from: firstReport, to: 1000 * seconds, by: 600) {
        let stated = timestamp(kind, time + error(kind, time))
        events.append((time, { listener.report(kind, milliseconds: time + 1000, timestamp: stated) }))
      }
    }
    for event in events.sorted(by: { $0.time < $1.time }) {
      listener.now = at(event.time)
      event.action()
    }
    return listener.frames.mapValues { frames in
      frames.enumerated().map { Int(($1.captureTime - at(20 * $0)).inMilliseconds.rounded()) }
    }
  }

  private func worst(_ errors: [MediaKind: [Int]], after frames: Int = 0) -> Int {
    errors.values.flatMap { $0.dropFirst(frames) }.map(abs).max() ?? .max
  }

  /// Kurento on GStreamer 1.22: ahead by the age of its pipeline.
  @Test(arguments: [0, 500, 1200, 5400, 60_000], [400, -20])
  func reportsThatRunAheadAreNotBelieved(age: Int, firstReport: Int) {
    let errors = errors(firstReport: firstReport) { _, time in age + time }
    // One that comes ahead of all packets and is not far off stands until the next.
    let isPlausibleAtFirst = firstReport < 0 && age <= 500
    #expect(worst(errors, after: isPlausibleAtFirst ? 30 : 0) <= 1)
  }

  /// It adds that age to its last packet's timestamp, so in a pause two of its reports agree with each other.
  @Test(arguments: [500, 800]) func reportsThatAgreeOnlyWhileATrackPausesAreNotBelieved(age: Int) {
    let listener = Listener()
    let sent = [0] + stride(from: 800, to: 4000, by: 40)
    for time in stride(from: 0, to: 4000, by: 20) {
      listener.now = at(time)
      if sent.contains(time) { listener.send(time == 0 ? vp8Key : vp8Delta, type: 96, timestamp: 90 * time) }
      guard time % 500 == 100, let last = sent.last(where: { $0 <= time }) else { continue }
      listener.report(.video, milliseconds: 1000 + time, timestamp: 90 * (last + age + time))
    }
    #expect(listener.frames[.video]?.map(\.captureTime) == sent.map(at))
  }

  /// Kurento on GStreamer 1.24 is hours off, and differently for each track.
  @Test(arguments: [(-37_545_265, 15_714_860), (5000, 5000), (0, 14_000), (-2000, 0)], [400, -20])
  func reportsWithASteadyErrorAreNotBelieved(offsets: (audio: Int, video: Int), firstReport: Int) {
    #expect(worst(errors(firstReport: firstReport) { kind, _ in kind == .audio ? offsets.audio : offsets.video }) <= 1)
  }

  @Test func reportsThatGoWrongLeaveTheTracksAsTheHonestOnesAlignedThem() {
    let errors = errors(delay: { kind, _ in kind == .video ? 150 : 0 }, error: { _, time in max(0, time - 4800) })
    #expect(worst(errors, after: 25) <= 1)
  }

  @Test(arguments: [150, 600, 1200]) func honestReportsAlignATrackThatTravelsLonger(lag: Int) {
    let errors = errors(delay: { kind, _ in kind == .video ? lag : 0 }, error: { _, _ in 0 })
    #expect(worst(errors, after: 50) <= 1)
  }

  /// The audio's timestamps fall behind by a tenth, as when its source keeps stalling, and its reports say so.
  @Test func theReportsOfASenderThatStuttersAreFollowed() {
    #expect(worst(errors(drift: -0.1) { _, _ in 0 }) <= 60)
  }

  @Test func oneTracksHonestReportsVouchForTheOthersFirst() {
    let listener = Listener()
    for time in stride(from: 0, through: 2000, by: 20) {
      listener.now = at(time)
      listener.send(time == 0 ? vp8Key : vp8Delta, type: 96, timestamp: 90 * time)
      if time >= 400 { listener.send("fc00", type: 111, timestamp: 48 * (time - 400)) }
      if time == 500 || time == 1500 { listener.report(.video, milliseconds: 1000 + time, timestamp: 90 * time) }
      if time == 1900 { listener.report(.audio, milliseconds: 1000 + time, timestamp: 48 * time) }
    }
    #expect(((listener.frames[.audio]?.last?.captureTime ?? .zero) - at(1600)).magnitude < .milliseconds(1))
  }

  @Test func aStepOfTheClockDoesNotReorderBFrames() {
    let listener = Listener()
    for (index, shown) in [0, 3, 1, 2, 6, 4, 5].enumerated() {
      listener.now = at(40 * index)
      if index == 3 { listener.report(.video, milliseconds: 1000, timestamp: 90 * (120 + 100)) }
      listener.send(index == 0 ? vp8Key : vp8Delta, type: 96, timestamp: 3600 * shown)
    }
    #expect(listener.frames[.video]?.map(\.captureTime) == [0, 120, 40, 80, 140, 60, 100].map(at))
  }

  private func errors(holdingBack held: Set<MediaKind>, for wait: Int) -> [MediaKind: [Int]] {
    errors(delay: { kind, time in held.contains(kind) ? max(0, wait - time) : 0 }, error: { _, time in 5000 + time })
  }

  /// A busy Kurento has held the first frames back for 280 ms.
  @Test(arguments: [120, 280, 600]) func withoutCredibleReportsVideoThatStartsLateIsInStepWithinASecond(wait: Int) {
    let errors = errors(holdingBack: [.video], for: wait)
    #expect(errors[.video]?.first == wait && worst(errors, after: 50) <= 1)
  }

  @Test(arguments: [120, 280, 600]) func withoutCredibleReportsTracksThatBothStartLateStayInStep(wait: Int) throws {
    let errors = errors(holdingBack: [.audio, .video], for: wait)
    let differences = zip(try #require(errors[.audio]), try #require(errors[.video])).map { abs($0 - $1) }
    #expect(differences.count == 1000 && differences.allSatisfy { $0 <= 20 })
  }

  @Test func withoutCredibleReportsSoundThatStartsLateComesIntoStepByLessThanAPacketAtATime() throws {
    let errors = errors(holdingBack: [.audio], for: 120)
    let sound = try #require(errors[.audio])
    #expect(sound.first == 120 && worst(errors, after: 200) <= 1)
    #expect(zip(sound, sound.dropFirst()).allSatisfy { $0 - $1 < 20 })
  }

  @Test(arguments: [-0.0005, 0.0005]) func withoutCredibleReportsDriftIsFollowed(drift: Double) {
    #expect(worst(errors(seconds: 200, drift: drift) { _, _ in 15_714_860 }) <= 1)
  }
}

@Suite struct H264ReceivingTests {
  private static let sps = "6742e01f80"
  private static let pps = "68ce3880"
  private static let sei = "06050180"
  private static let idr = "658880"
  private static let predicted = "419a80"

  private func annexB(_ units: String...) -> [UInt8] { units.flatMap { NALSyntax.startCode + bytes($0) } }

  enum Habit: CaseIterable {
    case inside, aggregated, fragmented, marked, earlier, once, described
  }

  @Test(arguments: Habit.allCases) func everyKeyFrameHasItsParameterSets(habit: Habit) throws {
    let listener = Listener(parameterSets: habit == .described ? "Z0LgH4A=,aM44gA" : nil)
    for time in [9000, 18_000] {
      switch habit {
      case .inside: listener.sendH264([Self.sps, Self.pps, Self.sei, Self.idr], timestamp: time)
      case .aggregated:
        listener.sendH264(["18 0005 \(Self.sps) 0004 \(Self.pps) 0004 \(Self.sei) 0003 \(Self.idr)"], timestamp: time)
      case .fragmented:
        listener.sendH264(["7c87 42e0", "7c47 1f80", Self.pps, Self.sei, "7c85 88", "7c45 80"], timestamp: time)
      case .marked, .earlier, .once, .described:
        if habit != .described, habit != .once || time == 9000 {
          listener.sendH264([Self.sps, Self.pps], timestamp: habit == .earlier ? time - 90 : time)
        }
        listener.sendH264([Self.sei, Self.idr], timestamp: time)
      }
      listener.sendH264(["09f0", Self.predicted], timestamp: time + 3000)
    }
    let group = [annexB(Self.sps, Self.pps, Self.sei, Self.idr), annexB(Self.predicted)]
    let frames = try #require(listener.frames[.video])
    #expect(frames.map(\.data) == group + group && frames.map(\.isKeyFrame) == [true, false, true, false])
    #expect(listener.drops(of: .video).isEmpty)

    var lateViewer = FrameAssembler()
    #expect(listener.cache.replay()?.flatMap { lateViewer.assemble($0) }.map(\.data) == group)
  }

  @Test func newParameterSetsReplaceTheOldOnes() {
    let listener = Listener(parameterSets: "Z0LgH4A=,aM44gA==")
    listener.sendH264(["6742e02880", "68ce3c80", Self.idr], timestamp: 0)
    listener.sendH264([Self.idr], timestamp: 3000)
    #expect(listener.frames[.video]?.last?.data == annexB("6742e02880", "68ce3c80", Self.idr))
  }

  @Test func aRepeatedSPSMakesAKeyFrameOnlyWhereADecoderCanStart() {
    let listener = Listener()
    let video = [[Self.idr], [Self.predicted], ["418880"], ["060601c480", Self.predicted]]
    for (index, frame) in video.enumerated() {
      listener.sendH264([Self.sps, Self.pps] + frame, timestamp: 3000 * index)
    }
    #expect(listener.frames[.video]?.map(\.isKeyFrame) == [true, false, true, true])
  }

  @Test func aMarkerOnAUnitAfterTheSlicesEndsTheFrame() {
    let listener = Listener()
    listener.sendH264([Self.sps, Self.pps, Self.idr, "09f0"], timestamp: 0)
    #expect(listener.frames[.video]?.map(\.isKeyFrame) == [true])
  }

  @Test func aParameterSetThatLostAFragmentIsNotRemembered() {
    let listener = Listener(parameterSets: "Z0LgH4A=,aM44gA==")
    listener.send("7c87 64", type: 102, timestamp: 0, isMarked: false)
    listener.skipPacket(of: 20)
    listener.sendH264(["7c47 80", Self.idr], timestamp: 0)
    listener.session.stopWaitingForGaps()
    listener.poll()
    #expect(listener.frames[.video]?.map(\.data) == [annexB(Self.sps, Self.pps, Self.idr)])
  }

  @Test func framesWithNoParameterSetsAreCounted() {
    let listener = Listener(parameterSets: "not Base64,")
    listener.sendH264([Self.idr], timestamp: 0)
    listener.sendH264([Self.predicted], timestamp: 3000)
    #expect(listener.frames[.video]?.isEmpty == true)
    #expect(listener.drops(of: .video) == [.noParameterSets: 2])
  }

  @Test func unitsInAnyOrderAndStateLeaveTheReceiverWorking() {
    let listener = Listener()
    let pieces = [
      Self.sps, Self.pps, Self.sei, Self.idr, "7c87 42", "7c07 e0", "7c47 1f", "7c85 88", "7c45 80", "18 0002 68ce",
    ]
    let payloads = pieces + pieces.flatMap { mutations(of: bytes($0), count: 3) }.map(hex)
    var random = SeededRandom(seed: 1)
    for index in 0..<5000 { listener.sendH264([payloads.randomElement(using: &random)!], timestamp: index) }
    listener.sendH264([Self.sps, Self.pps, Self.idr], timestamp: 9000)
    listener.sendH264([Self.sps, Self.pps, Self.idr], timestamp: 12_000)
    #expect(listener.frames[.video]?.last?.data == annexB(Self.sps, Self.pps, Self.idr))
  }

  @Test func aChangeOfCodecWaitsForAKeyFrame() {
    let listener = Listener()
    listener.send(vp8Key, type: 96, timestamp: 0)
    listener.sendH264([Self.predicted], timestamp: 3000)
    listener.sendH264([Self.sps, Self.pps, Self.idr], timestamp: 6000)
    #expect(listener.frames[.video]?.map(\.codec) == [.vp8, .h264] && listener.drops(of: .video) == [.noKeyFrame: 1])
  }
}

@Suite struct DropTests {
  @Test func whatIsNotPassedOnIsCounted() {
    let listener = Listener()
    listener.send(vp8Delta, type: 96, timestamp: 0, isMarked: false)
    listener.send("00 0102", type: 96, timestamp: 0)
    listener.send(vp8Key, type: 96, timestamp: 3000)
    #expect(listener.drops(of: .video) == [.noKeyFrame: 1])

    listener.send(vp8Delta, type: 96, timestamp: 6000, isMarked: false)
    listener.skipPacket(of: 20)
    listener.send("00 0102", type: 96, timestamp: 6000)
    listener.send(vp8Delta, type: 96, timestamp: 9000)
    listener.send(vp8Key, type: 96, timestamp: 12_000)
    listener.now = at(400)
    listener.poll()
    #expect(listener.drops(of: .video) == [.noKeyFrame: 2, .lost: 1, .damaged: 1])

    listener.send(vp8Key, type: 96, timestamp: 15_000, ssrc: 99)
    listener.send(vp8Key, type: 98, timestamp: 15_000)
    listener.now = at(550)
    listener.send("80", type: 96, timestamp: 18_000)
    listener.send(vp8Delta, type: 96, timestamp: 21_000)
    #expect(listener.drops(of: .video) == [.noKeyFrame: 3, .lost: 1, .damaged: 2, .otherSource: 1, .unknownFormat: 1])
    #expect(listener.frames[.video]?.count == 2 && listener.drops(of: .audio).isEmpty)
  }

  @Test func framesAfterOneThatIsRefusedAreCounted() {
    var packetizer = Packetizer(start: at(0))
    var batch = packetizer.packetize(vp8Frame(0, size: 20, isKey: true))
    for number in 1...3 {
      var packet = batch.packets[0]
      packet.timestamp = UInt32(3600 * number)
      packet.startsKeyFrame = number == 3
      batch.packets.append(packet)
    }
    var assembler = FrameAssembler()
    var offered: [Instant] = []
    assembler.assemble(batch) { frame in
      offered.append(frame.captureTime)
      return offered.count > 1
    }
    #expect(offered == [at(0), at(120)] && assembler.drops.counts == [MediaDrop(.video, .noKeyFrame): 2])
  }
}

@Suite struct BacklogTests {
  @Test(arguments: [true, false]) func aReplayKeepsItsTimesOnlyForThoseWhoAsk(keepsTrueTimes: Bool) throws {
    var cache = PictureGroupCache()
    var packetizer = Packetizer(start: at(0))
    let times = (0..<100).map { at(-19_800 + 200 * $0) }
    for (number, time) in times.enumerated() {
      cache.add(packetizer.packetize(vp8Frame(number, size: 20, isKey: number == 0, time: time)))
    }
    let call = SimulatedCall { $0.keepsTrueTimes = keepsTrueTimes }
    call.path = { _ in .zero }
    for batch in try #require(cache.replay()) { call.send(batch) }
    call.run(until: at(500))
    let expected = keepsTrueTimes ? times : (-99...0).map(at)
    let errors = zip(call.frames[.video] ?? [], expected).map { ($0.frame.captureTime - $1).magnitude }
    #expect(errors.count == 100 && errors.allSatisfy { $0 < .milliseconds(1) })
  }
}
