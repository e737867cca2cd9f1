import Basics
import CFFmpeg

/// One track's way from packets to items.
protocol TrackInput: AnyObject {
  var track: SourceSummary.Track { get }
  /// Nil drains what is held.
  func items(from packet: Packet?, _ demand: PictureDemand) -> [SourceItem]
}

/// Reads the audio and video of anything that libavformat opens.
final class ContainerReader: SourceReader {
  private struct Lane {
    let index: Int32
    let input: any TrackInput
    var packets = Queue<Packet>()
    var items = Queue<SourceItem>()
    let timeBase: AVRational
    var isDrained = false

    /// Raw streams have no timestamps, but libavformat gives each packet a duration.
    var queuedTime: Duration {
      guard let first = packets.first?.pointer.pointee, let last = packets.last?.pointer.pointee else { return .zero }
      if let start = timeBase.span(of: first.dts), let end = timeBase.span(of: last.dts) { return end - start }
      return min(timeBase.span(of: last.duration) ?? .zero, .seconds(1)) * packets.count
    }
  }

  /// How far one track is read ahead in search of the other's next packet, in a file that interleaves them badly.
  private static let maxQueuedBytes = 8 << 20
  private static let maxQueuedPackets = 2048

  private(set) var summary: SourceSummary
  private let name: String
  private let demuxer: Demuxer
  private var lanes: [Lane] = []
  private var queuedBytes = 0
  private var hasEnded = false
  private var beforeRead: (() -> Void)?

  private var isFull: Bool {
    queuedBytes > Self.maxQueuedBytes || lanes.contains { $0.packets.count > Self.maxQueuedPackets }
  }

  init(_ demuxer: Demuxer, name: String, options: SourceOptions) throws(SourceError) {
    (self.demuxer, self.name) = (demuxer, name)
    let timeline = TrackTimeline(maxPause: .seconds(demuxer.allowsJumps ? 10 : 600))
    for (kind, type) in [(MediaKind.video, AVMEDIA_TYPE_VIDEO), (.audio, AVMEDIA_TYPE_AUDIO)]
    where options.kinds.contains(kind) {
      guard let stream = demuxer.stream(of: type) else { continue }
      let input: (any TrackInput)? =
        kind == .audio
        ? AudioInput(stream.pointee.codecpar, timeBase: stream.pointee.time_base, options: options, timeline: timeline)
        : Self.videoInput(stream, of: demuxer, options: options, timeline: timeline)
      guard let input else { throw .noDecoder(name: name, codec: stream.pointee.codecpar.pointee.codec_id.name) }
      lanes.append(Lane(index: stream.pointee.index, input: input, timeBase: stream.pointee.time_base))
    }
    guard !lanes.isEmpty else { throw .noTracks(name: name) }
    summary = SourceSummary(tracks: lanes.map(\.input.track), duration: demuxer.duration)
  }

  /// From now on items are yielded as they come. `beforeRead` can set a deadline for each read.
  func becomeLive(beforeRead: (() -> Void)? = nil) {
    (summary.isLive, summary.duration, self.beforeRead) = (true, nil, beforeRead)
  }

  /// Tells a camera that writes to a pipe from a file that is poured into one, which comes far faster than it plays.
  func findPace(ofPipeSince start: Instant) throws(SourceError) {
    summary.isPipe = true
    var isFast: Bool { lanes.contains { $0.queuedTime > (.now - start) * 1.5 + .seconds(2) } }
    while !hasEnded, !isFull, !isFast {
      guard .now - start < .seconds(1) || demuxer.isAheadOfUs else { return becomeLive() }
      try readPacket()
    }
  }

  func next(_ demand: PictureDemand) throws(SourceError) -> SourceItem? {
    while true {
      for index in lanes.indices { decode(lane: index, demand) }
      let ready = lanes.indices.filter { !lanes[$0].items.isEmpty }
      if hasEnded || ready.count == lanes.count || (!ready.isEmpty && (isFull || summary.isLive)) {
        return ready.min { lanes[$0].items[0].time < lanes[$1].items[0].time }.flatMap { lanes[$0].items.popFirst() }
      }
      try readPacket()
    }
  }

  private func decode(lane index: Int, _ demand: PictureDemand) {
    while lanes[index].items.isEmpty, !lanes[index].isDrained, hasEnded || !lanes[index].packets.isEmpty {
      let packet = lanes[index].packets.popFirst()
      queuedBytes -= packet?.size ?? 0
      lanes[index].isDrained = packet == nil
      for item in lanes[index].input.items(from: packet, demand) { lanes[index].items.append(item) }
    }
  }

  private func readPacket() throws(SourceError) {
    let packet: Packet?
    do {
      beforeRead?()
      packet = try demuxer.read()
    } catch {
      guard beforeRead == nil else { throw .stalled(name: name) }
      guard error.code == SHIM_AVERROR_INVALIDDATA else { throw .readFailed(name: name, reason: error.description) }
      Log.warning("\(name.quoted) is damaged, and was played up to the damage.")
      packet = nil
    }
    hasEnded = packet == nil
    guard let packet, packet.size > 0,
      let lane = lanes.firstIndex(where: { $0.index == packet.pointer.pointee.stream_index })
    else { return }
    lanes[lane].packets.append(packet)
    queuedBytes += packet.size
  }

  private static func videoInput(
    _ stream: Demuxer.Stream, of demuxer: Demuxer, options: SourceOptions, timeline: TrackTimeline
  ) -> VideoInput? {
    var matrixSize = 0
    let matrix = shim_display_matrix(stream, &matrixSize)
    let shape = PictureShape(
      limit: options.size.map(PictureShape.Limit.fit) ?? .hd,
      orientation: Orientation(matrix: matrix, size: matrixSize) ?? Orientation(),
      pixelAspect: demuxer.aspectOfPixels(in: stream))
    return VideoInput(
      stream.pointee.codecpar, timeBase: stream.pointee.time_base,
      frameRate: max(0.1, demuxer.frameRate(of: stream) ?? 30), shape: shape,
      options: options, timeline: timeline)
  }
}
