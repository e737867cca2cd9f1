import Basics
import Foundation
import Testing

@testable import MediaIO
@testable import PeerTracks

@Suite struct CoderTests {
  private static let size = VideoSize(width: 160, height: 120)
  private static let frameRate = 25

  private let scratch: Scratch
  private var codecs = CodecConfiguration()

  init() throws {
    scratch = try Scratch()
    codecs.library = .ffmpeg()
  }

  private func read(_ name: String) throws -> [UInt8] {
    try [UInt8](Data(contentsOf: URL(filePath: scratch.path + "/" + name)))
  }

  private func testPattern(seconds: Int) throws -> [VideoFrame] {
    try scratch.run("ffmpeg -v fatal -f lavfi -i testsrc2=s=\(Self.size):r=\(Self.frameRate):d=\(seconds) raw.yuv")
    let pixels = try read("raw.yuv")
    let length = Self.size.area * 3 / 2
    return try (0..<pixels.count / length).map { number in
      let frame = Array(pixels[(number * length)...].prefix(length))
      return try #require(VideoFrame(size: Self.size, pixels: frame, captureTime: at(40 * number)))
    }
  }

  /// 20 ms of 1 kHz.
  private func tone(at time: Instant) -> AudioFrame {
    let samples = (0..<2 * 960).map { Int16(10_000 * sin(2 * .pi * Double($0 / 2) / 48)) }
    return AudioFrame(samples: samples, captureTime: time)
  }

  private func record(_ frames: [EncodedFrame], wave: WaveFormat? = nil) throws -> String {
    let codecs = Array(Set(frames.map(\.mediaCodec)))
    var options = RecordingOptions(folder: scratch.path + "/out", room: "lab", user: "ana", codecs: codecs)
    options.wave = wave
    var paths: [String] = []
    let writer = try RecordingWriter(options) { if case .closed(_, let manifest) = $0 { paths.append(manifest.file) } }
    for frame in frames { try writer.add(frame, at: frame.captureTime) }
    try writer.finish()
    try #require(paths.count == 1)
    return "out/" + paths[0]
  }

  /// As FFmpeg decodes it.
  private func describe(_ path: String, entries: String) throws -> String {
    try scratch.run("ffprobe -v fatal -count_frames -show_entries stream=codec_name,\(entries) -of csv=p=0 \(path)")
  }

  @Test func everyRowIsDistinctAndKnownToFFmpeg() {
    let codecs = MediaCodec.allCases
    let types = codecs.flatMap {
      $0.kind == .video ? [$0.sdp.payloadType, $0.sdp.payloadType + 1] : [$0.sdp.payloadType]
    }
    #expect(Set(types).count == types.count)
    for codec in codecs {
      #expect(MediaCodec(rawValue: codec.rawValue) == codec && MediaCodec(sdpName: codec.name) == codec)
      #expect(MediaCodec(ffmpegName: codec.ffmpegID.name) == codec)
    }
    #expect(codecs.filter(\.isDefault) == Codec.allCases.map(MediaCodec.init))
  }

  @Test(arguments: [MediaCodec.vp9, .av1]) func videoIsEncodedAtOnceAndAtItsBitrate(codec: MediaCodec) throws {
    let bitrate = 150_000
    let settings = VideoEncoderSettings(size: Self.size, frameRate: Double(Self.frameRate), bitrate: bitrate)
    let encoder = try codecs.makeVideoEncoder(codec, settings)
    let decoder = try codecs.makeDecoder(codec)
    var encoded: [EncodedFrame] = []
    for (number, original) in try testPattern(seconds: 3).enumerated() {
      let frame = try #require(try encoder.encode(original, asKeyFrame: number == 50).first)
      encoded.append(frame)
      guard case .video(let decoded)? = try decoder.decode(frame).first else { throw CancellationError() }
      let error = stride(from: 0, to: original.pixels.count, by: 61).map {
        abs(Int(decoded.pixels[$0]) - Int(original.pixels[$0]))
      }
      #expect(error.reduce(0, +) < 5 * error.count && decoded.captureTime == original.captureTime, "Frame \(number)")
    }
    #expect(encoded.indices.filter { encoded[$0].isKeyFrame } == [0, 50])
    let actual = 8 * encoded.reduce(0) { $0 + $1.data.count } / 3
    #expect((bitrate * 7 / 10...bitrate * 13 / 10).contains(actual))

    let path = try record(encoded)
    #expect(path.hasSuffix(".webm"))
    #expect(try describe(path, entries: "width,height,nb_read_frames") == "\(codec),160,120,75\n")
  }

  @Test(arguments: [MediaCodec.pcmu, .pcma]) func g711KeepsATonesLevelAndFillsGaps(codec: MediaCodec) throws {
    let encoder = try codecs.makeAudioEncoder(codec)
    let packets = try (0..<50).map { try encoder.encode(tone(at: at(20 * $0))) }
    #expect(packets.allSatisfy { $0.data.count == 160 })
    let decoder = try codecs.makeDecoder(codec)
    guard case .audio(let decoded)? = try packets.flatMap(decoder.decode).last else { throw CancellationError() }
    // The one channel's power is shared between two.
    let peak = decoded.samples.max() ?? 0
    #expect(decoded.length == 960 && (6700...7400).contains(peak))

    for wave in [nil, WaveFormat(sampleRate: 8000, channels: 1)] {
      let path = try record(Array(packets[..<20] + packets[30...]), wave: wave)
      #expect(path.hasSuffix(wave == nil ? ".mkv" : ".wav"))
      try scratch.run("ffmpeg -v fatal -y -i \(path) -f s8 decoded.raw")
      let levels = try read("decoded.raw").map { Int8(bitPattern: $0).magnitude }
      try #require(levels.count == 8000)
      #expect(levels[3200..<4800].allSatisfy { $0 <= 1 } && (36...41).contains(levels[4800...].max() ?? 0))
    }
  }

  @Test(arguments: [0, 2]) func h265FromAContainerIsDecodedAndRecorded(bFrames: Int) throws {
    try scratch.run(
      "ffmpeg -v fatal -f lavfi -i testsrc2=s=\(Self.size):r=25:d=1 -c:v libx265 -preset ultrafast -x265-params "
        + "log-level=none:keyint=15:bframes=\(bFrames):b-adapt=0:temporal-layers=\(bFrames > 0 ? 1 : 0) a.mp4")
    let listing = try JSONValue(
      parsing: scratch.run(
        "ffprobe -v fatal -show_data -show_entries packet=pts_time,data:stream=extradata -of json a.mp4"))
    func dumped(_ value: JSONValue?) -> [UInt8] {
      (value?.string ?? "").split(separator: "\n").flatMap { bytes(String($0.dropFirst(10).prefix(40))) }
    }
    let setup = dumped(listing["streams"]?.array?.first?["extradata"])
    var normalizer = VideoNormalizer(.h265, setup: setup)
    let packets = listing["packets"]?.array ?? []
    let frames = try packets.map { packet in
      let normalized = normalizer.normalize(dumped(packet["data"]))
      let frame = try #require(normalized)
      let time = try #require(packet["pts_time"]?.string.flatMap { Double($0) })
      return EncodedFrame(
        .h265, data: frame.data, isKeyFrame: frame.isKeyFrame, captureTime: at(Int(time * 1000 + 0.5)))
    }
    #expect(frames.filter(\.isKeyFrame).map(\.videoSize) == [Self.size, Self.size])
    #expect(try frames.flatMap(codecs.makeDecoder(.h265).decode).count >= 25 - bFrames)

    let path = try record(frames)
    #expect(path.hasSuffix(".mkv"))
    let times = try scratch.run("ffprobe -v fatal -show_entries frame=pts -of default=nw=1:nk=1 \(path)")
    #expect(times.split(separator: "\n").compactMap { Int($0) } == (0..<25).map { 40 * $0 })

    let first = dumped(packets[0]["data"]).prefix(200)
    for (setup, packet) in zip(
      mutations(of: Array(setup.prefix(130)), count: 300), mutations(of: Array(first), count: 300))
    {
      var normalizer = VideoNormalizer(.h265, setup: setup)
      #expect(normalizer.normalize(packet)?.data.count ?? 0 <= 5 * (setup.count + packet.count))
    }
  }

  @Test func aCodecWithoutAnEncoderSaysSo() {
    #expect(codecs.obstacle(toEncoding: .h265) == .noEncoder(.h265))
    #expect(CodecConfiguration().obstacle(toEncoding: .av1) == .noLibrary(.av1))
    #expect(CodecConfiguration().canEncode(.vp9))
  }
}
