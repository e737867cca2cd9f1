import Basics
import PeerRuntime
import RTP
import Synchronization

/// A stream's video in one codec. It carries out a `VideoPlanner`'s steps on the codec pool.
final class VideoPipeline: Pipeline {
  /// Frames that wait for the encoder, the one in it included. More would only add delay.
  private static let maxWaitingToEncode = 4
  private static let maxWaitingToCopy = 256

  private final class WorkerState {
    var packetizer = Packetizer(start: .now)
    var encoder: (any VideoEncoder)?
    var settings: VideoEncoderSettings?
    var hasWarned = false
  }

  let codec: MediaCodec
  let fanout = Fanout()
  private let configuration: MediaConfiguration
  private let failure: Promise<Never>
  private let worker = CodecWorker(WorkerState())
  /// Work is queued under this lock, so that it runs in the order in which it was planned.
  private let planner: Mutex<VideoPlanner>

  /// `scale` is under 1 for a lower layer of a simulcast.
  init(codec: MediaCodec, scale: Double, configuration: MediaConfiguration, failure: Promise<Never>) {
    self.codec = codec
    self.configuration = configuration
    self.failure = failure
    planner = Mutex(VideoPlanner(codec: codec, scale: scale, configuration: configuration))
  }

  var encoderStatus: EncoderStatus? { planner.withLock { $0.status } }
  var fixedFormat: KurentoProfile.Format? { planner.withLock { $0.fixedFormat } }
  var wantsKeyFrameFromSource: Bool { !fanout.isEmpty && planner.withLock { $0.wantsKeyFrameFromSource(at: .now) } }

  func setMuted(_ isMuted: Bool) { planner.withLock { $0.setMuted(isMuted) } }
  func follow(_ profile: KurentoProfile) { planner.withLock { $0.follow(profile) } }

  func decodingNeed(whenOffered offered: MediaCodec) -> DecodingNeed {
    fanout.isEmpty ? .none : planner.withLock { $0.decodingNeed(whenOffered: offered) }
  }

  func requestKeyFrame() {
    planner.withLock { planner in
      if let frames = planner.requestKeyFrame(), !queueCopies(frames) { planner.dropped(breakingStream: true) }
    }
  }

  /// With `countsSkips`, a frame that cannot be sent for want of a key frame counts as dropped.
  func send(_ sample: VideoSample, countsSkips: Bool = false) {
    let path = fanout.path
    planner.withLock { planner in
      guard !fanout.isEmpty else { return planner.idle() }
      let now = Instant.now
      switch planner.plan(sample, path: path, at: now) {
      case .skip:
        if countsSkips, planner.wantsKeyFrameFromSource(at: now) { planner.dropped(breakingStream: false) }
      case .copy(let frame):
        if !queueCopies([frame]) { planner.dropped(breakingStream: true) }
      case .encode(let job):
        let isQueued = worker.submit(limit: Self.maxWaitingToEncode) { self.encode(job, with: $0) }
        if !isQueued { planner.dropped(breakingStream: job.asKeyFrame) }
      }
    }
  }

  /// The packetizer moves frames that are sent again to just after the last one.
  private func queueCopies(_ frames: [EncodedFrame]) -> Bool {
    worker.submit(limit: Self.maxWaitingToCopy, isBrief: true) { state in
      state.encoder = nil
      for frame in frames { self.send(frame, with: state) }
    }
  }

  private func send(_ frame: EncodedFrame, wantedRate: Int = 0, with state: WorkerState) {
    var batch = state.packetizer.packetize(frame)
    batch.wantedRate = Int32(clamping: wantedRate)
    batch.playoutDelay = configuration.playoutDelay.map(PlayoutDelay.init)
    fanout.send(batch)
  }

  private func encode(_ job: VideoPlanner.EncodingJob, with state: WorkerState) {
    if let obstacle = configuration.codecs.obstacle(toEncoding: codec) {
      if !state.hasWarned { Log.warning("Video that cannot be copied is dropped. \(obstacle)") }
      state.hasWarned = true
      return planner.withLock { $0.dropped(breakingStream: true) }
    }
    let settings = job.settings
    do {
      state.encoder?.discardBudget(job.skippedTime)
      let hasSameFormat = state.settings?.size == settings.size && state.settings?.frameRate == settings.frameRate
      if !hasSameFormat || state.encoder?.setBitrate(settings.bitrate) != true {
        state.encoder = try configuration.codecs.makeVideoEncoder(codec, settings)
      }
      state.settings = settings
      for frame in try state.encoder?.encode(job.frame.scaled(to: job.scaledSize), asKeyFrame: job.asKeyFrame) ?? [] {
        send(frame, wantedRate: job.wantedRate, with: state)
        planner.withLock { $0.encoded(bytes: frame.data.count, size: settings.size, at: .now) }
      }
    } catch {
      planner.withLock { $0.dropped(breakingStream: true) }
      if failure.result == nil { Log.debug("\(error)") }
      failure.fail(error)
    }
  }
}
