import Basics
import Interfaces
import MediaIO
import PeerJobs

/// Live media for programs.
extension ControlMethods {
  func callJoin(_ params: CallOptions) async throws -> Int64 {
    let options = try await daemon.confinement.read(params.encoded(), as: Call.Options.settings) {
      try Call.Options($0)
    }
    return try await client.calls.join(options, for: client)
  }

  func callListen(_ params: ListenOptions) async throws -> Int64 {
    let session = try client.calls.session(params.callId)
    let format = AudioFormat(rate: Int(params.rate), channels: Int(params.channels))
    let reader = try await session.call.audio(of: params.user, format: format, isMixed: params.mix == true)
    return session.pass(reader) { audio, reader, missed in
      let media = CallMedia(
        callId: params.callId, reader: reader, user: audio.user, stream: audio.stream, time: audio.captureTime.seconds,
        missed: missed)
      return (.callAudio(media), (params.format ?? .s16le).bytes(of: audio.samples))
    }
  }

  func callWatch(_ params: ControlAPICallWatchParams) async throws -> Int64 {
    let session = try client.calls.session(params.callId)
    let isSized = params.width != nil || params.height != nil
    let size = isSized ? VideoSize(width: Int(params.width ?? 0), height: Int(params.height ?? 0)) : nil
    let reader = try await session.call.video(of: params.user, size: size, frameRate: params.fps)
    return session.pass(reader) { picture, reader, missed in
      let frame = picture.frame
      let media = CallPicture(
        callId: params.callId, reader: reader, user: picture.user, stream: picture.stream,
        time: frame.captureTime.seconds, missed: missed, width: Int32(frame.size.width),
        height: Int32(frame.size.height))
      return (.callVideo(media), params.format == .yuv420p ? frame.pixels : frame.rgb)
    }
  }

  func callStopReading(_ params: ReaderReference) throws {
    try client.calls.session(params.callId).stopReader(params.reader)
  }

  func callSay(_ params: CallAudioFormat) async throws -> Int64 {
    let session = try client.calls.session(params.callId)
    let samples = try (params.format ?? .s16le).samples(in: client.payload)
    let format = AudioFormat(rate: Int(params.rate), channels: Int(params.channels))
    return session.announceEnd(of: try await session.call.queue(samples, format: format))
  }

  func callInterrupt(_ params: CallReference) async throws -> Double {
    try await call(params.callId).interrupt().inSeconds.rounded(places: 3)
  }

  func callShow(_ params: ControlAPICallShowParams) async throws {
    let size = VideoSize(width: Int(params.width), height: Int(params.height))
    let format = params.format ?? .rgb24
    let frame =
      switch format {
      case .rgb24: VideoFrame(size: size, rgb: client.payload, captureTime: .now)
      case .yuv420p: VideoFrame(size: size, pixels: client.payload, captureTime: .now)
      }
    guard let frame else {
      throw DaemonError(
        .invalidParams,
        "\(client.payload.count) bytes are not one \(size) picture in \(format.rawValue). Check its size and format.")
    }
    try await call(params.callId).show(frame)
  }

  func callParticipants(_ params: CallReference) async throws -> [ControlAPICallParticipantsParticipantsItem] {
    try await call(params.callId).participants.map { .init(user: $0.name, publishing: $0.isPublishing) }
  }

  func callSendMessage(_ params: ControlAPICallSendMessageParams) async throws {
    try await call(params.callId).sendMessage(params.message)
  }

  func callStats(_ params: CallReference) async throws -> JSONValue { try await call(params.callId).json }
  func callLeave(_ params: CallReference) async throws { try await client.calls.session(params.callId).leave() }

  private func call(_ id: Int64) async throws -> Call { try await client.calls.session(id).call }
}

extension Instant {
  fileprivate var seconds: Double { (self - .zero).inSeconds.rounded(places: 6) }
}

// Every machine that peerd runs on puts the low byte first.
extension SampleFormat {
  private static let fullScale: Float = 32_768

  fileprivate func bytes(of samples: [Int16]) -> [UInt8] {
    switch self {
    case .s16le: samples.withUnsafeBytes { Array($0) }
    case .f32le: samples.map { Float($0) / Self.fullScale }.withUnsafeBytes { Array($0) }
    }
  }

  fileprivate func samples(in bytes: [UInt8]) throws(LiveCallError) -> [Int16] {
    switch self {
    case .s16le: try Self.values(in: bytes)
    case .f32le:
      try Self.values(in: bytes).map { (value: Float) in
        value.isNaN ? 0 : Int16((value * Self.fullScale).clamped(to: Float(Int16.min)...Float(Int16.max)))
      }
    }
  }

  private static func values<Value: BitwiseCopyable>(in bytes: [UInt8]) throws(LiveCallError) -> [Value] {
    guard bytes.count.isMultiple(of: MemoryLayout<Value>.size) else { throw .partialSample }
    return bytes.withUnsafeBytes { Array($0.bindMemory(to: Value.self)) }
  }
}
