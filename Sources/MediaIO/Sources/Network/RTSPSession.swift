import Basics
import CFFmpeg

/// Reads a camera that an `RTSPClient` plays. FFmpeg analyzes its start, and an `RTSPUnpacker` takes over if it can.
final class RTSPSession {
  /// The length of an interleaved packet has 16 bits.
  private static let maxPacket = 64 << 10
  /// FFmpeg stops its analysis after 5 MB of frames, but packets that yield none do not count there.
  private static let maxAnalyzedBytes = 16 << 20

  private let client: RTSPClient
  private var buffer = [UInt8](repeating: 0, count: maxPacket)
  /// What the analysis has read, to be unpacked from its start.
  private var analyzed = Queue<(packet: [UInt8], track: Int)>()
  /// Nil unless packets are being kept.
  private var analyzedBytes: Int?

  private init(_ client: RTSPClient) { self.client = client }

  /// The demuxer has been analyzed, and keeps the client alive.
  static func demuxer(for client: RTSPClient, name: String, analysis: [String: String], interrupter: Interrupter)
    throws(FFmpegError) -> Demuxer
  {
    let session = RTSPSession(client)
    let joiners = client.tracks.compactMap { $0.makeJoiner() }
    let unpacks = joiners.count == client.tracks.count
    let demuxer = Demuxer(interrupter: interrupter)
    let sdp = "v=0\r\n" + client.tracks.map(\.sdp).joined()
    let settings = ["protocol_whitelist": "none", "sdp_flags": "custom_io", "max_delay": "0"]
    try demuxer.open(CustomIO(reading: Array(sdp.utf8)), format: "sdp", options: analysis.merging(settings) { $1 })
    demuxer.read(from: CustomIO(readingPackets: session.readForFFmpeg))
    session.analyzedBytes = unpacks ? 0 : nil
    try demuxer.analyze()
    let rates = demuxer.clockRates
    guard session.analyzedBytes.take() != nil, rates.count == joiners.count, rates.allSatisfy({ $0 > 0 }) else {
      session.analyzed = Queue()
      return demuxer
    }
    let tracks = joiners.indices.map { (joiners[$0], rates[$0], client.tracks[$0].startTimestamp) }
    let unpacker = RTSPUnpacker(tracks: tracks, name: name)
    demuxer.takePackets { () throws(FFmpegError) in try session.nextFrame(from: unpacker) }
    return demuxer
  }

  private func readForFFmpeg(into buffer: UnsafeMutableRawBufferPointer) -> Int32 {
    do {
      let (length, track) = try client.readPacket(into: buffer)
      analyzedBytes = analyzedBytes.flatMap { $0 < Self.maxAnalyzedBytes ? $0 + length : nil }
      if analyzedBytes != nil { analyzed.append((Array(buffer[..<length]), track)) }
      return Int32(length)
    } catch {
      return error.code
    }
  }

  /// Nil at the end.
  private func nextFrame(from unpacker: RTSPUnpacker) throws(FFmpegError) -> Packet? {
    while true {
      if let frame = unpacker.takeFrame() { return frame }
      guard !unpacker.hasEnded else { return nil }
      if let (packet, track) = analyzed.popFirst() {
        unpacker.add(packet.span, on: track)
        continue
      }
      let (length, track) = try buffer.withUnsafeMutableBytes { buffer in
        Result { () throws(FFmpegError) in try client.readPacket(into: buffer) }
      }.get()
      unpacker.add(buffer.span.extracting(first: length), on: track)
    }
  }
}
