/// One option of a job. Every way to describe a job uses these names.
package struct Setting: Sendable {
  package let name: String
  /// What the value looks like in help. Nil for a switch.
  package let value: String?
  package let help: String
  package var isRepeatable = false

  package init(_ name: String, _ help: String) { self.init(name, nil, help) }

  package init(_ name: String, _ value: String?, repeatable: Bool = false, _ help: String) {
    self.name = name
    self.value = value
    self.help = help
    isRepeatable = repeatable
  }
}

extension Setting {
  static let to = Setting(
    "to", "URL", repeatable: true,
    "A server: wss:// for Room or Tree, janus+wss://, kurento+wss://, or https:// for WHIP")
  static let tree = Setting("tree", "ID", "Speak Kurento Tree, and use this tree")
  static let element = Setting("element", "ID", "At Kurento Media Server, use this element in place of a room")
  static let room = Setting("room", "NAME", "The room (default: lobby)")
  static let user = Setting("user", "NAME", "The name to join under (default: from this host's name)")
  static let caFile = Setting("ca-file", "PEM", "Trust this certificate for wss, https, rtsps and rtmps")
  static let insecure = Setting("insecure", "Accept any certificate for wss and https")
  static let duration = Setting("duration", "TIME", "Stop after this long")
  static let listen = Setting("listen", "HOST:PORT", "Where the embedded room listens (default: 127.0.0.1:8443)")
  static let allowOrigin = Setting(
    "allow-origin", "ORIGIN", repeatable: true, "Let pages from this origin use the embedded room")
  static let audioFrom = Setting("audio-from", "alsa:DEVICE", "Take the audio from this microphone")
  static let rtspTransport = Setting(
    "rtsp-transport", "tcp|udp", "How RTSP carries media (default: TCP if the camera has it)")
  static let size = Setting("size", "WxH", "Fit the video into this size")
  static let fps = Setting("fps", "N", "The highest frame rate")
  static let videoEncoder = Setting("video-encoder", "NAME", "The FFmpeg encoder for H.264 (default: libx264)")
  static let videoBitrate = Setting("video-bitrate", "RATE", "Such as 800k or 2M (default: 1M at 640x480)")
  static let audioBitrate = Setting("audio-bitrate", "RATE", "(default: 64k)")
  static let copy = Setting("copy", "auto|always|never", "Whether to send tracks as they are stored (default: auto)")
}
