import Basics
import ICEAgent
import MediaIO
import PeerNet
import RoomServer

extension RoomServer.Configuration {
  private static let certificate = Setting(
    "tls-cert", "PEM", "Serve the embedded room over TLS, with this certificate chain")
  private static let key = Setting("tls-key", "PEM", "The certificate's private key")
  private static let clientICEServer = Setting(
    "client-ice-server", "URL", repeatable: true, "A STUN or TURN server for pages and WHIP clients to use")

  /// Those that mean nothing to a client.
  static let hostingSettings = [.listen, .allowOrigin, certificate, key, .secretFile, clientICEServer]
  package static let settings = hostingSettings + [.token, .tokenFile] + NetworkConfiguration.settings

  package init(_ settings: Settings) throws {
    self.init()
    listen = settings.text(.listen) ?? listen
    allowedOrigins = settings.all(.allowOrigin)
    _ = try HostAndPort(parsing: listen)
    _ = try OriginPolicy(allowing: allowedOrigins)
    token = try settings.token()
    secret = try settings.secret()
    network = try NetworkConfiguration(settings)
    clientICEServers = try settings.iceServers(Self.clientICEServer)
    codecs.library = .ffmpeg()
    switch (settings.text(Self.certificate), settings.text(Self.key)) {
    case (let certificate?, let key): tls = (certificate, key ?? certificate)
    case (nil, _?): throw UsageError.required("--tls-cert, which --tls-key goes with,")
    case (nil, nil): break
    }
  }

  /// Runs `body` while a server listens.
  package func whileServing<Result>(_ body: (RoomServer) async throws -> Result) async throws -> Result {
    var configuration = self
    configuration.codecs.library = codecs.library ?? .ffmpeg()
    let server = try await RoomServer(configuration: configuration)
    return try await withCleanUp(server.stop) { try await body(server) }
  }
}

/// What `peerd token` is asked for.
package struct TokenRequest {
  private static let room = Setting("room", "NAME", "The only room that it is good for (default: all)")
  private static let user = Setting("user", "NAME", "The only name that it may join or publish under (default: any)")
  private static let can = Setting("can", "RIGHTS", "Any of watch, publish and chat, with commas between them")
  private static let expires = Setting("expires", "TIME", "How long it lasts (default: 24h)")
  private static let defaultLifetime = Duration.seconds(24 * 3600)

  package static let settings = [.secretFile, room, user, can, expires]

  package let token: String

  package init(_ settings: Settings) throws(UsageError) {
    guard let secret = try settings.secret() else { throw .required("--secret-file") }
    let rights: Grant.Rights? = try settings.read(Self.can, expecting: "any of watch,publish,chat") { text in
      let names = text.split(separator: ",").map(\.trimmed)
      let known = names.compactMap(Grant.Rights.init(named:))
      return known.count == names.count && !known.isEmpty ? Grant.Rights(known) : nil
    }
    guard let rights else { throw .required("--can, such as --can watch,chat,") }
    for setting in [Self.room, Self.user] {
      guard let name = settings.text(setting), !Hub.isValid(name: name) else { continue }
      throw .badValue(setting: setting.name, value: name, expected: "1 to \(Hub.maxNameBytes) bytes")
    }
    let grant = Grant(can: rights, room: settings.text(Self.room), user: settings.text(Self.user))
    token = secret.makeToken(for: grant, validFor: try settings.duration(Self.expires) ?? Self.defaultLifetime)
  }
}

extension Setting {
  fileprivate static let secretFile = Setting("secret-file", "PATH", "The text that access tokens are signed with")
}

extension Settings {
  private static let maxSecretBytes = 8192

  fileprivate func secret() throws(UsageError) -> TokenSecret? {
    guard let path = text(.secretFile) else { return nil }
    func refusal(_ cause: String) -> UsageError {
      .badValue(
        setting: Setting.secretFile.name, value: path,
        expected: "a file such as 'openssl rand -hex 32' writes (\(cause))")
    }
    let text: String
    do { text = try InputFile(path).text(atMost: Self.maxSecretBytes).trimmed } catch { throw refusal("\(error)") }
    guard !text.isEmpty else { throw refusal("it is empty") }
    return TokenSecret(text)
  }
}
