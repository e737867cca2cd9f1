import Basics
import ICEAgent
import MediaIO
import PeerRuntime
import RTP

/// A crowd of publishers and subscribers to put on a server. A `LoadRun` runs it.
package struct LoadJob: Sendable {
  static let maxClients = 10_000
  private static let placeholder = "{n}"
  private static let clientsPerSecond = 20.0

  private static let to = Setting("to", "URL", "The server. {n} is the stream's number")
  private static let from = Setting("from", "URL", "Where subscribers go (default: --to, with whep for whip)")
  private static let publishersOption = Setting("publishers", "N", "How many publish (default: 1)")
  private static let subscribersOption = Setting("subscribers", "N", "How many watch, over all streams (default: 10)")
  private static let rampOption = Setting("ramp", "TIME", "Spread the joins over this long (default: 20 a second)")
  private static let durationOption = Setting("duration", "TIME", "How long to hold once all are in (default: 30)")
  private static let verify = Setting("verify", "PERCENT", "How many subscribers decode and check (default: 5%)")

  package static let settings =
    [to, from, publishersOption, subscribersOption, rampOption, durationOption, verify, Assertion.setting]
    + Seat.settings
    + [.audioFrom, .rtspTransport, .copy] + Encoding.settings + Impairment.settings

  let source: Source
  let microphone: Source?
  let publishers: Int
  let subscribers: Int
  let ramp: Duration
  let duration: Duration
  let assertions: [Assertion]
  private(set) var encoding: Encoding
  private let verifiedShare: Double
  private let addresses: (to: String, from: String)
  private let seat: Seat
  private let impairment: Impairment?

  package init(_ settings: Settings) throws {
    func count(_ setting: Setting) throws -> Int? {
      try settings.read(setting, expecting: "a whole number from 0 to \(Self.maxClients)") {
        Int($0).flatMap { (0...Self.maxClients).contains($0) ? $0 : nil }
      }
    }
    if settings.operands.count > 1 { throw UsageError.unexpectedOperand(settings.operands[1]) }
    source = try settings.sources().first ?? .test
    microphone = try settings.microphone()
    publishers = try count(Self.publishersOption) ?? (settings.text(Self.to) == nil ? 0 : 1)
    subscribers = try count(Self.subscribersOption) ?? 10
    guard let to = settings.text(Self.to) ?? (publishers == 0 ? settings.text(Self.from) : nil) else {
      throw UsageError.required("--to URL")
    }
    if publishers == 0, !settings.operands.isEmpty { throw UsageError.conflict("A source", "--publishers 0") }
    addresses = (to, settings.text(Self.from) ?? to)
    let isSudden = settings.text(Self.rampOption).flatMap { Settings.quantity($0, units: ["s": 1], in: 0...0) } != nil
    let gentle = Duration.seconds(Double(publishers + subscribers) / Self.clientsPerSecond)
    ramp = isSudden ? .zero : try settings.duration(Self.rampOption) ?? gentle
    duration = try settings.duration(Self.durationOption) ?? .seconds(30)
    verifiedShare = try settings.read(Self.verify, expecting: "a percentage, such as 5%", Self.percentage) ?? 5
    assertions = try settings.all(Assertion.setting).map { try Assertion($0, about: Assertion.Subject.ofLoad) }
    encoding = try Encoding(settings)
    impairment = try Impairment(settings)
    // Two generators on one host must not take each other's names.
    seat = try Seat(settings, role: "load-" + randomToken(length: 4))
    if drawsMarks { encoding.copy = .never }
    try checkAddresses()
  }

  package var isEmpty: Bool { publishers + subscribers == 0 }
  var target: String { withoutSecrets(addresses.to) }
  var drawsMarks: Bool { verifiedShare > 0 && encoding.copy != .always }

  /// The first does, and the rest are evenly spread. Clients are numbered from 1.
  func verifies(subscriber number: Int) -> Bool {
    (Double(number) * verifiedShare / 100).rounded(.up) > (Double(number - 1) * verifiedShare / 100).rounded(.up)
  }

  func stream(ofSubscriber number: Int) -> Int { publishers == 0 ? number : (number - 1) % publishers + 1 }

  func name(ofPublisher number: Int) -> String {
    Self.filled(seat.user.contains(Self.placeholder) || publishers == 1 ? seat.user : seat.user + "-{n}", number)
  }

  func address(ofPublisher number: Int) throws -> ServerAddress {
    try address(addresses.to, stream: number, user: name(ofPublisher: number))
  }

  func address(ofSubscriber number: Int) throws -> ServerAddress {
    let stream = stream(ofSubscriber: number)
    return try address(addresses.from, stream: stream, user: Self.filled(seat.user, stream) + "-viewer-\(number)")
  }

  /// Each client has a seed of its own, so that they do not lose packets in step.
  func impairment(ofClient index: Int) -> Impairment? {
    var own = impairment
    own?.seed &+= UInt64(index) << 32
    return own
  }

  /// Refuses a crowd that this process cannot hold, since the failures would look like the server's.
  func checkRoom(forClients count: Int) throws(LoadError) {
    guard count <= 2 * Self.maxClients else { throw .tooManyClients }
    if let ports = seat.network.ports, count > ports.count { throw .tooFewPorts(clients: count, ports: ports.count) }
    // Beside ICE's sockets, a client has one for signaling and two wake-up descriptors.
    let needed = count * (seat.network.socketsPerConnection + 3) + 96
    guard needed <= Descriptors.limit else {
      throw .tooFewDescriptors(clients: count, needed: needed, limit: Descriptors.limit)
    }
  }

  static func percentage(_ text: String) -> Double? {
    text == "0" || text.hasSuffix("%") ? Settings.quantity(text, units: ["%": 1], in: 0...100) : nil
  }

  private func checkAddresses() throws {
    if publishers > 0 { try ServerAddress.check([Self.filled(addresses.to, 1)], as: seat, publishing: true) }
    try ServerAddress.check(
      [Self.filled(addresses.from, 1)], as: seat, publishing: false, isOnlyServer: publishers == 0)
    guard publishers > 1, let setting = try address(ofPublisher: 1).streamSetting else { return }
    guard addresses.to.contains(Self.placeholder) || seat.tree?.contains(Self.placeholder) == true else {
      throw UsageError.required("{n} in --\(setting.name), to give each publisher a stream,")
    }
  }

  private func address(_ text: String, stream: Int, user: String) throws -> ServerAddress {
    var own = seat
    own.room = Self.filled(seat.room, stream)
    own.tree = seat.tree.map { Self.filled($0, stream) }
    own.user = user
    return try ServerAddress(Self.filled(text, stream), as: own)
  }

  private static func filled(_ text: String, _ number: Int) -> String {
    text.replacing(placeholder, with: String(number))
  }
}

package enum LoadError: DescribedError {
  case tooManyClients
  case tooFewDescriptors(clients: Int, needed: Int, limit: Int)
  case tooFewPorts(clients: Int, ports: Int)
  case unknownSubscriber(Int)
  case over
  case sourceEnded
  case noPublisher
  case nobodyPublishes

  package var description: String {
    switch self {
    case .tooManyClients: "One process plays at most \(2 * LoadJob.maxClients) clients. Use more processes."
    case .tooFewDescriptors(let clients, let needed, let limit):
      "\(clients) clients need about \(needed) file descriptors, and the limit is \(limit). "
        + "Raise it with 'ulimit -n \(needed)', or use fewer clients."
    case .tooFewPorts(let clients, let ports):
      "\(clients) clients need a UDP port each, and \(option("ports", swift: "NetworkConfiguration.ports")) has \(ports). Widen it, or use fewer clients."
    case .unknownSubscriber(let number): "There is no subscriber \(number). Name one that has joined and not left."
    case .over: "The load test is over. Start another."
    case .sourceEnded:
      "The source ended first, and cannot be looped. Use a file, or a shorter \(option("duration", swift: "duration"))."
    case .noPublisher: "Its publisher failed, so there was nothing to watch. See the publisher's failure."
    case .nobodyPublishes:
      "Nobody publishes in the room. Start a publisher there, or use \(option("publishers", swift: "publishers"))."
    }
  }
}
