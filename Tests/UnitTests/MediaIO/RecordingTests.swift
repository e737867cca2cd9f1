import Basics
import Foundation
import MediaIO
import Testing

@Suite struct RecordingTests {
  private let scratch: Scratch
  private var options: RecordingOptions

  init() throws {
    scratch = try Scratch()
    options = RecordingOptions(folder: scratch.path, room: "lab", user: "ana", codecs: [.opus, .vp8])
    options.wallTime = { .seconds(1_800_000_000) + ($0 - at(0)) }
  }

  /// Returns the times at which a key frame was asked for.
  @discardableResult
  private func record(_ frames: [EncodedFrame], _ options: RecordingOptions) throws -> [Instant] {
    var now = Instant.zero
    var requests: [Instant] = []
    let writer = try RecordingWriter(options) { if case .needsKeyFrame = $0 { requests.append(now) } }
    for (index, frame) in frames.enumerated() {
      now = max(now, frame.captureTime)
      try writer.add(frame, at: now)
      if index % 20 == 0 { try writer.flush(at: now) }
    }
    try writer.finish()
    return requests
  }

  private func withAudio(_ video: [EncodedFrame], seconds: Int) -> [EncodedFrame] {
    ((0..<50 * seconds).map { opusFrame($0) } + video).sorted { $0.captureTime < $1.captureTime }
  }

  /// Two seconds at 25 fps from x264, in decoding order, with their presentation times.
  private func h264Frames(bFrames: Int, start: Int = 0) throws -> [EncodedFrame] {
    let source = try Scratch()
    try source.run(
      "ffmpeg -v fatal -f lavfi -i testsrc2=s=64x48:r=25:d=2 -c:v libx264 -g 25 -bf \(bFrames) -b_strategy 0 a.ts")
    try source.run("ffmpeg -v fatal -i a.ts -c copy a.h264")
    var stream = try [UInt8](Data(contentsOf: URL(filePath: source.path + "/a.h264")))[...]
    let rows = try source.run("ffprobe -v fatal -show_entries packet=pts,size,flags -of csv=p=0 a.ts")
      .split(separator: "\n").map { $0.split(separator: ",") }
    let origin = try #require(Int(rows[0][0]))
    return try rows.map { row in
      let size = try #require(Int(row[1]))
      defer { stream = stream.dropFirst(size) }
      return EncodedFrame(
        codec: .h264, data: Array(stream.prefix(size)), isKeyFrame: row[2].hasPrefix("K"),
        captureTime: at(start + (try #require(Int(row[0])) - origin) / 90))
    }
  }

  private var files: [String] { scratch.names.filter { !$0.hasSuffix(".json") } }

  /// As FFmpeg reads them, in milliseconds and bytes.
  private func packets(_ stream: String, in name: String) throws -> [(time: Int, size: Int)] {
    try scratch.run("ffprobe -v fatal -select_streams \(stream) -show_entries packet=pts,size -of csv=p=0 \(name)")
      .split(separator: "\n").map {
        let fields = $0.split(separator: ",").compactMap { Int($0) }
        return (fields[0], fields[1])
      }
  }

  private func manifest(_ name: String) throws -> JSONValue {
    try JSONValue(parsing: String(contentsOfFile: scratch.path + "/" + name, encoding: .utf8))
  }

  @Test func aFurtherStreamHasFilesOfItsOwnWhichRetentionDeletes() throws {
    var rear = options
    rear.streamName = "rear/1"
    for options in [options, rear] { try record(withAudio([vp8Frame(0, isKey: true)], seconds: 1), options) }
    #expect(files == ["ana+rear_1-20270115T080000Z.webm", "ana-20270115T080000Z.webm"])
    #expect(try manifest("ana+rear_1-20270115T080000Z.json")["stream"] == "rear/1")
    #expect(try manifest("ana-20270115T080000Z.json")["stream"] == .null)
    let retention = Retention(
      folder: try RecordingFolder(creating: scratch.path), room: "lab", maxAge: nil, maxTotal: 1)
    #expect(retention.sweep().count == 2 && scratch.names.isEmpty)
  }

  @Test func audioStaysWithTheVideoForHoursOfDriftSilenceAndStalls() throws {
    // Three hours of 120 ms packets from a clock that is 200 ppm off, with stretches of silence. Beeps have 8 bytes.
    var frames = [vp8Frame(0, size: 20, isKey: true, time: at(0))]
    var beeps: [Int] = []
    for index in 0..<90_000 where !(1000..<1042).contains(index) && (index % 10_000 < 9900 || index % 4 == 0) {
      let time = Int(Double(index) * 120 * (index < 45_000 ? 1.0002 : 0.9998)) + (index < 45_000 ? 0 : 2160)
      let isBeep = index % 3000 == 1100
      frames.append(
        EncodedFrame(
          codec: .opus, data: [0xFF, 0x06] + Array(repeating: 0, count: isBeep ? 6 : 0), isKeyFrame: true,
          captureTime: at(time)))
      if isBeep { beeps.append(time) }
      if index % 4 == 0, index > 0 { frames.append(vp8Frame(index, size: 20, time: at(time))) }
    }
    try record(frames, options)
    let audio = try packets("a", in: "ana-20270115T080000Z.webm")
    let positions = audio.reduce(into: [0]) { $0.append($0.last! + ($1.size == 3 ? 20 : 120)) }
    #expect(audio.map(\.time) == Array(positions.dropLast()), "A player that ignores timestamps hears the same")
    let errors = zip(audio.filter { $0.size == 8 }, beeps).map { abs($0.time - $1) }
    #expect(errors.count == beeps.count && errors.max()! < 45)
    #expect(
      try manifest("ana-20270115T080000Z.json")["gaps"]?.array?.compactMap { $0["kind"] }.prefix(2) == [
        "audio", "video",
      ])
  }

  @Test func recordedTimeOnlyRisesAcrossTheTimestampWrap() throws {
    let call = SimulatedCall { $0.timestampOffset = .max - 180_000 }
    for number in 0..<125 {
      call.send(vp8Frame(number, isKey: number == 0))
      call.run(until: at(40 * number + 40))
    }
    var options = options
    options.codecs = [.vp8]
    try record(call.frames[.video]!.map(\.frame), options)
    #expect(try packets("v", in: scratch.names[1]).map(\.time) == (0..<125).map { 40 * $0 })
  }

  @Test func aNameThatIsTakenIsNeverWrittenTo() throws {
    for name in ["ana-20270115T080000Z.webm", "ana-20270115T080000Z-2.json"] {
      try "mine".write(toFile: scratch.path + "/" + name, atomically: false, encoding: .utf8)
    }
    for _ in 0..<2 { try record([opusFrame(0), vp8Frame(0, isKey: true)], options) }
    #expect(scratch.names.map { $0.dropFirst(20) } == ["-2.json", "-3.json", "-3.webm", "-4.json", "-4.webm", ".webm"])
    #expect(try scratch.run("cat ana-20270115T080000Z.webm ana-20270115T080000Z-2.json") == "minemine")
  }

  @Test func aVeryLateTrackStartsANewFile() throws {
    let video = (1000..<1250).map { vp8Frame($0, size: 20, isKey: $0 == 1000) }
    try record(((0..<2500).map { opusFrame($0) } + video).sorted { $0.captureTime < $1.captureTime }, options)
    #expect(
      scratch.names.filter { $0.hasSuffix("webm") } == ["ana-20270115T080000Z.webm", "ana-20270115T080040Z.webm"])
    #expect(try packets("a", in: scratch.names[1]).count == 2001 && packets("v", in: scratch.names[3]).count == 250)
  }

  @Test func bFramesAreShownAtTheirOwnTimes() throws {
    let frames = try h264Frames(bFrames: 3)
    try #require(frames.map(\.captureTime) != frames.map(\.captureTime).sorted())
    var options = options
    options.codecs = [.h264]
    options.maxFileDuration = .seconds(1)
    try record(frames, options)
    #expect(files.count == 2)
    for file in files {
      let shown = try scratch.run("ffprobe -v fatal -show_entries frame=pts -of csv=p=0 \(file)").split(separator: "\n")
      #expect(shown.map { Int($0.prefix(while: \.isNumber)) } == (0..<25).map { 40 * $0 })
    }
  }

  @Test(arguments: [(0, ["mkv"]), (3000, ["webm", "mkv"])])
  func theCodecIsThatOfTheFrames(start: Int, endings: [String]) throws {
    try record(withAudio(h264Frames(bFrames: 0, start: start), seconds: 5), options)
    #expect(files.map { String($0.drop { $0 != "." }.dropFirst()) } == endings)
    #expect(try packets("v", in: files[files.count - 1]).count == 50)
    // A second file begins with a packet of silence, for the one that the first has already.
    #expect(try files.flatMap { try packets("a", in: $0) }.count == 249 + files.count)
  }

  @Test(arguments: [10, 100]) func aChangeOfCodecStartsANewFile(after count: Int) throws {
    let vp8 = (0..<count).map { vp8Frame($0, size: 20, isKey: $0 == 0) }
    try record(vp8 + h264Frames(bFrames: 0, start: 40 * count), options)
    #expect(try files.map { try packets("v", in: $0).count }.sorted() == [count, 50].sorted())
  }

  @Test(arguments: [(5, 4, 8), (4, 4, 4), (12, 10, 20)])
  func aCutWaitsForTheSourcesOwnKeyFrame(segment: Int, keyInterval: Int, cut: Int) throws {
    var options = options
    options.maxFileDuration = .seconds(segment)
    let video = (0..<25 * (cut + 1)).map { vp8Frame($0, size: 20, isKey: $0 % (25 * keyInterval) == 0) }
    #expect(try record(withAudio(video, seconds: cut + 1), options) == [])
    #expect(try files.map { try packets("v", in: $0).count } == [25 * cut, 25])
  }

  /// The wait is 10 s from the last key frame, or the file's own length if that is less.
  @Test(arguments: [(30, 0, 30_000), (30, 28, 38_040), (3, 0, 3040), (3, 2, 5040)])
  func aKeyFrameThatStaysAwayIsAskedFor(segment: Int, lastKeyFrame: Int, request: Int) throws {
    var options = options
    options.maxFileDuration = .seconds(segment)
    let video = (0..<1000).map { vp8Frame($0, size: 20, isKey: $0 == 0 || $0 == 25 * lastKeyFrame) }
    #expect(try record(withAudio(video, seconds: 40), options).first == at(request))
  }

  @Test(arguments: [5, 100]) func aBacklogFromBeforeTheAudioKeepsItsTimes(audioFirst: Int) throws {
    let audio = (150..<150 + audioFirst).map { opusFrame($0) }
    try record(audio + (0..<125).map { vp8Frame($0, size: 20, isKey: $0 == 0) }, options)
    #expect(try packets("v", in: files[0]).map(\.time) == (0..<125).map { 40 * $0 })
    #expect(try manifest(scratch.names[0])["start"] == "2027-01-15T08:00:00.000Z")
  }

  @Test func whatIsNotWrittenIsCountedInTheManifest() throws {
    var reported: Set<MediaDrop> = []
    let writer = try RecordingWriter(options) { if case .dropped(let drop) = $0 { reported.insert(drop) } }
    writer.count(DropCounts(MediaDrop(.audio, .lost)))
    var empty = opusFrame(200)
    empty.data = [0xFF, 0]
    // The late key frame has the file written again, which must not count anything twice.
    let frames =
      [vp8Frame(0), vp8Frame(1)] + (0..<100).map { opusFrame($0) } + [opusFrame(50), vp8Frame(50, isKey: true), empty]
    for frame in frames {
      try writer.add(frame, at: frame.captureTime)
      try writer.flush(at: frame.captureTime)
    }
    try writer.finish()
    #expect(
      try manifest(scratch.names[0])["dropped"] == [
        ["kind": "audio", "reason": "lost", "count": 1, "unit": "packets"],
        ["kind": "audio", "reason": "damaged", "count": 1, "unit": "frames"],
        ["kind": "audio", "reason": "overlap", "count": 1, "unit": "frames"],
        ["kind": "video", "reason": "no-key-frame", "count": 2, "unit": "frames"],
      ])
    #expect(reported == [MediaDrop(.audio, .damaged), MediaDrop(.audio, .overlap), MediaDrop(.video, .noKeyFrame)])
  }

  @Test func framesThatTheDiskHasNoTimeForAreCounted() async throws {
    let isHeld = Monitor(true)
    let recorder = Recorder(options) { _ in _ = isHeld.wait { $0 ? nil : true } }
    // The writer takes what has come until its first event, and is then held.
    let large = vp8Frame(0, size: 4 << 20, isKey: true)
    let taken = (0..<40).prefix { _ in recorder.add(large) }.count
    isHeld.update { $0 = false }
    try await recorder.finish(waiting: .seconds(120))
    #expect(try packets("v", in: files[0]).count == taken)
    #expect(
      try manifest(scratch.names[0])["dropped"] == [
        ["kind": "video", "reason": "slow-disk", "count": 1, "unit": "frames"]
      ])
  }

  @Test func finishingGivesUpOnADiskThatDoesNotAnswer() async throws {
    let isHeld = Monitor(true)
    let recorder = Recorder(options) { _ in _ = isHeld.wait { $0 ? nil : true } }
    #expect(recorder.add(opusFrame(0)))
    await #expect(throws: RecordingError.cannotWrite(path: scratch.path, errno: ETIMEDOUT)) {
      try await recorder.finish(waiting: .milliseconds(50))
    }
    isHeld.update { $0 = false }
    try await recorder.finished.value
    #expect(try packets("a", in: files[0]).count == 1)
  }

  @Test func eachReasonIsWarnedOfOnceInTenMinutes() {
    var warnings = DropWarnings(outcome: "is not recorded")
    let said = [(MediaKind.video, 0), (.video, 599_000), (.audio, 599_000), (.video, 600_000)].map { kind, time in
      warnings.warning(for: MediaDrop(kind, .lost), at: at(time)) != nil
    }
    #expect(said == [true, false, true, true])
  }

  @Test func retentionSparesWhatItCannotVouchFor() throws {
    for (user, room) in [("old", "lab"), ("changed", "lab"), ("elsewhere", "hall"), ("epoch", "lab")] {
      var options = options
      options.user = user
      options.room = room
      try record([opusFrame(0)], options)
    }
    let open = try RecordingWriter(options) { _ in }
    for frame in [opusFrame(0), vp8Frame(0, isKey: true)] { try open.add(frame, at: at(0)) }
    try scratch.run("truncate -s +1 changed-20270115T080000Z.webm")
    try scratch.run("touch -d @60 epoch-20270115T080000Z.webm")
    let retention = Retention(
      folder: try RecordingFolder(creating: scratch.path), room: "lab", maxAge: .seconds(60), maxTotal: nil)
    #expect(retention.sweep(wallTime: wallClockTime() + .seconds(3600)) == ["old-20270115T080000Z.webm"])
    try open.finish()
  }

  @Test(arguments: [
    ("../x", "_._x"), ("-rf", "_rf"), ("é b/c\n", "é_b_c_"), ("", "_"),
    (String(repeating: "é", count: 200), String(repeating: "é", count: 50)),
  ])
  func aNameCannotLeaveTheFolder(user: String, stem: String) { #expect(RecordingFolder.stem(for: user) == stem) }
}
