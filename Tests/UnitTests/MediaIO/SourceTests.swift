import Basics
import Foundation
import MediaIO
import PeerRuntime
import PeerTracks
import RTP
import Synchronization
import Testing

/// Keeps picture times, and the sound as the Opus encoder would get it.
private final class Collector: MediaOutlet {
  let seen = Mutex<(pictures: [Instant], beeps: [Instant], framer: AudioFramer, frames: [Instant], wasLoud: Bool)>(
    ([], [], AudioFramer(), [], false))

  func decodingNeed(whenOffered codec: MediaCodec) -> DecodingNeed { .none }
  func send(_ sample: VideoSample) { seen.withLock { $0.pictures.append(sample.captureTime) } }
  func send(encodedAudio packet: EncodedFrame) { Issue.record("AAC cannot be copied") }

  func send(_ sound: AudioFrame) {
    seen.withLock { seen in
      for frame in seen.framer.add(sound) {
        let isLoud = frame.samples[960] > 3000
        if isLoud && !seen.wasLoud { seen.beeps.append(frame.captureTime) }
        seen.wasLoud = isLoud
        seen.frames.append(frame.captureTime)
      }
    }
  }
}

/// Takes as long as the test says: one picture for each permit.
private final class GatedEncoder: VideoEncoder, Sendable {
  let permits = DispatchSemaphore(value: 0)
  let done = Monitor<[Instant]>([])

  func setBitrate(_ bitrate: Int) -> Bool { true }

  func encode(_ picture: VideoFrame, asKeyFrame: Bool) -> [EncodedFrame] {
    permits.wait()
    done.update { $0.append(picture.captureTime) }
    return []
  }
}

@Suite struct SourceTests {
  @Test func tracksOfUnequalLengthStayTogetherForAHundredLaps() async throws {
    let scratch = try Scratch()
    try scratch.run(
      "ffmpeg -v error -f lavfi -i testsrc2=s=64x48:r=30:d=2 -f lavfi -i aevalsrc='0.5*lt(t,0.1)':d=1.7 -bf 0 -c:a aac uneven.mp4"
    )
    let collector = Collector()
    let sources = try await OpenSources([.file(scratch.path + "/uneven.mp4")], options: SourceOptions())
    try await Player(
      sources, into: collector, kinds: [.audio, .video], loops: true, limit: .seconds(200), pace: .simulated
    ).finished.value

    let (pictures, beeps, _, frames, _) = collector.seen.withLock { $0 }
    #expect(pictures.count == 6000 && beeps.count == 100)
    #expect(beeps.enumerated().allSatisfy { ($1 - pictures[60 * $0]).magnitude < .milliseconds(40) })
    #expect(zip(pictures, pictures.dropFirst()).allSatisfy { abs(($1 - $0).inMilliseconds - 33.33) < 1 }, "No hitch")
    #expect(zip(frames, frames.dropFirst()).allSatisfy { $1 - $0 == .milliseconds(20) })
  }

  @Test func aSlowEncoderDropsPicturesInsteadOfFallingBehind() {
    let encoder = GatedEncoder()
    var configuration = MediaConfiguration()
    configuration.videoCodec = .h264
    configuration.h264 = CodecLibrary(
      makeVideoEncoder: { _, _ in encoder }, makeAudioEncoder: { _ in throw CancellationError() },
      makeDecoder: { _ in throw CancellationError() }, makeJPEG: { _ in [] }, sizeOfKeyFrame: { _ in nil })
    let stream = LocalStream(kinds: [.video], configuration: configuration)
    let subscription = stream.sources[.video]?.subscribe(to: .h264, on: MediaLoop.pool[0]) { _ in }
    var delays: [Duration] = []
    for millisecond in 0..<9900 {
      if millisecond % 33 == 0 {
        stream.send(VideoFrame.black(size: VideoSize(width: 16, height: 16), captureTime: at(millisecond)))
      }
      guard millisecond % 50 == 49 else { continue }
      encoder.permits.signal()
      delays.append(at(millisecond) - encoder.done.wait { $0.popLast() }!)
    }
    subscription?.cancel()
    for _ in 0..<4 { encoder.permits.signal() }
    #expect(delays.max()! < .milliseconds(500) && (98...102).contains(stream.framesDropped))
  }

  @Test func theCameraModeThatServesBestIsChosen() {
    let (vga, hd, fullHD) = (
      VideoSize(width: 640, height: 480), VideoSize(width: 1280, height: 720), VideoSize(width: 1920, height: 1080)
    )
    let modes = [
      CameraMode(.yuyv, vga, 30), CameraMode(.yuyv, hd, 10), CameraMode(.mjpeg, vga, 30), CameraMode(.mjpeg, hd, 60),
      CameraMode(.mjpeg, hd, 30), CameraMode(.h264, hd, 30), CameraMode(.mjpeg, fullHD, 30),
    ]
    func best(_ size: VideoSize, _ rate: Double, copies: Bool = false) -> Int? {
      CameraMode.best(of: modes, size: size, frameRate: rate, copiesH264: copies).flatMap(modes.firstIndex)
    }
    #expect([best(vga, 30), best(hd, 30), best(hd, 10), best(hd, 30, copies: true), best(vga, 60)] == [0, 4, 1, 5, 3])
    #expect([best(VideoSize(width: 640, height: 360), 30), best(VideoSize(width: 4000, height: 3000), 30)] == [4, 6])
  }

  @Test func theCacheReplaysFromTheKeyFrameAndGivesUpBeyondItsCap() throws {
    var (cache, packetizer, assembler) = (PictureGroupCache(), Packetizer(start: at(0)), FrameAssembler())
    cache.add(packetizer.packetize(vp8Frame(0)))
    #expect(cache.replay() == nil)
    let group = (1...4).map { vp8Frame($0, isKey: $0 == 1) }
    for frame in group { cache.add(packetizer.packetize(frame)) }
    let replayed = try #require(cache.replay()).flatMap { assembler.assemble($0) }
    #expect(replayed.map(\.data) == group.map(\.data) && replayed.map(\.captureTime) == [157, 158, 159, 160].map(at))
    cache.add(packetizer.packetize(vp8Frame(5, size: PictureGroupCache.maxBytes)))
    #expect(cache.replay() == nil)
  }

  @Test func damagedH264NeverYieldsAUnitThatWasNotSent() {
    let (setup, sample) = (
      bytes("01 42e01f ff e1 0005 6742e01f80 01 0002 68ce"), bytes("00000002 09f0 00000003 658880")
    )
    var normalizer = VideoNormalizer(.h264, setup: setup)
    #expect(normalizer.normalize(sample)?.data == bytes("00000001 6742e01f80 00000001 68ce 00000001 658880"))
    for (setup, sample) in zip(mutations(of: setup, count: 1000), mutations(of: sample, count: 1000, seed: 2)) {
      var normalizer = VideoNormalizer(.h264, setup: setup)
      #expect(normalizer.normalize(sample)?.data.count ?? 0 <= 5 * (setup.count + sample.count))
    }
  }
}
