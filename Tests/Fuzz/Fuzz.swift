import Basics
import Glibc
import ICEAgent
import IDL
import Interfaces
import MediaIO
import PeerCore
import PeerJobs
import PeerNet
import PeerRPC
import RTP
import RoomSignaling
import SDP

@testable import Console
@testable import Daemon

/// libFuzzer's entry. `FUZZ_TARGET` names what the bytes go to.
@_cdecl("LLVMFuzzerTestOneInput")
public func fuzz(_ start: UnsafeRawPointer?, _ count: Int) -> CInt {
  target([UInt8](UnsafeRawBufferPointer(start: start, count: count)))
  return 0
}

private let target: @Sendable ([UInt8]) -> Void =
  switch getenv("FUZZ_TARGET").map({ String(cString: $0) }) {
  case "sdp": negotiate
  case "json": readJSON
  case "websocket": readFrames
  case "rtp": receivePackets
  case "payloads": readPayloads
  case "kurento": surveyKurentoRoom
  case "lookups": readLookups
  case "port": readStrangers
  case "tokens": readToken
  case "idl": readDescription
  case "channels": useChannels
  case "config": readConfig
  case "lines": readLine
  case "janus": readJanusMessages
  case "rtsp": readCameraAnswers
  case "camera": unpackCamera
  case "m3u": readList
  default: fatalError("Set FUZZ_TARGET to one of the targets that scripts/fuzz lists.")
  }

/// Each piece is a byte that a target may use as it likes, a length, and that many bytes.
func pieces(of bytes: [UInt8]) -> [(control: UInt8, bytes: [UInt8])] {
  var (rest, pieces) = (bytes[...], [(control: UInt8, bytes: [UInt8])]())
  while let control = rest.popFirst(), let length = rest.popFirst().map(Int.init) {
    pieces.append((control, Array(rest.prefix(length))))
    rest = rest.dropFirst(length)
  }
  return pieces
}

@Sendable private func negotiate(_ bytes: [UInt8]) {
  let text = String(decoding: bytes, as: UTF8.self)
  _ = try? Candidate(parsing: text)
  let fragment = ICEFragment(reading: text)
  _ = (fragment.description, fragment.applied(to: text))
  guard let description = try? SessionDescription(parsing: text) else { return }
  let formats = [
    "audio": PayloadFormat(type: 111, name: "opus", clockRate: 48_000),
    "video": PayloadFormat(type: 96, name: "VP8", clockRate: 90_000),
  ]
  var capabilities = formats.sorted { $0.key < $1.key }.map { MediaCapabilities(kind: $0, receiveFormats: [$1]) }
  capabilities[1].usesRTX = true
  capabilities[1].receivesSimulcast = true
  var negotiator = Negotiator(
    cname: "s", credentials: ICECredentials(usernameFragment: "u", password: "p"),
    fingerprint: Fingerprint(algorithm: .sha1, digest: []), capabilities: capabilities,
    data: bytes.count % 2 == 0 ? DataSection(isLegacy: false, largestMessage: 1) : nil, sessionID: 1, firstSSRC: 1)
  negotiator.tracks = ["audio", "video"].map { OutgoingTrack(id: $0, streamID: "s", kind: $0, formats: [formats[$0]!]) }
  // The text is tried as the answer to a first and a later offer, and as a first and a later offer itself.
  for _ in 0..<2 {
    if (try? negotiator.makeOffer()) != nil { _ = try? negotiator.accept(description) }
    guard let (answer, _) = try? negotiator.answer(description) else { continue }
    precondition((try? SessionDescription(parsing: answer.description))?.sections.count == description.sections.count)
    _ = negotiator.tracks.popLast()
  }
}

@Sendable private func readJSON(_ bytes: [UInt8]) {
  let text = String(decoding: bytes, as: UTF8.self)
  _ = (try? JSONRPCMessage(parsing: text))?.description
  guard let value = try? JSONValue(parsing: text) else { return }
  precondition((try? JSONValue(parsing: value.description)) != nil)
  _ = SavedState(value)?.json
}

/// Addresses, names, a `Link` header, a load test's rule, and a line that is typed at the console.
@Sendable private func readLine(_ bytes: [UInt8]) {
  let text = String(decoding: bytes, as: UTF8.self)
  _ = (ICEServer(text), WebURL(text), try? HostAndPort(parsing: text), withoutSecrets(text), WebPath(text))
  _ = (RecordingFolder.stem(for: text), iceServers(inLink: text), try? Assertion(text, about: Assertion.Subject.ofLoad))
  let (words, variables) = (Word.split(text), Variables(values: ["a": ["b": [1, "c"]]], optional: ["d"]))
  _ = (Word.holdSecret(words), words.map { try? $0.json(variables) }, Word.spelling(text))
  _ = try? Arguments(words, as: .unknown, variables: variables)
}

@Sendable private func readFrames(_ bytes: [UInt8]) {
  var framing = WebSocketFraming(isClient: bytes.count % 2 == 0, maxMessageSize: 300)
  for (_, piece) in pieces(of: bytes) { _ = framing.receive(piece) }
}

/// A session that sends and receives both kinds, with everything that follows a receiver.
@Sendable private func receivePackets(_ bytes: [UInt8]) {
  var now = Instant.zero + .seconds(100)
  let streams = [(MediaCodec.opus, 111), (bytes.count % 2 == 0 ? .vp8 : .h264, 96)].map { codec, type in
    let format = StreamParameters.Format(
      codec: codec, payloadType: UInt8(type), rtxPayloadType: codec == .opus ? nil : 97)
    var stream = StreamParameters(
      id: StreamID(mid: "\(type % 2)"), localSSRC: UInt32(type), remoteSSRC: 0, format: format, sends: true,
      receives: true)
    (stream.hasNACK, stream.hasREMB, stream.rtxSSRC) = (codec != .opus, true, 2)
    (stream.extensions, stream.firstSequence, stream.timestampOffset) = (
      HeaderExtensions(sendTime: 3, transportSequence: 5), 1, 0
    )
    stream.extensions.mid = 4
    return stream
  }
  let session = RTPSession(streams: streams, cname: "fuzz", ntp: NTPClock(wallTime: .zero, at: now), at: now)
  var (assembler, cache, output) = (FrameAssembler(), PictureGroupCache(), [UInt8]())
  for (control, packet) in pieces(of: bytes) {
    now += .milliseconds(Int(control) * Int(control) / 16)
    session.receive(packet.span, at: now)
    for case .received(let batch, _) in session.takeEvents(at: now) {
      _ = assembler.assemble(batch).map { ($0.audioDuration, VP8.size(ofKeyFrame: $0.data)) }
      cache.add(batch)
      session.send(batch, as: batch.codec == .opus ? 111 : 96, at: now)
    }
    while session.writeNextPacket(to: &output, at: now) { precondition(output.count <= 1200) }
    precondition(session.deadline! > now, "The loop would spin")
  }
  _ = (cache.replay(), session.statistics)
}

/// The far end's messages and resets, mixed with this side's calls, on a few streams.
@Sendable private func useChannels(_ bytes: [UInt8]) {
  var table = ChannelTable(isDTLSClient: bytes.count % 2 == 0, remoteLimit: 100)
  for (control, piece) in pieces(of: bytes) {
    let (action, number) = (Int(control >> 4), Int(control & 15))
    let opening = ChannelOpening(parsing: piece)
    if let opening { precondition(ChannelOpening(parsing: opening.bytes) == opening) }
    switch action {
    case 0..<5:
      _ = table.receive(SCTPMessage(stream: UInt16(number), kind: SCTPMessage.Kind.allCases[action], bytes: piece))
    case 5: table.receiveReset(of: UInt16(number))
    case 6: _ = try? opening.map { try table.open($0) }
    case 7: _ = try? table.send(.binary(piece), on: number)
    case 8: if table.read(number) == nil { _ = table.arrival(on: number) }
    case 9: table.close(number)
    default: table.finishOutgoing(wasTaken: number > 0)
    }
  }
  table.end()
  precondition(table.nextOutgoing == nil)
}

@Sendable private func readLookups(_ bytes: [UInt8]) {
  _ = (MulticastDNS.addresses(in: bytes), MulticastDNS.query(for: String(decoding: bytes, as: UTF8.self)))
  let transaction = STUNTransaction()
  _ = transaction.response(in: Array(bytes.prefix(4)) + transaction.request[4..<20] + bytes.dropFirst(4))
}

@Sendable private func readDescription(_ bytes: [UInt8]) {
  switch DescriptionFormat(of: bytes) {
  case .openRPC(let document): _ = try? Catalog(openRPC: document, path: "a")
  case .kurentoModule(let document): _ = Catalog(kurentoModule: document, path: "a")
  case .xml(let text): _ = try? Catalog(smartDeviceLink: XMLElement(parsing: text, path: "a"), path: "a")
  case .native, .unknown: break
  }
  guard let catalog = try? Catalog(reading: ["Fuzz.json"], open: { _ in ("Fuzz.json", bytes) }) else { return }
  _ = (Generator(catalog).swiftFiles, Generator(catalog).referenceFiles, Generator(catalog).openRPCFiles)
}

/// Without the settings that would read other files.
@Sendable private func readConfig(_ bytes: [UInt8]) {
  let text = String(decoding: bytes, as: UTF8.self).lowercased()
  guard text.firstRange(of: "file") == nil, text.firstRange(of: "credential") == nil else { return }
  _ = (try? Config(parsing: bytes, path: "fuzz.yaml"))?.maskedJobs
}
