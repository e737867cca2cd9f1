/// One `m=` line of a session. It keeps its place for good, and a rejected one can be given a new use.
struct Slot: Sendable {
  enum Use: Sendable {
    case media(Transceiver)
    case data(DataSection)
    /// With the section that it last was, since even a rejected one has to name a format.
    case rejected(MediaSection)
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
    case .rejected(let section): section.media
    }
  }
}
