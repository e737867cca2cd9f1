/// One `m=` line of a session. It keeps its place for good, and a rejected one can be given a new use.
struct Slot: Sendable {
  enum Use: Sendable {
    case media(Transceiver)
    case data(DataSection)
    case rejected(Remnant)
  }

  /// What is kept of a rejected section, since even that has to name its media and a format.
  struct Remnant: Sendable {
    let media: String
    let format: String
    let payloadFormat: PayloadFormat?

    init(of section: MediaSection) {
      media = section.media
      format = section.formats.first ?? "0"
      payloadFormat = section.payloadFormats.first.flatMap { String($0.type) == section.formats.first ? $0.bare : nil }
    }
  }

  static let mediaTransport = "UDP/TLS/RTP/SAVPF"

  /// Nil where the far end's offer had none.
  var mid: String?
  var transport: String
  var use: Use

  var transceiver: Transceiver? {
    get { if case .media(let transceiver) = use { transceiver } else { nil } }
    set { if let newValue { use = .media(newValue) } }
  }

  var isRejected: Bool { if case .rejected = use { true } else { false } }
  var carriesData: Bool { if case .data = use { true } else { false } }

  /// Whether anything is sent or received on it.
  var isActive: Bool { carriesData || transceiver.map { $0.direction != .inactive } == true }

  var media: String {
    switch use {
    case .media(let transceiver): transceiver.kind
    case .data: DataSection.media
    case .rejected(let remnant): remnant.media
    }
  }
}
