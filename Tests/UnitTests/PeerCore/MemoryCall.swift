import Basics
import PeerCore
import PeerRuntime
import PeerTracks
import RTP
import SDP

/// A track whose frames the test hands to the connection itself.
struct ScriptedSource: TrackSource {
  let codecs: [MediaCodec]

  func subscribe(to codec: MediaCodec, on loop: MediaLoop, deliver: @escaping @Sendable (PacketBatch) -> Void)
    -> Subscription
  {
    Subscription {}
  }

  func requestKeyFrame(in codec: MediaCodec) {}
}

/// Two connections on simulated time, which talk through DTLS and SRTP over a path that a test controls.
final class MemoryCall {
  final class Side {
    let connection: Connection
    private(set) var tracks: [Track]
    private(set) var states: [ConnectionState] = []
    /// By the sender's track id.
    private(set) var sent: [String: [[UInt8]]] = [:]
    private(set) var received: [String: [[UInt8]]] = [:]
    private(set) var limits: [String: Int] = [:]
    /// The delay of each datagram that this side sends, or nil to lose it.
    var path: ([UInt8]) -> Duration? = { _ in .milliseconds(10) }
    /// Of each track's video frames, in bytes.
    var frameSizes: [String: Int] = [:]

    fileprivate var inbox: [(arrival: Instant, datagram: [UInt8])] = []
    private var packetizers: [String: Packetizer] = [:]
    private var assemblers: [String: FrameAssembler] = [:]
    private var labels: [StreamID: String] = [:]
    private var wantsKeyFrame: Set<UInt32> = []

    init(tracks: [Track]) {
      self.tracks = tracks
      let plan = ConnectionPlan(tracks: tracks, receiving: [.audio, .video], configuration: MediaConfiguration())
      connection = Connection(plan, ntp: NTPClock(wallTime: .seconds(1_800_000_000), at: at(0)))
    }

    func setTracks(_ tracks: [Track]) {
      self.tracks = tracks
      connection.setTracks(tracks.map { OutgoingTrack($0, cname: connection.negotiator.cname) })
    }

    fileprivate func sendFrames(number: Int, at now: Instant) {
      for stream in connection.sentStreams {
        let (id, kind) = (stream.sentTrack.id, stream.format.codec.kind)
        guard kind == .audio || number.isMultiple(of: 2) else { continue }
        let isKey = wantsKeyFrame.remove(stream.localSSRC) != nil || sent[id] == nil
        let frame =
          kind == .audio
          ? opusFrame(number, time: now)
          : vp8Frame(number + Int(stream.localSSRC % 251), size: frameSizes[id] ?? 2000, isKey: isKey, time: now)
        sent[id, default: []].append(frame.data)
        let batch = packetizers[id, default: Packetizer(start: now)].packetize(frame)
        connection.send(batch, as: stream.localSSRC, at: now)
      }
    }

    fileprivate func step(towards other: Side, at now: Instant) {
      let due = inbox.filter { $0.arrival <= now }
      inbox.removeAll { $0.arrival <= now }
      for var entry in due { connection.receive(&entry.datagram, at: now) }
      connection.poll(at: now) { handle($0, at: now) }
      var datagram: [UInt8] = []
      while connection.nextDatagram(into: &datagram, at: now) {
        if let delay = path(datagram) { other.inbox.append((now + delay, datagram)) }
      }
    }

    private func handle(_ event: Connection.Event, at now: Instant) {
      switch event {
      case .state(let state): states.append(state)
      case .streamsChanged:
        labels = Dictionary(uniqueKeysWithValues: connection.receivedStreams.map { ($0.id, $0.receivedTrack.id) })
      case .media(.received(let batch, let stream)):
        let id = labels[stream] ?? "no track"
        received[id, default: []] += assemblers[id, default: FrameAssembler()].assemble(batch).map(\.data)
      case .media(.keyFrameRequested(let ssrc)): wantsKeyFrame.insert(ssrc)
      case .media(.pathChanged(let report, let ssrc)):
        if let stream = connection.sentStreams.first(where: { $0.localSSRC == ssrc }) {
          limits[stream.sentTrack.id] = report.videoLimit
        }
      case .consentCheckDue, .data: break
      }
    }
  }

  private static let credentials = ICECredentials(usernameFragment: "user", password: "password")

  let alice: Side
  let bob: Side
  private(set) var now = at(0)
  private var frameNumber = 0

  /// Alice offers. The call is up when this returns, unless `prepare` has spoilt the path.
  init(alice tracks: [Track], bob others: [Track] = [], prepare: (MemoryCall) -> Void = { _ in }) throws {
    alice = Side(tracks: tracks)
    bob = Side(tracks: others)
    prepare(self)
    try negotiate(offerer: alice)
    for side in [alice, bob] { side.connection.handle(.found, at: now) }
    idle(for: .milliseconds(100))
  }

  /// Media plays on for `delay` while each description is on its way.
  func negotiate(offerer: Side, delay: Duration = .zero, editingAnswer edit: (String) -> String = { $0 }) throws {
    let answerer = offerer === alice ? bob : alice
    let offer = try offerer.connection.makeOffer(credentials: Self.credentials)
    play(for: delay)
    let answer = try answerer.connection.answer(offer: offer, credentials: Self.credentials, at: now).answer
    play(for: delay)
    _ = try offerer.connection.accept(answer: SessionDescription(parsing: edit(answer.description)), at: now)
  }

  /// Each side sends 25 video frames and 50 audio frames a second, on every track.
  func play(for duration: Duration) {
    let end = now + duration
    while now < end {
      for side in [alice, bob] { side.sendFrames(number: frameNumber, at: now) }
      frameNumber += 1
      idle(for: .milliseconds(20))
    }
  }

  /// Moves time from one deadline to the next, as a loop would.
  func idle(for duration: Duration) {
    let end = now + duration
    while true {
      alice.step(towards: bob, at: now)
      bob.step(towards: alice, at: now)
      guard now < end else { return }
      let times = [alice, bob].flatMap { $0.inbox.map(\.arrival) + [$0.connection.deadline ?? end] }
      now = min(max(times.min() ?? end, now + .microseconds(500)), end)
    }
  }
}

extension Track {
  static func scripted(_ kind: MediaKind, stream: String? = nil) -> Track {
    Track(ScriptedSource(codecs: [kind == .audio ? .opus : .vp8]), kind: kind, streamName: stream)
  }
}
