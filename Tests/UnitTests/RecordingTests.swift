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

  private func record(_ frames: [EncodedFrame], _ options: RecordingOptions) throws {
    let writer = try RecordingWriter(options) { _ in }
    for (index, frame) in frames.enumerated() {
      try writer.add(frame, at: frame.captureTime)
      if index % 20 == 0 { try writer.flush(at: frame.captureTime) }
    }
    try writer.finish()
  }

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

  @Test func soundStaysWithThePictureForHoursOfDriftSilenceAndStalls() throws {
    // Three hours of 120 ms packets from a clock that is 200 ppm off, with stretches of silence. Beeps have 8 bytes.
    var (frames, beeps) = ([vp8Frame(0, size: 20, isKey: true, time: at(0))], [Int]())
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
    let sound = try packets("a", in: "ana-20270115T080000Z.webm")
    let positions = sound.reduce(into: [0]) { $0.append($0.last! + ($1.size == 3 ? 20 : 120)) }
    #expect(sound.map(\.time) == Array(positions.dropLast()), "A player that ignores timestamps hears the same")
    let errors = zip(sound.filter { $0.size == 8 }, beeps).map { abs($0.time - $1) }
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
    let pictures = (1000..<1250).map { vp8Frame($0, size: 20, isKey: $0 == 1000) }
    try record(((0..<2500).map { opusFrame($0) } + pictures).sorted { $0.captureTime < $1.captureTime }, options)
    #expect(
      scratch.names.filter { $0.hasSuffix("webm") } == ["ana-20270115T080000Z.webm", "ana-20270115T080040Z.webm"])
    #expect(try packets("a", in: scratch.names[1]).count == 2001 && packets("v", in: scratch.names[3]).count == 250)
  }

  @Test func retentionSparesWhatItCannotVouchFor() throws {
    for (user, room) in [("old", "lab"), ("changed", "lab"), ("elsewhere", "hall"), ("epoch", "lab")] {
      var options = options
      (options.user, options.room) = (user, room)
      try record([opusFrame(0)], options)
    }
    let open = try RecordingWriter(options) { _ in }
    for frame in [opusFrame(0), vp8Frame(0, isKey: true)] { try open.add(frame, at: at(0)) }
    try scratch.run("truncate -s +1 changed-20270115T080000Z.webm")
    try scratch.run("touch -d @60 epoch-20270115T080000Z.webm")
    let retention = Retention(
      folder: try RecordingFolder(creating: scratch.path), room: "lab", longestAge: .seconds(60), largestTotal: nil)
    #expect(retention.sweep(wallTime: wallClockTime() + .seconds(3600)) == ["old-20270115T080000Z.webm"])
    try open.finish()
  }

  @Test(arguments: [
    ("../x", "_._x"), ("-rf", "_rf"), ("é b/c\n", "é_b_c_"), ("", "_"),
    (String(repeating: "é", count: 200), String(repeating: "é", count: 50)),
  ])
  func aNameCannotLeaveTheFolder(user: String, stem: String) { #expect(RecordingFolder.stem(for: user) == stem) }
}
