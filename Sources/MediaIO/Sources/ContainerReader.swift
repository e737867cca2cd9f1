import Basics
import CFFmpeg

/// One track's way from packets to frames.
protocol TrackInput: AnyObject {
  var track: SourceSummary.Track { get }
  /// Nil drains what is held.
  func frames(from packet: Packet?, _ demand: DecodingDemand) -> [SourceFrame]
}

/// Reads the audio and video of anything that libavformat opens.
final class ContainerReader: SourceReader {
  /// How the input delivers, which decides how long a read may take and whether frames are put in order.
  enum Delivery {
    /// A file, or a pipe. It is never given up.
    case local
    /// Each frame is sent when it has been captured.
    case realTime
    /// The server sends as much as it has, as over HTTP.
    case download
  }

  private struct Track {
    let index: Int32
    let input: any TrackInput
    let timeBase: AVRational
    var packets = Queue<Packet>()
    var frames = Queue<SourceFrame>()
    var isDrained = false
    var hasSenderReport = false
    var lastStamp: Duration?
    /// Between the last two packets.
    var interval: Duration?

    /// Raw streams have no timestamps, but libavformat gives each packet a duration.
    var queuedTime: Duration {
      guard let first = packets.first?.pointer.pointee, let last = packets.last?.pointer.pointee else { return .zero }
      if let start = timeBase.span(of: first.dts), let end = timeBase.span(of: last.dts) { return end - start }
      return min(timeBase.span(of: last.duration) ?? .zero, .seconds(1)) * packets.count
    }

    mutating func append(_ packet: Packet) {
      packets.append(packet)
      hasSenderReport = hasSenderReport || packet.hasSenderTime
      guard let stamp = timeBase.span(of: packet.pointer.pointee.pts) else { return }
      interval = lastStamp.map { stamp - $0 }
      lastStamp = stamp
    }
  }

  /// How far one track is read ahead in search of the other's next packet, in a file that interleaves them badly.
  private static let maxQueuedBytes = 8 << 20
  private static let maxQueuedPackets = 2048
  /// Half a second of raw pictures at 1080p.
  private static let maxBytesToFindPace = 48 << 20
  /// How far one track is read ahead in a live download, one of whose tracks may never come.
  private static let maxQueuedTime = Duration.seconds(2)
  /// How long a stream may be silent. A slow camera gets three of its frame intervals, within this range.
  private static let silenceRange = Duration.seconds(3)...Duration.seconds(30)
  private static let maxSilenceAtStart = Duration.seconds(12)

  var summary: SourceSummary
  private let name: String
  private let demuxer: Demuxer
  private let delivery: Delivery
  private var tracks: [Track] = []
  private var queuedBytes = 0
  private var hasEnded = false

  init(_ demuxer: Demuxer, name: String, options: SourceOptions, delivery: Delivery = .local) throws(SourceError) {
    self.demuxer = demuxer
    self.name = name
    self.delivery = delivery
    var undecodable: [(kind: MediaKind, codec: String)] = []
    for kind in [MediaKind.video, .audio] where options.kinds.contains(kind) {
      guard let stream = demuxer.stream(of: kind) else { continue }
      if let input = Self.input(for: stream, kind: kind, of: demuxer, options: options) {
        tracks.append(Track(index: stream.pointee.index, input: input, timeBase: stream.pointee.time_base))
      } else {
        let id = stream.pointee.codecpar.pointee.codec_id
        undecodable.append((kind, id == AV_CODEC_ID_NONE ? "an unknown codec" : id.name))
      }
    }
    guard !tracks.isEmpty else {
      throw undecodable.first.map { .noDecoder(name: name, codec: $0.codec) } ?? .noTracks(name: name)
    }
    summary = SourceSummary(tracks: tracks.map(\.input.track), duration: delivery == .realTime ? nil : demuxer.duration)
    summary.isLive = delivery != .local && summary.duration == nil
    summary.comesInBursts = delivery == .download
    summary.warnings = undecodable.map {
      "The \($0.kind) of \(name.quoted) is left out: it is in \($0.codec), which this FFmpeg cannot decode."
    }
    if delivery == .download { demuxer.skipStreams(except: tracks.map(\.index)) }
  }

  var hasCommonClock: Bool { tracks.allSatisfy(\.hasSenderReport) }

  /// Tells a camera that writes to a pipe from a file that is poured into one, which comes far faster than it plays.
  func findPace(ofPipeSince start: Instant) throws(SourceError) {
    summary.isPipe = true
    func isAhead(by lead: Duration) -> Bool { tracks.contains { $0.queuedTime > (.now - start) * 1.5 + lead } }
    while !hasEnded, !isAhead(by: .seconds(2)) {
      let isOutOfRoom =
        queuedBytes > Self.maxBytesToFindPace || tracks.contains { $0.packets.count > Self.maxQueuedPackets }
      if isOutOfRoom, isAhead(by: .zero) { return }
      guard !isOutOfRoom, .now - start < .seconds(1) || demuxer.isAheadOfUs else {
        summary.isLive = true
        summary.duration = nil
        return
      }
      try readPacket()
    }
  }

  func next(_ demand: DecodingDemand) throws(SourceError) -> SourceFrame? {
    let keepsOrder = !summary.isLive || summary.comesInBursts
    while true {
      for index in tracks.indices { decode(track: index, demand) }
      let ready = tracks.indices.filter { !tracks[$0].frames.isEmpty }
      if hasEnded || ready.count == tracks.count || (!ready.isEmpty && (!keepsOrder || isFull)) {
        let earliest = ready.min { tracks[$0].frames[0].time < tracks[$1].frames[0].time }
        return earliest.flatMap { tracks[$0].frames.popFirst() }
      }
      try readPacket()
    }
  }

  private var isFull: Bool {
    queuedBytes > Self.maxQueuedBytes
      || tracks.contains {
        $0.packets.count > Self.maxQueuedPackets || (summary.isLive && $0.queuedTime > Self.maxQueuedTime)
      }
  }

  private var maxSilence: Duration {
    guard delivery == .realTime else { return Self.silenceRange.upperBound }
    return tracks[0].interval.map { (min($0, .seconds(60)) * 3).clamped(to: Self.silenceRange) }
      ?? Self.maxSilenceAtStart
  }

  private func decode(track index: Int, _ demand: DecodingDemand) {
    while tracks[index].frames.isEmpty, !tracks[index].isDrained, hasEnded || !tracks[index].packets.isEmpty {
      let packet = tracks[index].packets.popFirst()
      queuedBytes -= packet?.size ?? 0
      tracks[index].isDrained = packet == nil
      for frame in tracks[index].input.frames(from: packet, demand) { tracks[index].frames.append(frame) }
    }
  }

  private func readPacket() throws(SourceError) {
    let packet: Packet?
    do {
      if delivery != .local { demuxer.interrupter.allow(maxSilence) }
      packet = try demuxer.read()
    } catch {
      guard delivery == .local else { throw .stalled(name: name) }
      guard error.code == SHIM_AVERROR_INVALIDDATA else { throw .readFailed(name: name, reason: error.description) }
      Log.warning("\(name.quoted) is damaged, and was played up to the damage.")
      packet = nil
    }
    hasEnded = packet == nil
    // Some demuxers report an interrupted read as the end.
    if hasEnded, delivery != .local, demuxer.interrupter.shouldGiveUp { throw .stalled(name: name) }
    guard let packet, packet.size > 0,
      let index = tracks.firstIndex(where: { $0.index == packet.pointer.pointee.stream_index })
    else { return }
    tracks[index].append(packet)
    queuedBytes += packet.size
  }

  /// Nil if the stream cannot be decoded.
  private static func input(for stream: Demuxer.Stream, kind: MediaKind, of demuxer: Demuxer, options: SourceOptions)
    -> (any TrackInput)?
  {
    let timeline = TrackTimeline(maxPause: .seconds(demuxer.allowsJumps ? 10 : 600))
    let timeBase = stream.pointee.time_base
    guard kind == .video else {
      return AudioInput(stream.pointee.codecpar, timeBase: timeBase, options: options, timeline: timeline)
    }
    var matrixSize = 0
    let matrix = shim_display_matrix(stream, &matrixSize)
    var shape = options.shape
    shape.orientation = Orientation(matrix: matrix, size: matrixSize) ?? Orientation()
    shape.pixelAspect = demuxer.aspectOfPixels(in: stream)
    return VideoInput(
      stream.pointee.codecpar, timeBase: timeBase, frameRate: max(0.1, demuxer.frameRate(of: stream) ?? 30),
      shape: shape, options: options, timeline: timeline)
  }
}
