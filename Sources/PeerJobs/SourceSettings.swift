import Basics
import MediaIO
import PeerNet

extension Setting {
  package static let noAudio = Setting("no-audio", "Leave out the source's audio")
  package static let noVideo = Setting("no-video", "Leave out the source's video")
}

extension Settings {
  /// The operands.
  func sources() throws(UsageError) -> [Source] { try operands.map(source) }

  /// Reads a SOURCE, wherever one is named.
  func source(_ text: String) throws(UsageError) -> Source {
    func bad(expecting expected: String) -> UsageError {
      .badValue(setting: "source", value: withoutSecrets(text), expected: expected)
    }
    let source = Source(text, access: try streamAccess())
    let isWebSocket = ServerScheme.isWebSocket(text)
    if isWebSocket || source.mayBeWHEP, let remote = try stream(at: text) {
      return isWebSocket ? remote : remote.unlessServingMedia(as: source)
    }
    if source.isURL, let expected = Source.expectation(forURL: text) { throw bad(expecting: expected) }
    guard source.namesProgram else { return source }
    guard let program = Source(command: text) else {
      throw bad(expecting: "exec: and a command whose quotes are closed, such as exec:rpicam-vid -t 0 -o -")
    }
    return program
  }

  /// The kinds of media that are taken from a source.
  func wantedKinds() throws(UsageError) -> Set<MediaKind> {
    switch (try isOn(.noAudio), try isOn(.noVideo)) {
    case (false, false): [.audio, .video]
    case (true, false): [.video]
    case (false, true): [.audio]
    case (true, true): throw .conflict("--no-audio", "--no-video")
    }
  }

  func streamAccess() throws(UsageError) -> StreamAccess {
    var access = StreamAccess(rtspTransport: try choice(.rtspTransport, among: RTSPTransport.allCases))
    access.caFile = text(.caFile)
    access.isInsecure = try isOn(.insecure)
    return access
  }
}
