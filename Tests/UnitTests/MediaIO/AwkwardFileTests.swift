import Basics
import Foundation
import Synchronization
import Testing

@testable import MediaIO

/// Keeps all that a player sends.
private final class Recording: MediaOutlet {
  struct Media {
    var video: [VideoSample] = []
    var audio: [AudioFrame] = []
    var copiedAudio: [EncodedFrame] = []
    var tracks: [SourceSummary.Track] = []

    var samples: [Int16] { audio.flatMap(\.samples) }
    /// Each test clip's brightness is 16 plus twice the frame's number.
    var numbers: [Int?] { video.map { $0.picture.map { (Int($0.pixels[0]) - 15) / 2 } } }
  }

  let media = Mutex(Media())
  private let need: DecodingNeed

  init(need: DecodingNeed) { self.need = need }

  func decodingNeed(whenOffered codec: MediaCodec) -> DecodingNeed { need }
  func send(_ sample: VideoSample) { media.withLock { $0.video.append(sample) } }
  func send(_ frame: AudioFrame) { media.withLock { $0.audio.append(frame) } }
  func send(encodedAudio frame: EncodedFrame) { media.withLock { $0.copiedAudio.append(frame) } }
}

@Suite struct AwkwardFileTests {
  private static let numbered = "-f lavfi -i color=s=64x48:r=10:d=8,geq=16+2*N:128:128"
  private let scratch: Scratch

  init() throws { scratch = try Scratch() }

  private func make(_ arguments: String) throws { try scratch.run("ffmpeg -v error " + arguments) }
  private func url(_ name: String) -> URL { URL(filePath: scratch.path + "/" + name) }
  private func write(_ text: String, to name: String) throws { try Data(text.utf8).write(to: url(name)) }

  /// Overwrites the bytes that are `offset` after the start of `marker`.
  private func patch(_ name: String, after marker: String, by offset: Int, with bytes: [UInt8]) throws {
    var data = try Data(contentsOf: url(name))
    let start = try #require(data.range(of: Data(marker.utf8))).lowerBound + offset
    data.replaceSubrange(start..<start + bytes.count, with: bytes)
    try data.write(to: url(name))
  }

  private func play(_ name: String, need: DecodingNeed = .none, options: SourceOptions = SourceOptions()) async throws
    -> Recording.Media
  {
    let sources = try await OpenSources([.file(scratch.path + "/" + name)], options: options)
    let recording = Recording(need: need)
    let player = Player(sources, into: recording, kinds: sources.kinds, loops: false, limit: nil, pace: .simulated)
    try await player.finished.value
    var media = recording.media.withLock { $0 }
    media.tracks = sources.tracks
    return media
  }

  private func failure(of name: String) async -> String {
    "\(await #expect(throws: SourceError.self) { try await play(name) }?.description ?? "")"
  }

  @Test func anEditListHoldsAtBothEndsForCopiedVideoAndAudio() async throws {
    try make("\(Self.numbered) -f lavfi -i sine=r=48000:d=8 -bf 0 -g 30 -sc_threshold 0 -c:a libopus whole.mp4")
    try make("-ss 2 -i whole.mp4 -c copy cut.mp4")
    // Each track's one edit is shortened to 2.5 s, which FFmpeg's muxer cannot do.
    var data = try Data(contentsOf: url("cut.mp4"))
    for edit in data.ranges(of: Data("elst".utf8)) {
      data.replaceSubrange(edit.lowerBound + 12..<edit.lowerBound + 16, with: [0, 0, 0x09, 0xC4])
    }
    try data.write(to: url("cut.mp4"))

    let media = try await play("cut.mp4", need: .always)
    #expect(media.tracks.map(\.copiedAs) == [.h264, .opus])
    #expect(media.numbers == Array(20..<45))
    #expect(media.video[0].followsGap && media.video[10].original?.isKeyFrame == true)
    #expect((124...127).contains(media.copiedAudio.count))
    #expect((media.copiedAudio[0].captureTime - media.video[0].captureTime).magnitude < .milliseconds(21))
  }

  @Test func opusIsHeardAtTheGainInItsHeader() async throws {
    try make("-f lavfi -i sine=r=48000:d=0.5 -ac 2 -c:a libopus tone.mka")
    #expect(try await play("tone.mka").tracks[0].copiedAs == .opus)
    var encoding = SourceOptions()
    encoding.copy = .never
    let plain = try #require(try await play("tone.mka", options: encoding).samples.max())
    try patch("tone.mka", after: "OpusHead", by: 16, with: [0x00, 0xEC])  // -20 dB
    let quiet = try await play("tone.mka")
    #expect(quiet.copiedAudio.isEmpty && abs(Int(plain) / 10 - Int(quiet.samples.max() ?? 0)) < 10)
  }

  private func expectUnbrokenAudio(in name: String, seconds: Double) async throws {
    let audio = try await play(name).audio
    let heard = audio.filter { $0.samples.contains { $0 != 0 } }.reduce(Duration.zero) { $0 + $1.duration }
    #expect(abs(heard.inSeconds - seconds) < 0.005)
    let gaps = zip(audio, audio.dropFirst()).map { ($1.captureTime - ($0.captureTime + $0.duration)).magnitude }
    #expect(gaps.max()! < .milliseconds(2))
  }

  @Test func flacWhoseRateChangesLosesNothing() async throws {
    let rates = [44100, 22050, 96000]
    var joined = Data()
    // Twelve frames at each rate, numbered as one stream.
    for (index, rate) in rates.enumerated() {
      let part = #"-bsf:a noise=drop=lt(n\,\#(12 * index)) -write_header \#(index == 0 ? 1 : 0)"#
      try make(
        "-f lavfi -i sine=r=\(rate),atrim=end_sample=\(12288 * (index + 1)) -frame_size 1024 \(part) \(rate).flac")
      joined += try Data(contentsOf: url("\(rate).flac"))
    }
    try joined.write(to: url("joined.flac"))
    try await expectUnbrokenAudio(in: "joined.flac", seconds: rates.map { 12288 / Double($0) }.reduce(0, +))
  }

  @Test(arguments: [[44100, 22050, 96000], [96000, 8000], [48000, 48000, 44100]])
  func wholeFLACFilesThatAreJoinedLoseNothing(rates: [Int]) async throws {
    var joined = Data()
    for (index, rate) in rates.enumerated() {
      try make("-f lavfi -i sine=r=\(rate):d=2 \(index).flac")
      joined += try Data(contentsOf: url("\(index).flac"))
    }
    try joined.write(to: url("joined.flac"))
    try await expectUnbrokenAudio(in: "joined.flac", seconds: 2 * Double(rates.count))
  }

  @Test func chainedFLACMayChangeItsDepthAndFrameLengthToo() async throws {
    var joined = Data()
    for (rate, format) in [(22050, "s16"), (96000, "s32"), (48000, "s16")] {
      try make("-f lavfi -i sine=r=\(rate):d=0.5 -sample_fmt \(format) -c:a flac \(rate).oga")
      joined += try Data(contentsOf: url("\(rate).oga"))
    }
    try joined.write(to: url("joined.oga"))
    try await expectUnbrokenAudio(in: "joined.oga", seconds: 1.5)
  }

  @Test func h265ThatStartsBetweenKeyFramesShowsNothingUntilTheNext() async throws {
    let x265 = "log-level=none:bframes=0:scenecut=0:open-gop=0:keyint=40:pools=none"
    try make("\(Self.numbered) -c:v libx265 -preset ultrafast -qp 4 -x265-params \(x265) whole.mkv")
    try make("-i whole.mkv -ss 1 -c copy -copyinkf late.mkv")
    #expect(try await play("late.mkv").numbers == Array(40..<80))
  }

  @Test func aRestingScreenIsRepeatedUnlessItsCopyIsAllThatIsWanted() async throws {
    let resting = "\(Self.numbered),select='lt(t,1)+gte(t,6)' -fps_mode vfr -qp 4"
    try make("\(resting) -bf 0 copied.mp4")
    try make("\(resting) -bf 2 encoded.mp4")
    #expect(try await play("copied.mp4").video.count == 30)
    for media in [try await play("copied.mp4", need: .untilKeyFrame), try await play("encoded.mp4")] {
      let start = media.video[0].captureTime
      let during = media.video.indices.filter { (1.0..<5.99).contains((media.video[$0].captureTime - start).inSeconds) }
      #expect(during.count == 18 && during.allSatisfy { media.numbers[$0] == 9 && media.video[$0].original == nil })
    }
  }

  @Test func aRepeatDecodesWhatWasOnlyCopied() async throws {
    try make("\(Self.numbered) -t 2 -bf 0 -qp 4 clip.mp4")
    let copied = try await play("clip.mp4").video
    let repeater = FrameRepeater()
    for sample in copied { repeater.note(sample) }
    let repeated = (0..<copied.count).lazy.compactMap { _ in repeater.repeated() }.first { _ in true }
    #expect(copied.allSatisfy { $0.picture == nil } && repeated?.picture?.pixels[0] == 16 + 2 * 19)
  }

  @Test func aTrackThatCannotBeDecodedOrIsNotWantedIsLeftOut() async throws {
    try make("\(Self.numbered) -f lavfi -i sine -t 1 -c:a aac both.mkv")
    for kind in MediaKind.allCases {
      let media = try await play("both.mkv", options: SourceOptions().only(kind))
      #expect(media.video.isEmpty == (kind == .audio) && media.audio.isEmpty == (kind == .video))
    }
    try patch("both.mkv", after: "A_AAC", by: 2, with: Array("XYZ".utf8))
    #expect(try await play("both.mkv").video.count == 10)
    let sources = try await OpenSources([.file(scratch.path + "/both.mkv")], options: SourceOptions())
    #expect(try sources.firstSummary.get().warnings.count == 1 && sources.kinds == [.video])
  }

  @Test func hdrIsNamed() async throws {
    try make("\(Self.numbered) -t 0.2 -pix_fmt yuv420p10le -color_trc smpte2084 hdr.mkv")
    try make("\(Self.numbered) -t 0.2 -pix_fmt yuv420p10le plain.mkv")
    #expect(try await play("hdr.mkv").tracks[0].details.contains("HDR"))
    #expect(try await !play("plain.mkv").tracks[0].details.contains("HDR"))
  }

  @Test func aListPlaysItsFilesAndNeverAProgramOrADevice() async throws {
    try make("\(Self.numbered) -t 0.3 -qp 4 a.mp4")
    let absolute = "file://" + scratch.path.replacing(" ", with: "%20") + "/a.mp4"
    try write("\u{FEFF}#EXTM3U\r\n#EXTINF:1,A\r\na.mp4\r\n\r\n\(absolute)\r\n", to: "two.M3U")
    #expect(try await play("two.M3U", need: .always).numbers == [0, 1, 2, 0, 1, 2])
    for entry in ["exec:touch ran", "/dev/null", "two.M3U"] {
      try write("a.mp4\n\(entry)\n", to: "bad.m3u")
      #expect(await failure(of: "bad.m3u").contains("only ordinary files and URLs"))
    }
    try write("gopher://camera.example/a\n", to: "odd.m3u")
    #expect(await failure(of: "odd.m3u").contains("'gopher' is an unknown scheme"))
  }

  @Test func anHLSPlaylistOnDiskStaysInItsFolderWherePathsAreConfined() async throws {
    try scratch.run("mkdir inner")
    try make("\(Self.numbered) -t 1 outer.ts")
    try scratch.run("cp outer.ts inner/own.ts")
    func list(_ segment: String) throws {
      try write("#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\n\(segment)\n#EXT-X-ENDLIST\n", to: "inner/list.m3u8")
    }
    try list("../outer.ts")
    #expect(try await play("inner/list.m3u8").video.count == 10)
    try make("\(Self.numbered) -t 1 -f dash inner/list.mpd")
    #expect(try await play("inner/list.mpd").video.count == 10)
    PlaylistConfinement.set(isOn: true)
    defer { PlaylistConfinement.set(isOn: false) }
    #expect(await failure(of: "inner/list.mpd").contains("it is a manifest"))
    try list("own.ts")
    #expect(try await play("inner/list.m3u8").video.count == 10)
    for segment in ["../outer.ts", scratch.path + "/outer.ts"] {
      try list(segment)
      #expect(await failure(of: "inner/list.m3u8").contains("not in its own folder"))
    }
  }
}
