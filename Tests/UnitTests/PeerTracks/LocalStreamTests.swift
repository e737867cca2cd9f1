import Basics
import MediaIO
import PeerRuntime
import RTP
import Testing

@testable import PeerTracks

@Suite(.endsHangs) struct LocalStreamTests {
  private static let size = VideoSize(width: 64, height: 48)
  private static let h264KeyFrame = "00000001 6742e01f80 00000001 68ce 00000001 658880"

  private var ffmpeg: CodecConfiguration {
    var codecs = CodecConfiguration()
    codecs.library = .ffmpeg()
    return codecs
  }

  private func receive(_ codec: MediaCodec, from stream: LocalStream) throws -> InProcessTrack {
    let source = try #require(try stream.tracks().first { $0.kind == codec.kind }).source
    return InProcessTrack(source, codec: codec, label: TrackLabel(id: "track"), mid: "0", codecs: ffmpeg)
  }

  @Test func rawH264NeedsAnEncoderAndEncodedH264DoesNot() throws {
    var configuration = MediaConfiguration()
    configuration.videoCodec = .h264
    #expect(throws: TrackError.noEncoder(.h264)) { try LocalStream(configuration: configuration).tracks() }
    let encoded = try LocalStream(encodedAudio: .opus, encodedVideo: .h264, configuration: configuration)
    #expect(try encoded.tracks().map(\.source.codecs) == [[.opus], [.h264]])
  }

  @Test(arguments: [MediaCodec.vp8, .h264])
  func theUsersVideoDecodesFromItsFirstKeyFrame(codec: MediaCodec) async throws {
    let encoder = try ffmpeg.makeVideoEncoder(
      codec, VideoEncoderSettings(size: Self.size, frameRate: 25, bitrate: 500_000))
    let stream = try LocalStream(encodedVideo: codec)
    func send(_ number: Int, asKeyFrame: Bool) throws {
      let pixels = [UInt8](repeating: UInt8(20 * number + 20), count: Self.size.area * 3 / 2)
      let frame = try #require(VideoFrame(size: Self.size, pixels: pixels, captureTime: at(40 * number)))
      for encoded in try encoder.encode(frame, asKeyFrame: asKeyFrame) { try stream.send(encoded: encoded) }
    }
    try send(0, asKeyFrame: true)
    #expect(!stream.needsKeyFrame && stream.framesDropped == 0)

    let link = try receive(codec, from: stream)
    defer { link.close() }
    let decoded = link.track.decodedFrames()
    link.start()
    try send(1, asKeyFrame: false)
    #expect(stream.needsKeyFrame && stream.framesDropped == 1)
    for number in 2..<6 { try send(number, asKeyFrame: stream.needsKeyFrame) }

    var numbers: [Int] = []
    for await case .video(let frame) in decoded.prefix(4) { numbers.append((Int(frame.pixels[100]) - 10) / 20) }
    #expect(numbers == [2, 3, 4, 5] && link.outbound.keyFramesSent == 1 && stream.framesDropped == 1)
  }

  @Test func theUsersAudioIsCopiedAndWhatComesTooLateIsCounted() throws {
    let stream = try LocalStream(encodedAudio: .opus, encodedVideo: nil)
    let loop = MediaLoop(manualFrom: at(0))
    let listener = RecordingSubscriber()
    listener.subscribe(to: try stream.tracks()[0].source, on: loop)
    for number in [0, 1, 2, 0, 3] { try stream.send(encoded: opusFrame(number)) }
    stream.setMuted(true, .audio)
    try stream.send(encoded: opusFrame(4))
    loop.turn()
    #expect(listener.frames.dropLast().map(\.data) == (0..<4).map { opusFrame($0).data })
    #expect(listener.frames.last?.data != opusFrame(4).data && stream.framesDropped == 1)
  }

  @Test func audioIsCopiedInItsOwnCodecAndEncodedInAnother() throws {
    var configuration = MediaConfiguration()
    configuration.codecs = ffmpeg
    let stream = LocalStream(
      kinds: [.audio], videoCodecs: [], audioCodecs: [.pcmu, .opus], configuration: configuration)
    let source = try stream.tracks()[0].source
    let loop = MediaLoop(manualFrom: at(0))
    let listeners = source.codecs.map { codec in
      let listener = RecordingSubscriber()
      _ = source.subscribe(to: codec, on: loop, deliver: listener.deliver)
      return listener
    }
    // A square wave of 500 Hz.
    let data = (0..<160).map { UInt8($0 % 16 < 8 ? 0xA0 : 0x20) }
    for number in 0..<10 {
      stream.send(encodedAudio: EncodedFrame(.pcmu, data: data, isKeyFrame: true, captureTime: at(20 * number)))
    }
    loop.turn()

    let timestamps = listeners[0].batches.map { $0.packets[0].timestamp }
    #expect(listeners[0].frames.map(\.data) == Array(repeating: data, count: 10))
    #expect(zip(timestamps, timestamps.dropFirst()).allSatisfy { $1 &- $0 == 160 })
    let decoder = TrackDecoder(codecs: ffmpeg)
    guard case .audio(let last)? = listeners[1].frames.flatMap({ decoder.decode($0) ?? [] }).last else {
      throw CancellationError()
    }
    let left = stride(from: 0, to: last.samples.count, by: 2).map { last.samples[$0] > 0 }
    #expect((19...21).contains(zip(left, left.dropFirst()).count { $0 != $1 }))
  }

  @Test func theAvailableBitrateIsTheLowestOfThePathsAndTheConfiguration() throws {
    var configuration = MediaConfiguration()
    configuration.videoBandwidthLimit = 800_000
    let stream = try LocalStream(encodedAudio: .opus, encodedVideo: .vp8, configuration: configuration)
    #expect(MediaKind.allCases.map(stream.availableBitrate) == [nil, 800_000])
    for track in try stream.tracks() {
      RecordingSubscriber().subscribe(to: track.source, on: MediaLoop(manualFrom: at(0)))
        .report(PathReport(videoLimit: 300_000, audioLimit: 20_000))
    }
    #expect(MediaKind.allCases.map(stream.availableBitrate) == [20_000, 300_000])
  }

  @Test(arguments: [
    (MediaCodec.vp8, "", false, "empty"),
    (.vp8, "11 02 00", true, "is not one"),
    (.vp8, "10 02 00 9d012a 0000 e001", true, "0x480"),
    (.h264, "00000003 658880", true, "Annex B"),
    (.h264, "00000001 6742e01f80 00000001 68ce", true, "no slice"),
    (.h264, "00000001 658880", true, "parameter set"),
    (.h264, "00000001 01a8", false, "B-frame"),
    (.opus, "ff 00", true, "malformed"),
    (.opus, String(repeating: "fc", count: 1151), true, "1151 bytes"),
  ])
  func aBadFrameIsRefusedWithItsCause(codec: MediaCodec, hex: String, isKeyFrame: Bool, cause: String) throws {
    let stream = try LocalStream(encodedAudio: .opus, encodedVideo: codec.kind == .video ? codec : nil)
    let frame = EncodedFrame(codec, data: bytes(hex), isKeyFrame: isKeyFrame, captureTime: at(0))
    let error = #expect(throws: TrackError.self) { try stream.send(encoded: frame) }
    #expect(error?.description.contains(cause) == true)
  }

  @Test func aFrameOfTheWrongCodecOrSizeIsRefused() throws {
    let stream = try LocalStream(encodedVideo: .h264)
    #expect(throws: TrackError.wrongCodec(.vp8, expected: [.h264])) { try stream.send(encoded: vp8Frame(0)) }
    #expect(throws: TrackError.missingKind(.audio)) { try stream.send(encoded: opusFrame(0)) }
    #expect(throws: TrackError.wrongKind(.opus, expected: .video)) { try LocalStream(encodedVideo: .opus) }
    let data = bytes(Self.h264KeyFrame) + Array(repeating: 1, count: EncodedFrame.maxSize)
    let error = #expect(throws: TrackError.self) {
      try stream.send(encoded: EncodedFrame(.h264, data: data, isKeyFrame: true, captureTime: at(0)))
    }
    #expect(error?.description.contains("limit of 4194304") == true)
  }

  @Test func aDamagedKeyFrameIsRefusedOrStillHasAllThatADecoderNeeds() {
    let accepted = mutations(of: bytes(Self.h264KeyFrame), count: 500).compactMap {
      try? EncodedFrame(.h264, data: $0, isKeyFrame: true, captureTime: at(0)).checked()
    }
    #expect((1..<500).contains(accepted.count))
    #expect(accepted.allSatisfy { Set(NALSyntax.units(in: $0.data).map(H264.type)).isSuperset(of: [5, 7, 8]) })
  }
}
