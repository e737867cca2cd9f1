import Basics
import Glibc
import ICEAgent
import PeerRPC
import RTP

extension NetworkConfiguration {
  fileprivate static let iceServer = Setting(
    "ice-server", "URL", repeatable: true,
    "stun:HOST:PORT, or turn: or turns: with USER:PASSWORD@HOST:PORT[?transport=tcp]")
  private static let relayOnly = Setting("relay-only", "Send media only through TURN")
  private static let portsOption = Setting("ports", "FIRST-LAST", "The UDP ports for media")
  private static let interface = Setting(
    "interface", "NAME", repeatable: true, "Use only this network interface for media")
  private static let publicAddressOption = Setting(
    "public-address", "IP", "Also announce this address, for a container or a 1:1 NAT")
  private static let allowDTLS10 = Setting("allow-dtls-1.0", "Accept the outdated DTLS of Kurento before 6.10")

  package static let settings = [iceServer, relayOnly, portsOption, interface, publicAddressOption, allowDTLS10]

  init(_ settings: Settings) throws(UsageError) {
    self.init()
    servers = try settings.iceServers(Self.iceServer)
    isRelayOnly = try settings.isOn(Self.relayOnly)
    allowsDTLS10 = try settings.isOn(Self.allowDTLS10)
    interfaces = settings.all(Self.interface)
    guard !isRelayOnly || servers.contains(where: { $0.kind != .stun }) else {
      throw .required("A TURN --ice-server, which --relay-only needs,")
    }
    ports = try settings.read(Self.portsOption, expecting: "a range such as 50000-50100") { text in
      let ends = text.split(separator: "-", omittingEmptySubsequences: false).map { UInt16($0) ?? 0 }
      return (1...2).contains(ends.count) && ends[0] > 0 && ends[0] <= ends[ends.count - 1]
        ? ends[0]...ends[ends.count - 1] : nil
    }
    publicAddress = try settings.read(Self.publicAddressOption, expecting: "an IP address") { text in
      var bytes = in6_addr()
      return [AF_INET, AF_INET6].contains { inet_pton($0, text, &bytes) == 1 } ? text : nil
    }
  }
}

extension Setting {
  static let token = Setting("token", "TEXT", "The access token, or a Janus room's PIN")
  static let tokenFile = Setting(
    "token-file", "PATH", "Read the access token from this file, which keeps it out of 'ps'")
  static let apiSecret = Setting("api-secret", "TEXT", "A Janus server's API secret")
  static let apiSecretFile = Setting("api-secret-file", "PATH", "Read that secret from this file")
  static let apiToken = Setting("api-token", "TEXT", "A Janus server's token")
  static let apiTokenFile = Setting("api-token-file", "PATH", "Read that token from this file")
  static let tokenHost = Setting(
    "token-host", "HOST", repeatable: true, "A further host, or *.DOMAIN, that a WHIP or WHEP token may go to")
  static let wait = Setting("wait", "Keep trying if the server cannot be reached at first")
}

extension Settings {
  func iceServers(_ setting: Setting) throws(UsageError) -> [ICEServer] {
    try all(setting).map { text throws(UsageError) in
      guard let server = ICEServer(text) else {
        throw .badValue(
          setting: setting.name, value: withoutSecrets(text), expected: NetworkConfiguration.iceServer.help)
      }
      return server
    }
  }

  func tokenHosts() throws(UsageError) -> [HostPattern] {
    try all(.tokenHost).map { text throws(UsageError) in
      guard let host = HostPattern(text) else {
        throw .badValue(
          setting: Setting.tokenHost.name, value: withoutSecrets(text),
          expected: "a host with no port, such as eu.example.org or *.example.org")
      }
      return host
    }
  }

  func token(_ setting: Setting = .token, orFile file: Setting = .tokenFile) throws(UsageError) -> String? {
    var token = text(setting)
    if let path = text(file) {
      guard token == nil else { throw .conflict("--\(setting.name)", "--\(file.name)") }
      do {
        token = try InputFile(path).text(atMost: 8192).trimmed
      } catch {
        throw .badValue(setting: file.name, value: path, expected: "a file that can be read (\(error))")
      }
    }
    guard
      token.map({ (1...4096).contains($0.utf8.count) && $0.utf8.allSatisfy { (0x21...0x7E).contains($0) } }) != false
    else {
      throw .badValue(
        setting: setting.name, value: "…", expected: "1 to 4096 printable ASCII characters, with no spaces")
    }
    return token
  }
}

extension Impairment {
  private static let lossOption = Setting("loss", "PERCENT", "Lose this share of the packets, each way")
  private static let delayOption = Setting("delay", "TIME", "Delay packets, each way, as in 50ms")
  private static let jitterOption = Setting("jitter", "TIME", "Add up to this much more delay at random")
  private static let rateOption = Setting("rate", "RATE", "Narrow the path, each way, as in 500k")
  private static let seedOption = Setting("seed", "N", "For the losses and the jitter (default: 1)")

  static let settings = [lossOption, delayOption, jitterOption, rateOption, seedOption]

  /// Nil if nothing is asked for.
  init?(_ settings: Settings) throws(UsageError) {
    func time(_ setting: Setting) throws(UsageError) -> Duration {
      let seconds: Double? = try settings.read(setting, expecting: "a time with its unit, from 0ms to 2s") { text in
        text == "0" || text.hasSuffix("s") ? Settings.quantity(text, units: ["ms": 0.001, "s": 1], in: 0...2) : nil
      }
      return .seconds(seconds ?? 0)
    }
    self.init()
    let share: Double? = try settings.read(Self.lossOption, expecting: "a percentage, such as 5%") { text in
      text == "0" || text.hasSuffix("%") ? Settings.quantity(text, units: ["%": 0.01], in: 0...1) : nil
    }
    loss = share ?? 0
    delay = try time(Self.delayOption)
    jitter = try time(Self.jitterOption)
    rate = try settings.bitrate(Self.rateOption, in: 20e3...1e9)
    let isHarmless = self == Impairment()
    seed = try settings.read(Self.seedOption, expecting: "a whole number") { UInt64($0) } ?? 1
    if isHarmless { return nil }
  }
}
