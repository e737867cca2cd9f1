import Basics
import Testing

@testable import MediaIO

@Suite struct StreamSourceTests {
  @Test(arguments: [
    ("rtsp://admin:Tulip#Walrus@cam:554/live", "rtsp://cam:554/live"),
    ("rtsp://admin:12/Walrus@cam/live?key=Tulip", "rtsp://cam/live"),
    ("rtsp://admin:Tulip?a=Walrus@cam/live?key=Tulip@Walrus", "rtsp://cam/live"),
    ("rtsp://cam:554/live?password=Tulip@Walrus", "rtsp://cam:554/live"),
    ("rtsp://cam/user=admin_password=Tulip/Walrus.sdp", "rtsp://cam/user=***"),
    ("rtsps://[::1]:7441/Tulip0Walrus0123?enableSrtp", "rtsps://[::1]:7441/***"),
    ("rtmp://host/live/Tulip", "rtmp://host/live/***"),
    ("srt://host:8890?passphrase=Tulip", "srt://host:8890"),
    ("https://host/a/list.m3u8#Tulip", "https://host/a/list.m3u8"),
    ("exec: curl -u admin:Tulip https://cam", "exec:curl"),
    ("rtsp://cam/h264Preview_01_main", "rtsp://cam/h264Preview_01_main"),
  ])
  func noSecretIsShown(text: String, shown: String) { #expect(withoutSecrets(text) == shown) }

  @Test(arguments: [
    ("RTSP://admin:a#b/c?d@cam/live?x=y@z", "rtsp://admin:a%23b%2Fc%3Fd@cam/live?x=y@z"),
    ("rtsp://admin:123#x@cam/live", "rtsp://admin:123%23x@cam/live"),
    ("rtsp://admin:a%23b@c@cam/live", "rtsp://admin:a%23b@c@cam/live"),
    ("rtsp://cam:554/stream@2", "rtsp://cam:554/stream@2"),
  ])
  func aPasswordIsEscapedAndAWellFormedURLIsKept(text: String, opened: String) {
    #expect(StreamURL(text, access: StreamAccess()).forFFmpeg == opened)
  }

  @Test func textIsReadAsTheRightKindOfSource() {
    #expect(Source("exec:reboot") == .file("exec:reboot"), "Only the command line and the config run programs")
    #expect(Source(command: #"exec:a  'b c' "d'e"f '' $HOME;"#) == .program(["a", "b c", "d'ef", "", "$HOME;"]))
    #expect(Source(command: "exec:a 'b") == nil && Source(command: "exec: ") == nil)
    let undecided = ["http://h/video", "https://h/a.mp4/whep", "http://h/a.M3U8?x=1", "srt://h:1"].map { Source($0) }
    #expect(undecided.map(\.mayBeWHEP) == [true, true, false, false])
  }

  /// The example of RFC 7616 §3.9.1.
  @Test func theStrongestDigestIsAnswered() throws {
    func challenge(_ algorithm: String) throws -> RTSPLogin.Challenge {
      let nonce = "7ypf/xlj9XXwfDPEoM4URrv/xwf94BcCAzFZH4GiTo0v"
      return try #require(
        RTSPLogin.Challenge(
          #"Digest realm="http-auth@example.org", qop="auth, auth-int", algorithm=\#(algorithm), nonce="\#(nonce)""#))
    }
    func answer(_ algorithms: String...) throws -> String? {
      var login = RTSPLogin(user: "Mufasa", password: "Circle of Life", challenges: try algorithms.map(challenge))
      return login?.authorization(
        method: "GET", uri: "/dir/index.html", clientNonce: "f2/wE4q74E6zIJEtWaHKaf5wv/H5QzzpXusqGemxURZJ")
    }
    #expect(try answer("MD5")?.contains("8ca523f5e9506fed4657c9700eebdbec") == true)
    #expect(
      try answer("MD5", "SHA-256")?.contains("753927fa0e85d155564e2e272a28d1802ca10daf4496794697cf8db5856cb6c1") == true
    )
    #expect(try answer("SHA-3") == nil)
  }

  @Test func aRefusedLoginIsRetriedEverMoreRarely() {
    var reopening = ReopenDelay()
    let camera = Source.rtsp("rtsp://cam/live")
    let refusal = SourceError.loginRefused(name: "cam", status: 403)
    #expect((0..<6).map { _ in reopening.delay(after: refusal, of: camera).inSeconds } == [5, 20, 80, 320, 600, 600])
    #expect(reopening.delay(after: .stalled(name: "cam"), of: camera) == .milliseconds(250))
    reopening.noteOpened()
    #expect(reopening.delay(after: refusal, of: camera) == .seconds(5))
  }

  @Test func aDamagedAnswerIsReadOrRefused() throws {
    let head = "RTSP/1.0 401 No\r\nSession: 1;timeout=9\r\nWWW-Authenticate: Digest nonce=\"a\"\r\nContent-Length: 3"
    func read(_ bytes: [UInt8]) -> RTSPResponse? {
      var rest = bytes[...]
      return try? RTSPResponse { () throws(FFmpegError) in
        guard let byte = rest.popFirst() else { throw FFmpegError(code: -1) }
        return byte
      }
    }
    let answer = Array((head + "\r\n\r\nv=0").utf8)
    let whole = try #require(read(answer))
    #expect(whole.status == 401 && whole.number("timeout", in: "session") == 9 && whole.body == Array("v=0".utf8))
    #expect(read(Array((head + "00000\n\n").utf8) + Array(repeating: 0, count: 300_000)) == nil)
    for response in mutations(of: answer, count: 500).compactMap(read) {
      var login = RTSPLogin(user: "u", password: "p", challenges: response.challenges)
      #expect(login?.authorization(method: "PLAY", uri: "/", clientNonce: "n").contains(where: \.isNewline) != true)
    }
  }

  @Test func aDamagedListYieldsOnlyWholeLines() {
    let list = Array("#EXTM3U\r\n#EXTINF:1,Door\r\nrtsp://camera/live\r\n\r\nclip.mp4\n".utf8)
    #expect(M3U.entries(in: list) == ["rtsp://camera/live", "clip.mp4"])
    for entry in mutations(of: list, count: 500).flatMap({ M3U.entries(in: $0) ?? [] }) {
      #expect(!entry.isEmpty && !entry.hasPrefix("#") && !entry.contains(where: \.isNewline))
    }
  }

  @Test func aCamerasDescriptionGivesFFmpegOnlyFormats() {
    let sdp = """
      v=0\r\nc=IN IP4 elsewhere.example\r\na=control:*\r\nm=video 0 RTP/AVP 96\r\na=rtpmap:96 H264/90000\r
      a=control:v\r\nm=application 0 RTP/AVP 107\r\nm=audio 0 RTP/AVP 8\r\na=control:rtsp://cam/a\r\n
      """
    var tracks = RTSPDescription(sdp, base: "rtsp://cam/live").tracks
    #expect(tracks.map(\.controlURL) == ["rtsp://cam/live/v", "rtsp://cam/a"])
    tracks[0].payloadType = 97
    #expect(tracks[0].sdp == "m=video 0 RTP/AVP 97\r\na=rtpmap:97 H264/90000\r\n")
    for damaged in mutations(of: Array(sdp.utf8), count: 300) {
      let text = String(decoding: damaged, as: UTF8.self)
      #expect(RTSPDescription(text, base: "b").tracks.allSatisfy { $0.sdp.hasPrefix("m=") && $0.payloadType < 128 })
    }
  }

  /// Video reaches the clock one frame late, audio when its packet is complete, and what came while connecting at once.
  @Test(arguments: [20, 120], [370, 400, 450])
  func aCameraIsInStepFromItsFirstAudio(packetLength: Int, connected: Int) throws {
    let video = (0..<90).map { (kind: MediaKind.video, stamp: 33 * $0, arrival: max(connected, 33 * $0 + 33)) }
    let audio = stride(from: 20, to: 3000, by: 20).map { end in
      let packetEnd = (end + packetLength - 1) / packetLength * packetLength
      return (kind: MediaKind.audio, stamp: end, arrival: max(connected, packetEnd))
    }
    var clock = LiveClock()
    var audioDelay: Duration?
    var skews: [Duration] = []
    for (kind, stamp, arrival) in (video + audio).sorted(by: { ($0.arrival, $0.stamp) < ($1.arrival, $1.stamp) }) {
      let time = clock.time(of: .zero + .milliseconds(stamp), kind: kind, arrivedAt: at(arrival))
      guard kind == .video || !clock.isInBacklog(.audio, at: at(arrival)) else { continue }
      // The first audio that is sent sets the timeline for the rest.
      if kind == .audio, audioDelay == nil { audioDelay = time - at(stamp) }
      if kind == .video, let audioDelay { skews.append((time - at(stamp) - audioDelay).magnitude) }
    }
    #expect(skews.count > 60 && skews.max()! < .milliseconds(5))
  }

  @Test(arguments: [
    ("m=audio 0 RTP/AVP 8", true), ("m=audio 0 RTP/AVP 14", false), ("m=video 0 RTP/AVP 26", false),
    ("m=audio 0 RTP/AVP 97\na=rtpmap:97 MPEG4-GENERIC/8000\na=fmtp:97 SizeLength=13; IndexLength=3", true),
    ("m=audio 0 RTP/AVP 97\na=rtpmap:97 MPEG4-GENERIC/8000\na=fmtp:97 sizelength=6;indexlength=2", false),
    ("m=audio 0 RTP/AVP 8\nm=audio 0 RTP/AVP 0", false),
  ])
  func aCameraWithAnyOtherFormatOrAChoiceIsLeftToFFmpeg(sideTrack: String, isPlain: Bool) {
    let sdp = "m=video 0 RTP/AVP 96\na=rtpmap:96 H264/90000\n" + sideTrack
    #expect(RTSPDescription(sdp, base: "").isPlain(in: [.audio, .video]) == isPlain)
  }

  @Test func readingPausesOnlyOnceEachTrackIsOnTime() {
    var pauses = ReadingPauses()
    let frames: [(MediaKind, wait: Int, isOnTime: Bool)] = [
      (.audio, 0, false), (.video, 5, false), (.video, 0, true), (.video, 5, true), (.audio, 0, true),
      (.video, 0, true),
    ]
    let ends = frames.map { pauses.pause(after: $0, readIn: .milliseconds($1), isOnTime: $2, at: at(30)) }
    #expect(ends == [nil, nil, nil, nil, at(200), nil])
  }
}
