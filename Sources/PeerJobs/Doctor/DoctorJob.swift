import Basics
import ICEAgent
import PeerCore
import PeerNet
import PeerTracks
import SDP

/// Checks each thing that publishing to a server needs, in turn, and stops at the first that fails.
package struct DoctorJob: Sendable {
  package enum Check: String, Sendable, CaseIterable {
    case dns, tls, signaling, udp, stun, turn, ice, dtls, media
  }

  package enum Verdict: Sendable {
    case passed(String)
    case skipped(String)
    case failed(String)
  }

  package static let settings = Seat.settings

  private let server: ServerAddress
  private var url: WebURL { server.url }
  private var seat: Seat { server.seat }

  package init(_ settings: Settings) throws {
    guard let address = settings.operands.first else { throw UsageError.required("The server's URL") }
    if settings.operands.count > 1 { throw UsageError.unexpectedOperand(settings.operands[1]) }
    server = try ServerAddress(address, as: Seat(settings, role: "doctor"))
    try ServerAddress.check([address], as: seat, publishing: false)
  }

  /// Reports every check, in order.
  package func run(_ report: (Check, Verdict) -> Void) async {
    var probe: MediaProbe?
    var hasFailed = false
    for check in Check.allCases {
      var verdict = Verdict.skipped("an earlier check failed")
      if check == .ice, !hasFailed { probe = await MediaProbe(server) }
      do {
        if !hasFailed {
          verdict = if let probe { probe.verdict(on: check) } else { try await run(check) }
        }
      } catch {
        verdict = .failed("\(error)")
      }
      if case .failed = verdict { hasFailed = true }
      report(check, verdict)
    }
  }

  private func run(_ check: Check) async throws -> Verdict {
    switch check {
    case .dns:
      return .passed("\(url.authority.host) is \(try await resolve(url.authority.host).joined(separator: " and "))")
    case .tls:
      guard url.isSecure else { return .skipped("\(url.scheme):// has none") }
      try await checkConnection(to: url, trusting: seat.trust)
      return .passed(seat.trust == .insecure ? "the certificate was not checked" : "the certificate is trusted")
    case .signaling:
      return .passed(try await server.whileJoined(for: .testing) { try await $0.probe() })
    case .udp: return try await checkUDP()
    case .stun: return try await checkSTUN()
    default: return try await checkRelays()
    }
  }

  private static var skippedForRelayOnly: Verdict {
    .skipped("\(option("relay-only", swift: "NetworkConfiguration.isRelayOnly")) is set")
  }

  private func checkUDP() async throws -> Verdict {
    guard !seat.network.isRelayOnly else { return Self.skippedForRelayOnly }
    let destinations = try await resolve(url.authority.host).map { HostAndPort(host: $0, port: url.authority.port) }
    return try await gather(from: nil) { connection, candidates in
      guard let refusal = await connection.refusal(ofDatagramTo: destinations) else {
        return .passed("can send from " + candidates.filter { $0.kind == .host }.map(\.address).joined(separator: ", "))
      }
      guard !seat.network.servers.contains(where: { $0.kind == .turnOverTCP || $0.kind == .turnOverTLS }) else {
        return .skipped("UDP is blocked (\(refusal)), so TURN has to carry the media")
      }
      return .failed(
        "This machine may not send UDP (\(refusal)). Open its firewall, or name a TURN server with ?transport=tcp.")
    }
  }

  private func checkSTUN() async throws -> Verdict {
    guard let server = seat.network.servers.first(where: { $0.kind == .stun }) else {
      return .skipped("no STUN server is named")
    }
    guard !seat.network.isRelayOnly else { return Self.skippedForRelayOnly }
    let seen = try await gather(from: server) { connection, _ in Set(await connection.mappedAddresses.map(\.host)) }
    guard !seen.isEmpty else {
      return .failed("\(server) did not answer. Check its address, and that no firewall blocks UDP.")
    }
    return .passed("\(server.address) sees this machine as \(seen.sorted().joined(separator: " and "))")
  }

  private func checkRelays() async throws -> Verdict {
    var relays: [String] = []
    for server in seat.network.servers where server.kind != .stun {
      let relay = try await gather(from: server) { _, candidates in candidates.first { $0.kind == .relay } }
      guard let relay else {
        return .failed(
          "\(server) gave no relay. Check the user and password, its address, and that no firewall blocks it.")
      }
      relays.append("\(server) relays at \(relay.address)")
    }
    return relays.isEmpty ? .skipped("no TURN server is named") : .passed(relays.joined(separator: "; "))
  }

  /// Gathers on a connection such as a job would open, and shows `inspect` what came of it.
  private func gather<Result>(from server: ICEServer?, inspect: (PeerConnection, [Candidate]) async -> Result)
    async throws -> Result
  {
    var plan = ConnectionPlan(tracks: [], receiving: [.audio], configuration: MediaConfiguration())
    plan.network = seat.network
    plan.network.servers = server.map { [$0] } ?? []
    let connection = PeerConnection(plan)
    return try await withCleanUp(connection.close) {
      _ = try await connection.makeOffer()
      if let failure = await connection.serverFailures.first { throw failure }
      let gathered = try await connection.localCandidates.collect(maxWait: ICEAgent.maxSearch)
      return await inspect(connection, try gathered.candidates.map { try Candidate(parsing: $0.candidate) })
    }
  }
}
