import Basics
import CMedia
import RTP

/// In order of preference: AES-GCM costs less, and Kurento has only AES-CM.
enum SRTPProfile: String, CaseIterable {
  case aes128GCM = "SRTP_AEAD_AES_128_GCM"
  case aes256GCM = "SRTP_AEAD_AES_256_GCM"
  case aes128CM = "SRTP_AES128_CM_SHA1_80"

  /// `PEERD_SRTP_PROFILE` names the only one, for tests and benchmarks.
  static let offered = environment("PEERD_SRTP_PROFILE").flatMap(Self.init).map { [$0] } ?? allCases

  var keyLength: Int { self == .aes256GCM ? 32 : 16 }
  var saltLength: Int { self == .aes128CM ? 14 : 12 }

  fileprivate var native: srtp_profile_t {
    switch self {
    case .aes128GCM: srtp_profile_aead_aes_128_gcm
    case .aes256GCM: srtp_profile_aead_aes_256_gcm
    case .aes128CM: srtp_profile_aes128_cm_sha1_80
    }
  }
}

struct SRTPKeys {
  var profile: SRTPProfile
  /// Each is a master key followed by its salt.
  var local: [UInt8]
  var remote: [UInt8]
}

/// Encrypts and decrypts RTP and RTCP in place.
final class SRTPSession {
  /// libsrtp keeps state for every source that authenticates, so beyond this many the one that has been silent
  /// for longest is forgotten. It is room for media, retransmissions and reports in every section.
  private static let maxRemoteSources = 256
  /// `SRTP_MAX_TRAILER_LEN`, and RTCP's index.
  private static let trailer = [UInt8](repeating: 0, count: 148)
  static let isLibraryReady: Bool = {
    guard srtp_init() == srtp_err_status_ok else { return false }
    SRTPCiphers.install()
    return true
  }()

  let profile: SRTPProfile
  private var outbound: srtp_t?
  private var inbound: srtp_t?
  private var remoteSources: [(ssrc: UInt32, lastPacket: UInt64)] = []
  private var packetsReceived: UInt64 = 0

  init(_ keys: SRTPKeys) throws(ConnectionError) {
    profile = keys.profile
    guard Self.isLibraryReady else { throw .noSRTPProfile }
    outbound = Self.makeContext(keys.profile, master: keys.local, direction: ssrc_any_outbound)
    inbound = Self.makeContext(keys.profile, master: keys.remote, direction: ssrc_any_inbound)
    guard outbound != nil, inbound != nil else { throw .noSRTPProfile }
  }

  deinit {
    for context in [outbound, inbound] where context != nil { srtp_dealloc(context) }
  }

  func protect(_ packet: inout [UInt8]) -> Bool {
    let isControl = isRTCP(packet.span)
    var length = Int32(packet.count)
    packet += Self.trailer
    let status = isControl ? srtp_protect_rtcp(outbound, &packet, &length) : srtp_protect(outbound, &packet, &length)
    packet.removeLast(packet.count - Int(length))
    return status == srtp_err_status_ok
  }

  /// False for a packet that is forged, damaged or a repeat.
  func unprotect(_ packet: inout [UInt8]) -> Bool {
    let isControl = isRTCP(packet.span)
    guard let source = packet.span.bigEndian(UInt32.self, at: isControl ? 4 : 8) else { return false }
    var length = Int32(packet.count)
    let status = isControl ? srtp_unprotect_rtcp(inbound, &packet, &length) : srtp_unprotect(inbound, &packet, &length)
    guard status == srtp_err_status_ok else { return false }
    notePacket(from: source)
    packet.removeLast(packet.count - Int(length))
    return true
  }

  /// Only for SSRCs that will never be sent again, since their numbering would start afresh under the same key.
  func forgetLocal(_ ssrcs: [UInt32]) {
    for ssrc in ssrcs { srtp_remove_stream(outbound, ssrc.bigEndian) }
  }

  private func notePacket(from ssrc: UInt32) {
    packetsReceived += 1
    if let known = remoteSources.firstIndex(where: { $0.ssrc == ssrc }) {
      remoteSources[known].lastPacket = packetsReceived
      return
    }
    remoteSources.append((ssrc, packetsReceived))
    guard remoteSources.count > Self.maxRemoteSources,
      let oldest = remoteSources.indices.min(by: { remoteSources[$0].lastPacket < remoteSources[$1].lastPacket })
    else { return }
    srtp_remove_stream(inbound, remoteSources.remove(at: oldest).ssrc.bigEndian)
  }

  private static func makeContext(_ profile: SRTPProfile, master: [UInt8], direction: srtp_ssrc_type_t) -> srtp_t? {
    var policy = srtp_policy_t()
    srtp_crypto_policy_set_from_profile_for_rtp(&policy.rtp, profile.native)
    srtp_crypto_policy_set_from_profile_for_rtcp(&policy.rtcp, profile.native)
    policy.ssrc.type = direction
    policy.window_size = 1024
    policy.allow_repeat_tx = 1  // For a far end without RTX, which gets the same packet again.
    var master = master
    var context: srtp_t?
    return master.withUnsafeMutableBufferPointer { key in
      policy.key = key.baseAddress
      return srtp_create(&context, &policy) == srtp_err_status_ok ? context : nil
    }
  }
}
