// Written by peerd-gen from ControlAPI.json. Change that file, and generate again.

import Basics
import FoundationEssentials

/// How media gets through.
package struct NetworkOptions: JSONCodable {
  /// stun:HOST:PORT, or turn: or turns: with USER:PASSWORD@HOST:PORT[?transport=tcp].
  package var iceServer: [String]?
  /// Send media only through TURN.
  package var relayOnly: Bool?
  /// The UDP ports for media.
  package var ports: String?
  /// Use only this network interface for media.
  package var interface: [String]?
  /// Also announce this address, for a container or a 1:1 NAT.
  package var publicAddress: String?
  /// Accept the outdated DTLS of Kurento before 6.10.
  package var allowDtls10: Bool?

  package init(
    iceServer: [String]? = nil,
    relayOnly: Bool? = nil,
    ports: String? = nil,
    interface: [String]? = nil,
    publicAddress: String? = nil,
    allowDtls10: Bool? = nil
  ) {
    self.iceServer = iceServer
    self.relayOnly = relayOnly
    self.ports = ports
    self.interface = interface
    self.publicAddress = publicAddress
    self.allowDtls10 = allowDtls10
  }

  package init(decoding json: JSONValue) throws(JSONShapeError) {
    let fields = try FieldReader(json)
    self.iceServer = try fields.optional("iceServer", .array(.string))
    self.relayOnly = try fields.optional("relayOnly", .bool)
    self.ports = try fields.optional("ports", .string)
    self.interface = try fields.optional("interface", .array(.string))
    self.publicAddress = try fields.optional("publicAddress", .string)
    self.allowDtls10 = try fields.optional("allowDtls10", .bool)
  }

  package func encoded() -> JSONValue {
    var fields = FieldWriter()
    fields.add("iceServer", self.iceServer, .array(.string))
    fields.add("relayOnly", self.relayOnly, .bool)
    fields.add("ports", self.ports, .string)
    fields.add("interface", self.interface, .array(.string))
    fields.add("publicAddress", self.publicAddress, .string)
    fields.add("allowDtls10", self.allowDtls10, .bool)
    return fields.json
  }
}

/// Who a job is in a room, and how it gets there.
package struct SeatOptions: JSONCodable {
  /// stun:HOST:PORT, or turn: or turns: with USER:PASSWORD@HOST:PORT[?transport=tcp].
  package var iceServer: [String]?
  /// Send media only through TURN.
  package var relayOnly: Bool?
  /// The UDP ports for media.
  package var ports: String?
  /// Use only this network interface for media.
  package var interface: [String]?
  /// Also announce this address, for a container or a 1:1 NAT.
  package var publicAddress: String?
  /// Accept the outdated DTLS of Kurento before 6.10.
  package var allowDtls10: Bool?
  /// The room (default: lobby).
  package var room: String?
  /// The name to join under (default: from this host's name).
  package var user: String?
  /// Speak Kurento Tree, and use this tree.
  package var tree: String?
  /// At Kurento Media Server, use this element in place of a room.
  package var element: String?
  /// The access token, or a Janus room's PIN.
  package var token: String?
  /// Read the access token from this file, which keeps it out of 'ps'.
  package var tokenFile: String?
  /// A Janus server's API secret.
  package var apiSecret: String?
  /// Read that secret from this file.
  package var apiSecretFile: String?
  /// A Janus server's token.
  package var apiToken: String?
  /// Read that token from this file.
  package var apiTokenFile: String?
  /// A further host that may have the token, when a WHIP or WHEP server redirects to it.
  package var tokenHost: [String]?
  /// Trust this certificate for wss, https, rtsps and rtmps.
  package var caFile: String?
  /// Accept any certificate for wss and https.
  package var insecure: Bool?
  /// Has no effect: a daemon's job always keeps trying.
  package var wait: Bool?
  /// Stop after this long.
  package var duration: String?

  package init(
    iceServer: [String]? = nil,
    relayOnly: Bool? = nil,
    ports: String? = nil,
    interface: [String]? = nil,
    publicAddress: String? = nil,
    allowDtls10: Bool? = nil,
    room: String? = nil,
    user: String? = nil,
    tree: String? = nil,
    element: String? = nil,
    token: String? = nil,
    tokenFile: String? = nil,
    apiSecret: String? = nil,
    apiSecretFile: String? = nil,
    apiToken: String? = nil,
    apiTokenFile: String? = nil,
    tokenHost: [String]? = nil,
    caFile: String? = nil,
    insecure: Bool? = nil,
    wait: Bool? = nil,
    duration: String? = nil
  ) {
    self.iceServer = iceServer
    self.relayOnly = relayOnly
    self.ports = ports
    self.interface = interface
    self.publicAddress = publicAddress
    self.allowDtls10 = allowDtls10
    self.room = room
    self.user = user
    self.tree = tree
    self.element = element
    self.token = token
    self.tokenFile = tokenFile
    self.apiSecret = apiSecret
    self.apiSecretFile = apiSecretFile
    self.apiToken = apiToken
    self.apiTokenFile = apiTokenFile
    self.tokenHost = tokenHost
    self.caFile = caFile
    self.insecure = insecure
    self.wait = wait
    self.duration = duration
  }

  package init(decoding json: JSONValue) throws(JSONShapeError) {
    let fields = try FieldReader(json)
    self.iceServer = try fields.optional("iceServer", .array(.string))
    self.relayOnly = try fields.optional("relayOnly", .bool)
    self.ports = try fields.optional("ports", .string)
    self.interface = try fields.optional("interface", .array(.string))
    self.publicAddress = try fields.optional("publicAddress", .string)
    self.allowDtls10 = try fields.optional("allowDtls10", .bool)
    self.room = try fields.optional("room", .string)
    self.user = try fields.optional("user", .string)
    self.tree = try fields.optional("tree", .string)
    self.element = try fields.optional("element", .string)
    self.token = try fields.optional("token", .string)
    self.tokenFile = try fields.optional("tokenFile", .string)
    self.apiSecret = try fields.optional("apiSecret", .string)
    self.apiSecretFile = try fields.optional("apiSecretFile", .string)
    self.apiToken = try fields.optional("apiToken", .string)
    self.apiTokenFile = try fields.optional("apiTokenFile", .string)
    self.tokenHost = try fields.optional("tokenHost", .array(.string))
    self.caFile = try fields.optional("caFile", .string)
    self.insecure = try fields.optional("insecure", .bool)
    self.wait = try fields.optional("wait", .bool)
    self.duration = try fields.optional("duration", .string)
  }

  package func encoded() -> JSONValue {
    var fields = FieldWriter()
    fields.add("iceServer", self.iceServer, .array(.string))
    fields.add("relayOnly", self.relayOnly, .bool)
    fields.add("ports", self.ports, .string)
    fields.add("interface", self.interface, .array(.string))
    fields.add("publicAddress", self.publicAddress, .string)
    fields.add("allowDtls10", self.allowDtls10, .bool)
    fields.add("room", self.room, .string)
    fields.add("user", self.user, .string)
    fields.add("tree", self.tree, .string)
    fields.add("element", self.element, .string)
    fields.add("token", self.token, .string)
    fields.add("tokenFile", self.tokenFile, .string)
    fields.add("apiSecret", self.apiSecret, .string)
    fields.add("apiSecretFile", self.apiSecretFile, .string)
    fields.add("apiToken", self.apiToken, .string)
    fields.add("apiTokenFile", self.apiTokenFile, .string)
    fields.add("tokenHost", self.tokenHost, .array(.string))
    fields.add("caFile", self.caFile, .string)
    fields.add("insecure", self.insecure, .bool)
    fields.add("wait", self.wait, .bool)
    fields.add("duration", self.duration, .string)
    return fields.json
  }
}

extension NetworkOptions {
  /// Keeps the fields that the two have in common.
  package init(_ derived: SeatOptions) {
    self.init(
      iceServer: derived.iceServer,
      relayOnly: derived.relayOnly,
      ports: derived.ports,
      interface: derived.interface,
      publicAddress: derived.publicAddress,
      allowDtls10: derived.allowDtls10
    )
  }
}

package struct PublishOptions: JSONCodable {
  /// stun:HOST:PORT, or turn: or turns: with USER:PASSWORD@HOST:PORT[?transport=tcp].
  package var iceServer: [String]?
  /// Send media only through TURN.
  package var relayOnly: Bool?
  /// The UDP ports for media.
  package var ports: String?
  /// Use only this network interface for media.
  package var interface: [String]?
  /// Also announce this address, for a container or a 1:1 NAT.
  package var publicAddress: String?
  /// Accept the outdated DTLS of Kurento before 6.10.
  package var allowDtls10: Bool?
  /// The room (default: lobby).
  package var room: String?
  /// The name to join under (default: from this host's name).
  package var user: String?
  /// Speak Kurento Tree, and use this tree.
  package var tree: String?
  /// At Kurento Media Server, use this element in place of a room.
  package var element: String?
  /// The access token, or a Janus room's PIN.
  package var token: String?
  /// Read the access token from this file, which keeps it out of 'ps'.
  package var tokenFile: String?
  /// A Janus server's API secret.
  package var apiSecret: String?
  /// Read that secret from this file.
  package var apiSecretFile: String?
  /// A Janus server's token.
  package var apiToken: String?
  /// Read that token from this file.
  package var apiTokenFile: String?
  /// A further host that may have the token, when a WHIP or WHEP server redirects to it.
  package var tokenHost: [String]?
  /// Trust this certificate for wss, https, rtsps and rtmps.
  package var caFile: String?
  /// Accept any certificate for wss and https.
  package var insecure: Bool?
  /// Has no effect: a daemon's job always keeps trying.
  package var wait: Bool?
  /// Stop after this long.
  package var duration: String?
  /// A file, a camera, a stream's URL, a stream at a server, `exec:COMMAND`, or `test`. Several files play one after
  /// another.
  package var source: [String]
  /// NAME=SOURCE: a further stream on the same connection.
  package var also: [String]?
  /// A server: wss:// for Room or Tree, janus+wss://, kurento+wss://, or https:// for WHIP.
  package var to: [String]?
  /// Start again at the end.
  package var loop: Bool?
  /// Open the source only while someone watches or records it. The server has to be one of this daemon's.
  package var onDemand: Bool?
  /// Leave out the source's audio.
  package var noAudio: Bool?
  /// Leave out the source's video.
  package var noVideo: Bool?
  /// Take the sound from this microphone.
  package var audioFrom: String?
  /// Play everyone else through this speaker.
  package var speaker: String?
  /// Play this server instead, such as a WHEP address.
  package var speakerFrom: String?
  /// Do not remove the speaker's echo, as with a headset.
  package var keepEcho: Bool?
  /// How RTSP carries media (default: TCP if the camera has it).
  package var rtspTransport: String?
  /// The room that a source is in (default: `room`).
  package var fromRoom: String?
  /// Whose stream in that room it is (default: whoever publishes).
  package var fromUser: String?
  /// The tree that a Tree source is (default: `tree`).
  package var fromTree: String?
  /// The element that a Kurento Media Server source is (default: `element`).
  package var fromElement: String?
  /// The access token or the PIN for a source's server.
  package var fromToken: String?
  /// Read that token from this file.
  package var fromTokenFile: String?
  /// The API secret of a source's Janus server.
  package var fromApiSecret: String?
  /// The token of a source's Janus server.
  package var fromApiToken: String?
  /// Whether to send tracks as they are stored (default: auto).
  package var `copy`: String?
  /// Send a half and a quarter of the size too, for slow viewers.
  package var simulcast: Bool?
  /// How long viewers may hold the video back, such as 0 or 100ms-2s.
  package var playoutDelay: String?
  /// Fit the picture into this size.
  package var size: String?
  /// The highest frame rate.
  package var fps: String?
  /// vp8, h264, vp9, av1 or h265 (default: H.264 if the source's H.264 can be copied, else VP8).
  package var videoCodec: String?
  /// The FFmpeg encoder for H.264 (default: libx264).
  package var videoEncoder: String?
  /// Such as 800k or 2M (default: 1M at 640x480).
  package var videoBitrate: String?
  /// opus, pcmu or pcma (default: opus).
  package var audioCodec: String?
  /// In bits per second (default: 64k).
  package var audioBitrate: String?
  /// Where the embedded room listens (default: 127.0.0.1:8443).
  package var listen: String?
  /// Let pages from this origin use the embedded room.
  package var allowOrigin: [String]?
  /// The file with the text that access tokens are signed with.
  package var secretFile: String?
  /// A STUN or TURN server for pages and WHIP clients to use.
  package var clientIceServer: [String]?
  /// Serve the embedded room over TLS, with this certificate chain.
  package var tlsCert: String?
  /// The certificate's private key.
  package var tlsKey: String?

  package init(
    iceServer: [String]? = nil,
    relayOnly: Bool? = nil,
    ports: String? = nil,
    interface: [String]? = nil,
    publicAddress: String? = nil,
    allowDtls10: Bool? = nil,
    room: String? = nil,
    user: String? = nil,
    tree: String? = nil,
    element: String? = nil,
    token: String? = nil,
    tokenFile: String? = nil,
    apiSecret: String? = nil,
    apiSecretFile: String? = nil,
    apiToken: String? = nil,
    apiTokenFile: String? = nil,
    tokenHost: [String]? = nil,
    caFile: String? = nil,
    insecure: Bool? = nil,
    wait: Bool? = nil,
    duration: String? = nil,
    source: [String],
    also: [String]? = nil,
    to: [String]? = nil,
    loop: Bool? = nil,
    onDemand: Bool? = nil,
    noAudio: Bool? = nil,
    noVideo: Bool? = nil,
    audioFrom: String? = nil,
    speaker: String? = nil,
    speakerFrom: String? = nil,
    keepEcho: Bool? = nil,
    rtspTransport: String? = nil,
    fromRoom: String? = nil,
    fromUser: String? = nil,
    fromTree: String? = nil,
    fromElement: String? = nil,
    fromToken: String? = nil,
    fromTokenFile: String? = nil,
    fromApiSecret: String? = nil,
    fromApiToken: String? = nil,
    `copy`: String? = nil,
    simulcast: Bool? = nil,
    playoutDelay: String? = nil,
    size: String? = nil,
    fps: String? = nil,
    videoCodec: String? = nil,
    videoEncoder: String? = nil,
    videoBitrate: String? = nil,
    audioCodec: String? = nil,
    audioBitrate: String? = nil,
    listen: String? = nil,
    allowOrigin: [String]? = nil,
    secretFile: String? = nil,
    clientIceServer: [String]? = nil,
    tlsCert: String? = nil,
    tlsKey: String? = nil
  ) {
    self.iceServer = iceServer
    self.relayOnly = relayOnly
    self.ports = ports
    self.interface = interface
    self.publicAddress = publicAddress
    self.allowDtls10 = allowDtls10
    self.room = room
    self.user = user
    self.tree = tree
    self.element = element
    self.token = token
    self.tokenFile = tokenFile
    self.apiSecret = apiSecret
    self.apiSecretFile = apiSecretFile
    self.apiToken = apiToken
    self.apiTokenFile = apiTokenFile
    self.tokenHost = tokenHost
    self.caFile = caFile
    self.insecure = insecure
    self.wait = wait
    self.duration = duration
    self.source = source
    self.also = also
    self.to = to
    self.loop = loop
    self.onDemand = onDemand
    self.noAudio = noAudio
    self.noVideo = noVideo
    self.audioFrom = audioFrom
    self.speaker = speaker
    self.speakerFrom = speakerFrom
    self.keepEcho = keepEcho
    self.rtspTransport = rtspTransport
    self.fromRoom = fromRoom
    self.fromUser = fromUser
    self.fromTree = fromTree
    self.fromElement = fromElement
    self.fromToken = fromToken
    self.fromTokenFile = fromTokenFile
    self.fromApiSecret = fromApiSecret
    self.fromApiToken = fromApiToken
    self.`copy` = `copy`
    self.simulcast = simulcast
    self.playoutDelay = playoutDelay
    self.size = size
    self.fps = fps
    self.videoCodec = videoCodec
    self.videoEncoder = videoEncoder
    self.videoBitrate = videoBitrate
    self.audioCodec = audioCodec
    self.audioBitrate = audioBitrate
    self.listen = listen
    self.allowOrigin = allowOrigin
    self.secretFile = secretFile
    self.clientIceServer = clientIceServer
    self.tlsCert = tlsCert
    self.tlsKey = tlsKey
  }

  package init(decoding json: JSONValue) throws(JSONShapeError) {
    let fields = try FieldReader(json)
    self.iceServer = try fields.optional("iceServer", .array(.string))
    self.relayOnly = try fields.optional("relayOnly", .bool)
    self.ports = try fields.optional("ports", .string)
    self.interface = try fields.optional("interface", .array(.string))
    self.publicAddress = try fields.optional("publicAddress", .string)
    self.allowDtls10 = try fields.optional("allowDtls10", .bool)
    self.room = try fields.optional("room", .string)
    self.user = try fields.optional("user", .string)
    self.tree = try fields.optional("tree", .string)
    self.element = try fields.optional("element", .string)
    self.token = try fields.optional("token", .string)
    self.tokenFile = try fields.optional("tokenFile", .string)
    self.apiSecret = try fields.optional("apiSecret", .string)
    self.apiSecretFile = try fields.optional("apiSecretFile", .string)
    self.apiToken = try fields.optional("apiToken", .string)
    self.apiTokenFile = try fields.optional("apiTokenFile", .string)
    self.tokenHost = try fields.optional("tokenHost", .array(.string))
    self.caFile = try fields.optional("caFile", .string)
    self.insecure = try fields.optional("insecure", .bool)
    self.wait = try fields.optional("wait", .bool)
    self.duration = try fields.optional("duration", .string)
    self.source = try fields.required("source", .array(.string))
    self.also = try fields.optional("also", .array(.string))
    self.to = try fields.optional("to", .array(.string))
    self.loop = try fields.optional("loop", .bool)
    self.onDemand = try fields.optional("onDemand", .bool)
    self.noAudio = try fields.optional("noAudio", .bool)
    self.noVideo = try fields.optional("noVideo", .bool)
    self.audioFrom = try fields.optional("audioFrom", .string)
    self.speaker = try fields.optional("speaker", .string)
    self.speakerFrom = try fields.optional("speakerFrom", .string)
    self.keepEcho = try fields.optional("keepEcho", .bool)
    self.rtspTransport = try fields.optional("rtspTransport", .string)
    self.fromRoom = try fields.optional("fromRoom", .string)
    self.fromUser = try fields.optional("fromUser", .string)
    self.fromTree = try fields.optional("fromTree", .string)
    self.fromElement = try fields.optional("fromElement", .string)
    self.fromToken = try fields.optional("fromToken", .string)
    self.fromTokenFile = try fields.optional("fromTokenFile", .string)
    self.fromApiSecret = try fields.optional("fromApiSecret", .string)
    self.fromApiToken = try fields.optional("fromApiToken", .string)
    self.`copy` = try fields.optional("copy", .string)
    self.simulcast = try fields.optional("simulcast", .bool)
    self.playoutDelay = try fields.optional("playoutDelay", .string)
    self.size = try fields.optional("size", .string)
    self.fps = try fields.optional("fps", .string)
    self.videoCodec = try fields.optional("videoCodec", .string)
    self.videoEncoder = try fields.optional("videoEncoder", .string)
    self.videoBitrate = try fields.optional("videoBitrate", .string)
    self.audioCodec = try fields.optional("audioCodec", .string)
    self.audioBitrate = try fields.optional("audioBitrate", .string)
    self.listen = try fields.optional("listen", .string)
    self.allowOrigin = try fields.optional("allowOrigin", .array(.string))
    self.secretFile = try fields.optional("secretFile", .string)
    self.clientIceServer = try fields.optional("clientIceServer", .array(.string))
    self.tlsCert = try fields.optional("tlsCert", .string)
    self.tlsKey = try fields.optional("tlsKey", .string)
  }

  package func encoded() -> JSONValue {
    var fields = FieldWriter()
    fields.add("iceServer", self.iceServer, .array(.string))
    fields.add("relayOnly", self.relayOnly, .bool)
    fields.add("ports", self.ports, .string)
    fields.add("interface", self.interface, .array(.string))
    fields.add("publicAddress", self.publicAddress, .string)
    fields.add("allowDtls10", self.allowDtls10, .bool)
    fields.add("room", self.room, .string)
    fields.add("user", self.user, .string)
    fields.add("tree", self.tree, .string)
    fields.add("element", self.element, .string)
    fields.add("token", self.token, .string)
    fields.add("tokenFile", self.tokenFile, .string)
    fields.add("apiSecret", self.apiSecret, .string)
    fields.add("apiSecretFile", self.apiSecretFile, .string)
    fields.add("apiToken", self.apiToken, .string)
    fields.add("apiTokenFile", self.apiTokenFile, .string)
    fields.add("tokenHost", self.tokenHost, .array(.string))
    fields.add("caFile", self.caFile, .string)
    fields.add("insecure", self.insecure, .bool)
    fields.add("wait", self.wait, .bool)
    fields.add("duration", self.duration, .string)
    fields.add("source", self.source, .array(.string))
    fields.add("also", self.also, .array(.string))
    fields.add("to", self.to, .array(.string))
    fields.add("loop", self.loop, .bool)
    fields.add("onDemand", self.onDemand, .bool)
    fields.add("noAudio", self.noAudio, .bool)
    fields.add("noVideo", self.noVideo, .bool)
    fields.add("audioFrom", self.audioFrom, .string)
    fields.add("speaker", self.speaker, .string)
    fields.add("speakerFrom", self.speakerFrom, .string)
    fields.add("keepEcho", self.keepEcho, .bool)
    fields.add("rtspTransport", self.rtspTransport, .string)
    fields.add("fromRoom", self.fromRoom, .string)
    fields.add("fromUser", self.fromUser, .string)
    fields.add("fromTree", self.fromTree, .string)
    fields.add("fromElement", self.fromElement, .string)
    fields.add("fromToken", self.fromToken, .string)
    fields.add("fromTokenFile", self.fromTokenFile, .string)
    fields.add("fromApiSecret", self.fromApiSecret, .string)
    fields.add("fromApiToken", self.fromApiToken, .string)
    fields.add("copy", self.`copy`, .string)
    fields.add("simulcast", self.simulcast, .bool)
    fields.add("playoutDelay", self.playoutDelay, .string)
    fields.add("size", self.size, .string)
    fields.add("fps", self.fps, .string)
    fields.add("videoCodec", self.videoCodec, .string)
    fields.add("videoEncoder", self.videoEncoder, .string)
    fields.add("videoBitrate", self.videoBitrate, .string)
    fields.add("audioCodec", self.audioCodec, .string)
    fields.add("audioBitrate", self.audioBitrate, .string)
    fields.add("listen", self.listen, .string)
    fields.add("allowOrigin", self.allowOrigin, .array(.string))
    fields.add("secretFile", self.secretFile, .string)
    fields.add("clientIceServer", self.clientIceServer, .array(.string))
    fields.add("tlsCert", self.tlsCert, .string)
    fields.add("tlsKey", self.tlsKey, .string)
    return fields.json
  }
}

extension SeatOptions {
  /// Keeps the fields that the two have in common.
  package init(_ derived: PublishOptions) {
    self.init(
      iceServer: derived.iceServer,
      relayOnly: derived.relayOnly,
      ports: derived.ports,
      interface: derived.interface,
      publicAddress: derived.publicAddress,
      allowDtls10: derived.allowDtls10,
      room: derived.room,
      user: derived.user,
      tree: derived.tree,
      element: derived.element,
      token: derived.token,
      tokenFile: derived.tokenFile,
      apiSecret: derived.apiSecret,
      apiSecretFile: derived.apiSecretFile,
      apiToken: derived.apiToken,
      apiTokenFile: derived.apiTokenFile,
      tokenHost: derived.tokenHost,
      caFile: derived.caFile,
      insecure: derived.insecure,
      wait: derived.wait,
      duration: derived.duration
    )
  }
}

extension NetworkOptions {
  /// Keeps the fields that the two have in common.
  package init(_ derived: PublishOptions) {
    self.init(
      iceServer: derived.iceServer,
      relayOnly: derived.relayOnly,
      ports: derived.ports,
      interface: derived.interface,
      publicAddress: derived.publicAddress,
      allowDtls10: derived.allowDtls10
    )
  }
}

package struct LoadOptions: JSONCodable {
  /// stun:HOST:PORT, or turn: or turns: with USER:PASSWORD@HOST:PORT[?transport=tcp].
  package var iceServer: [String]?
  /// Send media only through TURN.
  package var relayOnly: Bool?
  /// The UDP ports for media.
  package var ports: String?
  /// Use only this network interface for media.
  package var interface: [String]?
  /// Also announce this address, for a container or a 1:1 NAT.
  package var publicAddress: String?
  /// Accept the outdated DTLS of Kurento before 6.10.
  package var allowDtls10: Bool?
  /// The room (default: lobby).
  package var room: String?
  /// The name to join under (default: from this host's name).
  package var user: String?
  /// Speak Kurento Tree, and use this tree.
  package var tree: String?
  /// At Kurento Media Server, use this element in place of a room.
  package var element: String?
  /// The access token, or a Janus room's PIN.
  package var token: String?
  /// Read the access token from this file, which keeps it out of 'ps'.
  package var tokenFile: String?
  /// A Janus server's API secret.
  package var apiSecret: String?
  /// Read that secret from this file.
  package var apiSecretFile: String?
  /// A Janus server's token.
  package var apiToken: String?
  /// Read that token from this file.
  package var apiTokenFile: String?
  /// A further host that may have the token, when a WHIP or WHEP server redirects to it.
  package var tokenHost: [String]?
  /// Trust this certificate for wss, https, rtsps and rtmps.
  package var caFile: String?
  /// Accept any certificate for wss and https.
  package var insecure: Bool?
  /// Has no effect: a daemon's job always keeps trying.
  package var wait: Bool?
  /// Stop after this long.
  package var duration: String?
  /// What the publishers send (default: test).
  package var source: String?
  /// The server. {n} is the stream's number.
  package var to: String?
  /// Where subscribers go (default: `to`, with whep for whip).
  package var from: String?
  /// How many publish (default: 1).
  package var publishers: String?
  /// How many watch from the start (default: 0).
  package var subscribers: String?
  /// Spread their joins over this long.
  package var ramp: String?
  /// How many subscribers decode and check (default: 5%).
  package var verify: String?
  /// Rules for the report's verdict.
  package var assert: [String]?
  /// Take the sound from this microphone.
  package var audioFrom: String?
  /// How RTSP carries media.
  package var rtspTransport: String?
  /// Whether to send tracks as they are stored.
  package var `copy`: String?
  /// Fit the picture into this size.
  package var size: String?
  /// The highest frame rate.
  package var fps: String?
  /// vp8, h264, vp9, av1 or h265.
  package var videoCodec: String?
  /// The FFmpeg encoder for H.264.
  package var videoEncoder: String?
  /// Such as 800k or 2M.
  package var videoBitrate: String?
  /// opus, pcmu or pcma (default: opus).
  package var audioCodec: String?
  /// Such as 64k.
  package var audioBitrate: String?
  /// Lose this share of the packets, each way.
  package var loss: String?
  /// Delay packets, each way.
  package var delay: String?
  /// Add up to this much more delay at random.
  package var jitter: String?
  /// Narrow each path, each way.
  package var rate: String?
  /// For the losses and the jitter.
  package var seed: String?

  package init(
    iceServer: [String]? = nil,
    relayOnly: Bool? = nil,
    ports: String? = nil,
    interface: [String]? = nil,
    publicAddress: String? = nil,
    allowDtls10: Bool? = nil,
    room: String? = nil,
    user: String? = nil,
    tree: String? = nil,
    element: String? = nil,
    token: String? = nil,
    tokenFile: String? = nil,
    apiSecret: String? = nil,
    apiSecretFile: String? = nil,
    apiToken: String? = nil,
    apiTokenFile: String? = nil,
    tokenHost: [String]? = nil,
    caFile: String? = nil,
    insecure: Bool? = nil,
    wait: Bool? = nil,
    duration: String? = nil,
    source: String? = nil,
    to: String? = nil,
    from: String? = nil,
    publishers: String? = nil,
    subscribers: String? = nil,
    ramp: String? = nil,
    verify: String? = nil,
    assert: [String]? = nil,
    audioFrom: String? = nil,
    rtspTransport: String? = nil,
    `copy`: String? = nil,
    size: String? = nil,
    fps: String? = nil,
    videoCodec: String? = nil,
    videoEncoder: String? = nil,
    videoBitrate: String? = nil,
    audioCodec: String? = nil,
    audioBitrate: String? = nil,
    loss: String? = nil,
    delay: String? = nil,
    jitter: String? = nil,
    rate: String? = nil,
    seed: String? = nil
  ) {
    self.iceServer = iceServer
    self.relayOnly = relayOnly
    self.ports = ports
    self.interface = interface
    self.publicAddress = publicAddress
    self.allowDtls10 = allowDtls10
    self.room = room
    self.user = user
    self.tree = tree
    self.element = element
    self.token = token
    self.tokenFile = tokenFile
    self.apiSecret = apiSecret
    self.apiSecretFile = apiSecretFile
    self.apiToken = apiToken
    self.apiTokenFile = apiTokenFile
    self.tokenHost = tokenHost
    self.caFile = caFile
    self.insecure = insecure
    self.wait = wait
    self.duration = duration
    self.source = source
    self.to = to
    self.from = from
    self.publishers = publishers
    self.subscribers = subscribers
    self.ramp = ramp
    self.verify = verify
    self.assert = assert
    self.audioFrom = audioFrom
    self.rtspTransport = rtspTransport
    self.`copy` = `copy`
    self.size = size
    self.fps = fps
    self.videoCodec = videoCodec
    self.videoEncoder = videoEncoder
    self.videoBitrate = videoBitrate
    self.audioCodec = audioCodec
    self.audioBitrate = audioBitrate
    self.loss = loss
    self.delay = delay
    self.jitter = jitter
    self.rate = rate
    self.seed = seed
  }

  package init(decoding json: JSONValue) throws(JSONShapeError) {
    let fields = try FieldReader(json)
    self.iceServer = try fields.optional("iceServer", .array(.string))
    self.relayOnly = try fields.optional("relayOnly", .bool)
    self.ports = try fields.optional("ports", .string)
    self.interface = try fields.optional("interface", .array(.string))
    self.publicAddress = try fields.optional("publicAddress", .string)
    self.allowDtls10 = try fields.optional("allowDtls10", .bool)
    self.room = try fields.optional("room", .string)
    self.user = try fields.optional("user", .string)
    self.tree = try fields.optional("tree", .string)
    self.element = try fields.optional("element", .string)
    self.token = try fields.optional("token", .string)
    self.tokenFile = try fields.optional("tokenFile", .string)
    self.apiSecret = try fields.optional("apiSecret", .string)
    self.apiSecretFile = try fields.optional("apiSecretFile", .string)
    self.apiToken = try fields.optional("apiToken", .string)
    self.apiTokenFile = try fields.optional("apiTokenFile", .string)
    self.tokenHost = try fields.optional("tokenHost", .array(.string))
    self.caFile = try fields.optional("caFile", .string)
    self.insecure = try fields.optional("insecure", .bool)
    self.wait = try fields.optional("wait", .bool)
    self.duration = try fields.optional("duration", .string)
    self.source = try fields.optional("source", .string)
    self.to = try fields.optional("to", .string)
    self.from = try fields.optional("from", .string)
    self.publishers = try fields.optional("publishers", .string)
    self.subscribers = try fields.optional("subscribers", .string)
    self.ramp = try fields.optional("ramp", .string)
    self.verify = try fields.optional("verify", .string)
    self.assert = try fields.optional("assert", .array(.string))
    self.audioFrom = try fields.optional("audioFrom", .string)
    self.rtspTransport = try fields.optional("rtspTransport", .string)
    self.`copy` = try fields.optional("copy", .string)
    self.size = try fields.optional("size", .string)
    self.fps = try fields.optional("fps", .string)
    self.videoCodec = try fields.optional("videoCodec", .string)
    self.videoEncoder = try fields.optional("videoEncoder", .string)
    self.videoBitrate = try fields.optional("videoBitrate", .string)
    self.audioCodec = try fields.optional("audioCodec", .string)
    self.audioBitrate = try fields.optional("audioBitrate", .string)
    self.loss = try fields.optional("loss", .string)
    self.delay = try fields.optional("delay", .string)
    self.jitter = try fields.optional("jitter", .string)
    self.rate = try fields.optional("rate", .string)
    self.seed = try fields.optional("seed", .string)
  }

  package func encoded() -> JSONValue {
    var fields = FieldWriter()
    fields.add("iceServer", self.iceServer, .array(.string))
    fields.add("relayOnly", self.relayOnly, .bool)
    fields.add("ports", self.ports, .string)
    fields.add("interface", self.interface, .array(.string))
    fields.add("publicAddress", self.publicAddress, .string)
    fields.add("allowDtls10", self.allowDtls10, .bool)
    fields.add("room", self.room, .string)
    fields.add("user", self.user, .string)
    fields.add("tree", self.tree, .string)
    fields.add("element", self.element, .string)
    fields.add("token", self.token, .string)
    fields.add("tokenFile", self.tokenFile, .string)
    fields.add("apiSecret", self.apiSecret, .string)
    fields.add("apiSecretFile", self.apiSecretFile, .string)
    fields.add("apiToken", self.apiToken, .string)
    fields.add("apiTokenFile", self.apiTokenFile, .string)
    fields.add("tokenHost", self.tokenHost, .array(.string))
    fields.add("caFile", self.caFile, .string)
    fields.add("insecure", self.insecure, .bool)
    fields.add("wait", self.wait, .bool)
    fields.add("duration", self.duration, .string)
    fields.add("source", self.source, .string)
    fields.add("to", self.to, .string)
    fields.add("from", self.from, .string)
    fields.add("publishers", self.publishers, .string)
    fields.add("subscribers", self.subscribers, .string)
    fields.add("ramp", self.ramp, .string)
    fields.add("verify", self.verify, .string)
    fields.add("assert", self.assert, .array(.string))
    fields.add("audioFrom", self.audioFrom, .string)
    fields.add("rtspTransport", self.rtspTransport, .string)
    fields.add("copy", self.`copy`, .string)
    fields.add("size", self.size, .string)
    fields.add("fps", self.fps, .string)
    fields.add("videoCodec", self.videoCodec, .string)
    fields.add("videoEncoder", self.videoEncoder, .string)
    fields.add("videoBitrate", self.videoBitrate, .string)
    fields.add("audioCodec", self.audioCodec, .string)
    fields.add("audioBitrate", self.audioBitrate, .string)
    fields.add("loss", self.loss, .string)
    fields.add("delay", self.delay, .string)
    fields.add("jitter", self.jitter, .string)
    fields.add("rate", self.rate, .string)
    fields.add("seed", self.seed, .string)
    return fields.json
  }
}

extension SeatOptions {
  /// Keeps the fields that the two have in common.
  package init(_ derived: LoadOptions) {
    self.init(
      iceServer: derived.iceServer,
      relayOnly: derived.relayOnly,
      ports: derived.ports,
      interface: derived.interface,
      publicAddress: derived.publicAddress,
      allowDtls10: derived.allowDtls10,
      room: derived.room,
      user: derived.user,
      tree: derived.tree,
      element: derived.element,
      token: derived.token,
      tokenFile: derived.tokenFile,
      apiSecret: derived.apiSecret,
      apiSecretFile: derived.apiSecretFile,
      apiToken: derived.apiToken,
      apiTokenFile: derived.apiTokenFile,
      tokenHost: derived.tokenHost,
      caFile: derived.caFile,
      insecure: derived.insecure,
      wait: derived.wait,
      duration: derived.duration
    )
  }
}

extension NetworkOptions {
  /// Keeps the fields that the two have in common.
  package init(_ derived: LoadOptions) {
    self.init(
      iceServer: derived.iceServer,
      relayOnly: derived.relayOnly,
      ports: derived.ports,
      interface: derived.interface,
      publicAddress: derived.publicAddress,
      allowDtls10: derived.allowDtls10
    )
  }
}

package struct RecordOptions: JSONCodable {
  /// stun:HOST:PORT, or turn: or turns: with USER:PASSWORD@HOST:PORT[?transport=tcp].
  package var iceServer: [String]?
  /// Send media only through TURN.
  package var relayOnly: Bool?
  /// The UDP ports for media.
  package var ports: String?
  /// Use only this network interface for media.
  package var interface: [String]?
  /// Also announce this address, for a container or a 1:1 NAT.
  package var publicAddress: String?
  /// Accept the outdated DTLS of Kurento before 6.10.
  package var allowDtls10: Bool?
  /// The room (default: lobby).
  package var room: String?
  /// The name to join under (default: from this host's name).
  package var user: String?
  /// Speak Kurento Tree, and use this tree.
  package var tree: String?
  /// At Kurento Media Server, use this element in place of a room.
  package var element: String?
  /// The access token, or a Janus room's PIN.
  package var token: String?
  /// Read the access token from this file, which keeps it out of 'ps'.
  package var tokenFile: String?
  /// A Janus server's API secret.
  package var apiSecret: String?
  /// Read that secret from this file.
  package var apiSecretFile: String?
  /// A Janus server's token.
  package var apiToken: String?
  /// Read that token from this file.
  package var apiTokenFile: String?
  /// A further host that may have the token, when a WHIP or WHEP server redirects to it.
  package var tokenHost: [String]?
  /// Trust this certificate for wss, https, rtsps and rtmps.
  package var caFile: String?
  /// Accept any certificate for wss and https.
  package var insecure: Bool?
  /// Has no effect: a daemon's job always keeps trying.
  package var wait: Bool?
  /// Stop after this long.
  package var duration: String?
  /// A server's address, or a source such as a camera's URL.
  package var from: String
  /// Where the files go.
  package var out: String
  /// Record only this user.
  package var only: [String]?
  /// Do not record this user.
  package var except: [String]?
  /// Start a new file at the first key frame after this long.
  package var segment: String?
  /// Delete this room's recordings after this long, such as 7d.
  package var keep: String?
  /// Delete this room's oldest recordings beyond this total, such as 50G.
  package var maxSize: String?
  /// Ask for this video codec, so that Kurento need not transcode.
  package var videoCodec: String?
  /// Write one file for the room: a grid with names, and the mixed sound.
  package var mix: Bool?
  /// For the mix (default: 1280x720).
  package var size: String?
  /// For the mix (default: 30).
  package var fps: String?
  /// Leave out the video.
  package var audioOnly: Bool?
  /// Write only the sound, as WAV.
  package var wav: Bool?
  /// For WAV (default: 48000).
  package var sampleRate: String?
  /// Bits in a WAV sample (default: 16).
  package var sampleWidth: String?
  /// For WAV (default: 2).
  package var channels: String?
  /// How RTSP carries media (default: TCP if the camera has it).
  package var rtspTransport: String?

  package init(
    iceServer: [String]? = nil,
    relayOnly: Bool? = nil,
    ports: String? = nil,
    interface: [String]? = nil,
    publicAddress: String? = nil,
    allowDtls10: Bool? = nil,
    room: String? = nil,
    user: String? = nil,
    tree: String? = nil,
    element: String? = nil,
    token: String? = nil,
    tokenFile: String? = nil,
    apiSecret: String? = nil,
    apiSecretFile: String? = nil,
    apiToken: String? = nil,
    apiTokenFile: String? = nil,
    tokenHost: [String]? = nil,
    caFile: String? = nil,
    insecure: Bool? = nil,
    wait: Bool? = nil,
    duration: String? = nil,
    from: String,
    out: String,
    only: [String]? = nil,
    except: [String]? = nil,
    segment: String? = nil,
    keep: String? = nil,
    maxSize: String? = nil,
    videoCodec: String? = nil,
    mix: Bool? = nil,
    size: String? = nil,
    fps: String? = nil,
    audioOnly: Bool? = nil,
    wav: Bool? = nil,
    sampleRate: String? = nil,
    sampleWidth: String? = nil,
    channels: String? = nil,
    rtspTransport: String? = nil
  ) {
    self.iceServer = iceServer
    self.relayOnly = relayOnly
    self.ports = ports
    self.interface = interface
    self.publicAddress = publicAddress
    self.allowDtls10 = allowDtls10
    self.room = room
    self.user = user
    self.tree = tree
    self.element = element
    self.token = token
    self.tokenFile = tokenFile
    self.apiSecret = apiSecret
    self.apiSecretFile = apiSecretFile
    self.apiToken = apiToken
    self.apiTokenFile = apiTokenFile
    self.tokenHost = tokenHost
    self.caFile = caFile
    self.insecure = insecure
    self.wait = wait
    self.duration = duration
    self.from = from
    self.out = out
    self.only = only
    self.except = except
    self.segment = segment
    self.keep = keep
    self.maxSize = maxSize
    self.videoCodec = videoCodec
    self.mix = mix
    self.size = size
    self.fps = fps
    self.audioOnly = audioOnly
    self.wav = wav
    self.sampleRate = sampleRate
    self.sampleWidth = sampleWidth
    self.channels = channels
    self.rtspTransport = rtspTransport
  }

  package init(decoding json: JSONValue) throws(JSONShapeError) {
    let fields = try FieldReader(json)
    self.iceServer = try fields.optional("iceServer", .array(.string))
    self.relayOnly = try fields.optional("relayOnly", .bool)
    self.ports = try fields.optional("ports", .string)
    self.interface = try fields.optional("interface", .array(.string))
    self.publicAddress = try fields.optional("publicAddress", .string)
    self.allowDtls10 = try fields.optional("allowDtls10", .bool)
    self.room = try fields.optional("room", .string)
    self.user = try fields.optional("user", .string)
    self.tree = try fields.optional("tree", .string)
    self.element = try fields.optional("element", .string)
    self.token = try fields.optional("token", .string)
    self.tokenFile = try fields.optional("tokenFile", .string)
    self.apiSecret = try fields.optional("apiSecret", .string)
    self.apiSecretFile = try fields.optional("apiSecretFile", .string)
    self.apiToken = try fields.optional("apiToken", .string)
    self.apiTokenFile = try fields.optional("apiTokenFile", .string)
    self.tokenHost = try fields.optional("tokenHost", .array(.string))
    self.caFile = try fields.optional("caFile", .string)
    self.insecure = try fields.optional("insecure", .bool)
    self.wait = try fields.optional("wait", .bool)
    self.duration = try fields.optional("duration", .string)
    self.from = try fields.required("from", .string)
    self.out = try fields.required("out", .string)
    self.only = try fields.optional("only", .array(.string))
    self.except = try fields.optional("except", .array(.string))
    self.segment = try fields.optional("segment", .string)
    self.keep = try fields.optional("keep", .string)
    self.maxSize = try fields.optional("maxSize", .string)
    self.videoCodec = try fields.optional("videoCodec", .string)
    self.mix = try fields.optional("mix", .bool)
    self.size = try fields.optional("size", .string)
    self.fps = try fields.optional("fps", .string)
    self.audioOnly = try fields.optional("audioOnly", .bool)
    self.wav = try fields.optional("wav", .bool)
    self.sampleRate = try fields.optional("sampleRate", .string)
    self.sampleWidth = try fields.optional("sampleWidth", .string)
    self.channels = try fields.optional("channels", .string)
    self.rtspTransport = try fields.optional("rtspTransport", .string)
  }

  package func encoded() -> JSONValue {
    var fields = FieldWriter()
    fields.add("iceServer", self.iceServer, .array(.string))
    fields.add("relayOnly", self.relayOnly, .bool)
    fields.add("ports", self.ports, .string)
    fields.add("interface", self.interface, .array(.string))
    fields.add("publicAddress", self.publicAddress, .string)
    fields.add("allowDtls10", self.allowDtls10, .bool)
    fields.add("room", self.room, .string)
    fields.add("user", self.user, .string)
    fields.add("tree", self.tree, .string)
    fields.add("element", self.element, .string)
    fields.add("token", self.token, .string)
    fields.add("tokenFile", self.tokenFile, .string)
    fields.add("apiSecret", self.apiSecret, .string)
    fields.add("apiSecretFile", self.apiSecretFile, .string)
    fields.add("apiToken", self.apiToken, .string)
    fields.add("apiTokenFile", self.apiTokenFile, .string)
    fields.add("tokenHost", self.tokenHost, .array(.string))
    fields.add("caFile", self.caFile, .string)
    fields.add("insecure", self.insecure, .bool)
    fields.add("wait", self.wait, .bool)
    fields.add("duration", self.duration, .string)
    fields.add("from", self.from, .string)
    fields.add("out", self.out, .string)
    fields.add("only", self.only, .array(.string))
    fields.add("except", self.except, .array(.string))
    fields.add("segment", self.segment, .string)
    fields.add("keep", self.keep, .string)
    fields.add("maxSize", self.maxSize, .string)
    fields.add("videoCodec", self.videoCodec, .string)
    fields.add("mix", self.mix, .bool)
    fields.add("size", self.size, .string)
    fields.add("fps", self.fps, .string)
    fields.add("audioOnly", self.audioOnly, .bool)
    fields.add("wav", self.wav, .bool)
    fields.add("sampleRate", self.sampleRate, .string)
    fields.add("sampleWidth", self.sampleWidth, .string)
    fields.add("channels", self.channels, .string)
    fields.add("rtspTransport", self.rtspTransport, .string)
    return fields.json
  }
}

extension SeatOptions {
  /// Keeps the fields that the two have in common.
  package init(_ derived: RecordOptions) {
    self.init(
      iceServer: derived.iceServer,
      relayOnly: derived.relayOnly,
      ports: derived.ports,
      interface: derived.interface,
      publicAddress: derived.publicAddress,
      allowDtls10: derived.allowDtls10,
      room: derived.room,
      user: derived.user,
      tree: derived.tree,
      element: derived.element,
      token: derived.token,
      tokenFile: derived.tokenFile,
      apiSecret: derived.apiSecret,
      apiSecretFile: derived.apiSecretFile,
      apiToken: derived.apiToken,
      apiTokenFile: derived.apiTokenFile,
      tokenHost: derived.tokenHost,
      caFile: derived.caFile,
      insecure: derived.insecure,
      wait: derived.wait,
      duration: derived.duration
    )
  }
}

extension NetworkOptions {
  /// Keeps the fields that the two have in common.
  package init(_ derived: RecordOptions) {
    self.init(
      iceServer: derived.iceServer,
      relayOnly: derived.relayOnly,
      ports: derived.ports,
      interface: derived.interface,
      publicAddress: derived.publicAddress,
      allowDtls10: derived.allowDtls10
    )
  }
}

package struct PlayOptions: JSONCodable {
  /// stun:HOST:PORT, or turn: or turns: with USER:PASSWORD@HOST:PORT[?transport=tcp].
  package var iceServer: [String]?
  /// Send media only through TURN.
  package var relayOnly: Bool?
  /// The UDP ports for media.
  package var ports: String?
  /// Use only this network interface for media.
  package var interface: [String]?
  /// Also announce this address, for a container or a 1:1 NAT.
  package var publicAddress: String?
  /// Accept the outdated DTLS of Kurento before 6.10.
  package var allowDtls10: Bool?
  /// The room (default: lobby).
  package var room: String?
  /// The name to join under (default: from this host's name).
  package var user: String?
  /// Speak Kurento Tree, and use this tree.
  package var tree: String?
  /// At Kurento Media Server, use this element in place of a room.
  package var element: String?
  /// The access token, or a Janus room's PIN.
  package var token: String?
  /// Read the access token from this file, which keeps it out of 'ps'.
  package var tokenFile: String?
  /// A Janus server's API secret.
  package var apiSecret: String?
  /// Read that secret from this file.
  package var apiSecretFile: String?
  /// A Janus server's token.
  package var apiToken: String?
  /// Read that token from this file.
  package var apiTokenFile: String?
  /// A further host that may have the token, when a WHIP or WHEP server redirects to it.
  package var tokenHost: [String]?
  /// Trust this certificate for wss, https, rtsps and rtmps.
  package var caFile: String?
  /// Accept any certificate for wss and https.
  package var insecure: Bool?
  /// Has no effect: a daemon's job always keeps trying.
  package var wait: Bool?
  /// Stop after this long.
  package var duration: String?
  /// A server's address.
  package var from: String
  /// alsa:DEVICE, a named pipe, or an RTMP, SRT or RTSP URL.
  package var to: String
  /// Play only this user (default: everyone, mixed).
  package var only: [String]?
  /// Do not play this user.
  package var except: [String]?
  /// For a pipe: matroska, s16le or y4m (default: matroska).
  package var format: String?
  /// For s16le (default: 48000).
  package var sampleRate: String?
  /// For s16le (default: 2).
  package var channels: String?
  /// Encode the video at this size (default for a mix: 1280x720).
  package var size: String?
  /// Encode the video at this rate (default for a mix: 30).
  package var fps: String?
  /// Leave out the audio.
  package var noAudio: Bool?
  /// Leave out the video.
  package var noVideo: Bool?
  /// How RTSP carries media (default: TCP).
  package var rtspTransport: String?

  package init(
    iceServer: [String]? = nil,
    relayOnly: Bool? = nil,
    ports: String? = nil,
    interface: [String]? = nil,
    publicAddress: String? = nil,
    allowDtls10: Bool? = nil,
    room: String? = nil,
    user: String? = nil,
    tree: String? = nil,
    element: String? = nil,
    token: String? = nil,
    tokenFile: String? = nil,
    apiSecret: String? = nil,
    apiSecretFile: String? = nil,
    apiToken: String? = nil,
    apiTokenFile: String? = nil,
    tokenHost: [String]? = nil,
    caFile: String? = nil,
    insecure: Bool? = nil,
    wait: Bool? = nil,
    duration: String? = nil,
    from: String,
    to: String,
    only: [String]? = nil,
    except: [String]? = nil,
    format: String? = nil,
    sampleRate: String? = nil,
    channels: String? = nil,
    size: String? = nil,
    fps: String? = nil,
    noAudio: Bool? = nil,
    noVideo: Bool? = nil,
    rtspTransport: String? = nil
  ) {
    self.iceServer = iceServer
    self.relayOnly = relayOnly
    self.ports = ports
    self.interface = interface
    self.publicAddress = publicAddress
    self.allowDtls10 = allowDtls10
    self.room = room
    self.user = user
    self.tree = tree
    self.element = element
    self.token = token
    self.tokenFile = tokenFile
    self.apiSecret = apiSecret
    self.apiSecretFile = apiSecretFile
    self.apiToken = apiToken
    self.apiTokenFile = apiTokenFile
    self.tokenHost = tokenHost
    self.caFile = caFile
    self.insecure = insecure
    self.wait = wait
    self.duration = duration
    self.from = from
    self.to = to
    self.only = only
    self.except = except
    self.format = format
    self.sampleRate = sampleRate
    self.channels = channels
    self.size = size
    self.fps = fps
    self.noAudio = noAudio
    self.noVideo = noVideo
    self.rtspTransport = rtspTransport
  }

  package init(decoding json: JSONValue) throws(JSONShapeError) {
    let fields = try FieldReader(json)
    self.iceServer = try fields.optional("iceServer", .array(.string))
    self.relayOnly = try fields.optional("relayOnly", .bool)
    self.ports = try fields.optional("ports", .string)
    self.interface = try fields.optional("interface", .array(.string))
    self.publicAddress = try fields.optional("publicAddress", .string)
    self.allowDtls10 = try fields.optional("allowDtls10", .bool)
    self.room = try fields.optional("room", .string)
    self.user = try fields.optional("user", .string)
    self.tree = try fields.optional("tree", .string)
    self.element = try fields.optional("element", .string)
    self.token = try fields.optional("token", .string)
    self.tokenFile = try fields.optional("tokenFile", .string)
    self.apiSecret = try fields.optional("apiSecret", .string)
    self.apiSecretFile = try fields.optional("apiSecretFile", .string)
    self.apiToken = try fields.optional("apiToken", .string)
    self.apiTokenFile = try fields.optional("apiTokenFile", .string)
    self.tokenHost = try fields.optional("tokenHost", .array(.string))
    self.caFile = try fields.optional("caFile", .string)
    self.insecure = try fields.optional("insecure", .bool)
    self.wait = try fields.optional("wait", .bool)
    self.duration = try fields.optional("duration", .string)
    self.from = try fields.required("from", .string)
    self.to = try fields.required("to", .string)
    self.only = try fields.optional("only", .array(.string))
    self.except = try fields.optional("except", .array(.string))
    self.format = try fields.optional("format", .string)
    self.sampleRate = try fields.optional("sampleRate", .string)
    self.channels = try fields.optional("channels", .string)
    self.size = try fields.optional("size", .string)
    self.fps = try fields.optional("fps", .string)
    self.noAudio = try fields.optional("noAudio", .bool)
    self.noVideo = try fields.optional("noVideo", .bool)
    self.rtspTransport = try fields.optional("rtspTransport", .string)
  }

  package func encoded() -> JSONValue {
    var fields = FieldWriter()
    fields.add("iceServer", self.iceServer, .array(.string))
    fields.add("relayOnly", self.relayOnly, .bool)
    fields.add("ports", self.ports, .string)
    fields.add("interface", self.interface, .array(.string))
    fields.add("publicAddress", self.publicAddress, .string)
    fields.add("allowDtls10", self.allowDtls10, .bool)
    fields.add("room", self.room, .string)
    fields.add("user", self.user, .string)
    fields.add("tree", self.tree, .string)
    fields.add("element", self.element, .string)
    fields.add("token", self.token, .string)
    fields.add("tokenFile", self.tokenFile, .string)
    fields.add("apiSecret", self.apiSecret, .string)
    fields.add("apiSecretFile", self.apiSecretFile, .string)
    fields.add("apiToken", self.apiToken, .string)
    fields.add("apiTokenFile", self.apiTokenFile, .string)
    fields.add("tokenHost", self.tokenHost, .array(.string))
    fields.add("caFile", self.caFile, .string)
    fields.add("insecure", self.insecure, .bool)
    fields.add("wait", self.wait, .bool)
    fields.add("duration", self.duration, .string)
    fields.add("from", self.from, .string)
    fields.add("to", self.to, .string)
    fields.add("only", self.only, .array(.string))
    fields.add("except", self.except, .array(.string))
    fields.add("format", self.format, .string)
    fields.add("sampleRate", self.sampleRate, .string)
    fields.add("channels", self.channels, .string)
    fields.add("size", self.size, .string)
    fields.add("fps", self.fps, .string)
    fields.add("noAudio", self.noAudio, .bool)
    fields.add("noVideo", self.noVideo, .bool)
    fields.add("rtspTransport", self.rtspTransport, .string)
    return fields.json
  }
}

extension SeatOptions {
  /// Keeps the fields that the two have in common.
  package init(_ derived: PlayOptions) {
    self.init(
      iceServer: derived.iceServer,
      relayOnly: derived.relayOnly,
      ports: derived.ports,
      interface: derived.interface,
      publicAddress: derived.publicAddress,
      allowDtls10: derived.allowDtls10,
      room: derived.room,
      user: derived.user,
      tree: derived.tree,
      element: derived.element,
      token: derived.token,
      tokenFile: derived.tokenFile,
      apiSecret: derived.apiSecret,
      apiSecretFile: derived.apiSecretFile,
      apiToken: derived.apiToken,
      apiTokenFile: derived.apiTokenFile,
      tokenHost: derived.tokenHost,
      caFile: derived.caFile,
      insecure: derived.insecure,
      wait: derived.wait,
      duration: derived.duration
    )
  }
}

extension NetworkOptions {
  /// Keeps the fields that the two have in common.
  package init(_ derived: PlayOptions) {
    self.init(
      iceServer: derived.iceServer,
      relayOnly: derived.relayOnly,
      ports: derived.ports,
      interface: derived.interface,
      publicAddress: derived.publicAddress,
      allowDtls10: derived.allowDtls10
    )
  }
}

package struct CallOptions: JSONCodable {
  /// stun:HOST:PORT, or turn: or turns: with USER:PASSWORD@HOST:PORT[?transport=tcp].
  package var iceServer: [String]?
  /// Send media only through TURN.
  package var relayOnly: Bool?
  /// The UDP ports for media.
  package var ports: String?
  /// Use only this network interface for media.
  package var interface: [String]?
  /// Also announce this address, for a container or a 1:1 NAT.
  package var publicAddress: String?
  /// Accept the outdated DTLS of Kurento before 6.10.
  package var allowDtls10: Bool?
  /// The room (default: lobby).
  package var room: String?
  /// The name to join under (default: from this host's name).
  package var user: String?
  /// Speak Kurento Tree, and use this tree.
  package var tree: String?
  /// At Kurento Media Server, use this element in place of a room.
  package var element: String?
  /// The access token, or a Janus room's PIN.
  package var token: String?
  /// Read the access token from this file, which keeps it out of 'ps'.
  package var tokenFile: String?
  /// A Janus server's API secret.
  package var apiSecret: String?
  /// Read that secret from this file.
  package var apiSecretFile: String?
  /// A Janus server's token.
  package var apiToken: String?
  /// Read that token from this file.
  package var apiTokenFile: String?
  /// A further host that may have the token, when a WHIP or WHEP server redirects to it.
  package var tokenHost: [String]?
  /// Trust this certificate for wss, https, rtsps and rtmps.
  package var caFile: String?
  /// Accept any certificate for wss and https.
  package var insecure: Bool?
  /// Has no effect: a daemon's job always keeps trying.
  package var wait: Bool?
  /// Stop after this long.
  package var duration: String?
  /// The server to publish to. Without it, the call only listens.
  package var to: String?
  /// The server to listen to (default: the room of `to`).
  package var from: String?
  /// Publish video from the start. Otherwise the first `call.show` publishes again.
  package var showsVideo: Bool?
  /// (default: vp8)
  package var videoCodec: String?
  /// (default: opus)
  package var audioCodec: String?
  /// Such as 800k or 2M.
  package var videoBitrate: String?
  /// (default: 64k)
  package var audioBitrate: String?

  package init(
    iceServer: [String]? = nil,
    relayOnly: Bool? = nil,
    ports: String? = nil,
    interface: [String]? = nil,
    publicAddress: String? = nil,
    allowDtls10: Bool? = nil,
    room: String? = nil,
    user: String? = nil,
    tree: String? = nil,
    element: String? = nil,
    token: String? = nil,
    tokenFile: String? = nil,
    apiSecret: String? = nil,
    apiSecretFile: String? = nil,
    apiToken: String? = nil,
    apiTokenFile: String? = nil,
    tokenHost: [String]? = nil,
    caFile: String? = nil,
    insecure: Bool? = nil,
    wait: Bool? = nil,
    duration: String? = nil,
    to: String? = nil,
    from: String? = nil,
    showsVideo: Bool? = nil,
    videoCodec: String? = nil,
    audioCodec: String? = nil,
    videoBitrate: String? = nil,
    audioBitrate: String? = nil
  ) {
    self.iceServer = iceServer
    self.relayOnly = relayOnly
    self.ports = ports
    self.interface = interface
    self.publicAddress = publicAddress
    self.allowDtls10 = allowDtls10
    self.room = room
    self.user = user
    self.tree = tree
    self.element = element
    self.token = token
    self.tokenFile = tokenFile
    self.apiSecret = apiSecret
    self.apiSecretFile = apiSecretFile
    self.apiToken = apiToken
    self.apiTokenFile = apiTokenFile
    self.tokenHost = tokenHost
    self.caFile = caFile
    self.insecure = insecure
    self.wait = wait
    self.duration = duration
    self.to = to
    self.from = from
    self.showsVideo = showsVideo
    self.videoCodec = videoCodec
    self.audioCodec = audioCodec
    self.videoBitrate = videoBitrate
    self.audioBitrate = audioBitrate
  }

  package init(decoding json: JSONValue) throws(JSONShapeError) {
    let fields = try FieldReader(json)
    self.iceServer = try fields.optional("iceServer", .array(.string))
    self.relayOnly = try fields.optional("relayOnly", .bool)
    self.ports = try fields.optional("ports", .string)
    self.interface = try fields.optional("interface", .array(.string))
    self.publicAddress = try fields.optional("publicAddress", .string)
    self.allowDtls10 = try fields.optional("allowDtls10", .bool)
    self.room = try fields.optional("room", .string)
    self.user = try fields.optional("user", .string)
    self.tree = try fields.optional("tree", .string)
    self.element = try fields.optional("element", .string)
    self.token = try fields.optional("token", .string)
    self.tokenFile = try fields.optional("tokenFile", .string)
    self.apiSecret = try fields.optional("apiSecret", .string)
    self.apiSecretFile = try fields.optional("apiSecretFile", .string)
    self.apiToken = try fields.optional("apiToken", .string)
    self.apiTokenFile = try fields.optional("apiTokenFile", .string)
    self.tokenHost = try fields.optional("tokenHost", .array(.string))
    self.caFile = try fields.optional("caFile", .string)
    self.insecure = try fields.optional("insecure", .bool)
    self.wait = try fields.optional("wait", .bool)
    self.duration = try fields.optional("duration", .string)
    self.to = try fields.optional("to", .string)
    self.from = try fields.optional("from", .string)
    self.showsVideo = try fields.optional("showsVideo", .bool)
    self.videoCodec = try fields.optional("videoCodec", .string)
    self.audioCodec = try fields.optional("audioCodec", .string)
    self.videoBitrate = try fields.optional("videoBitrate", .string)
    self.audioBitrate = try fields.optional("audioBitrate", .string)
  }

  package func encoded() -> JSONValue {
    var fields = FieldWriter()
    fields.add("iceServer", self.iceServer, .array(.string))
    fields.add("relayOnly", self.relayOnly, .bool)
    fields.add("ports", self.ports, .string)
    fields.add("interface", self.interface, .array(.string))
    fields.add("publicAddress", self.publicAddress, .string)
    fields.add("allowDtls10", self.allowDtls10, .bool)
    fields.add("room", self.room, .string)
    fields.add("user", self.user, .string)
    fields.add("tree", self.tree, .string)
    fields.add("element", self.element, .string)
    fields.add("token", self.token, .string)
    fields.add("tokenFile", self.tokenFile, .string)
    fields.add("apiSecret", self.apiSecret, .string)
    fields.add("apiSecretFile", self.apiSecretFile, .string)
    fields.add("apiToken", self.apiToken, .string)
    fields.add("apiTokenFile", self.apiTokenFile, .string)
    fields.add("tokenHost", self.tokenHost, .array(.string))
    fields.add("caFile", self.caFile, .string)
    fields.add("insecure", self.insecure, .bool)
    fields.add("wait", self.wait, .bool)
    fields.add("duration", self.duration, .string)
    fields.add("to", self.to, .string)
    fields.add("from", self.from, .string)
    fields.add("showsVideo", self.showsVideo, .bool)
    fields.add("videoCodec", self.videoCodec, .string)
    fields.add("audioCodec", self.audioCodec, .string)
    fields.add("videoBitrate", self.videoBitrate, .string)
    fields.add("audioBitrate", self.audioBitrate, .string)
    return fields.json
  }
}

extension SeatOptions {
  /// Keeps the fields that the two have in common.
  package init(_ derived: CallOptions) {
    self.init(
      iceServer: derived.iceServer,
      relayOnly: derived.relayOnly,
      ports: derived.ports,
      interface: derived.interface,
      publicAddress: derived.publicAddress,
      allowDtls10: derived.allowDtls10,
      room: derived.room,
      user: derived.user,
      tree: derived.tree,
      element: derived.element,
      token: derived.token,
      tokenFile: derived.tokenFile,
      apiSecret: derived.apiSecret,
      apiSecretFile: derived.apiSecretFile,
      apiToken: derived.apiToken,
      apiTokenFile: derived.apiTokenFile,
      tokenHost: derived.tokenHost,
      caFile: derived.caFile,
      insecure: derived.insecure,
      wait: derived.wait,
      duration: derived.duration
    )
  }
}

extension NetworkOptions {
  /// Keeps the fields that the two have in common.
  package init(_ derived: CallOptions) {
    self.init(
      iceServer: derived.iceServer,
      relayOnly: derived.relayOnly,
      ports: derived.ports,
      interface: derived.interface,
      publicAddress: derived.publicAddress,
      allowDtls10: derived.allowDtls10
    )
  }
}

package struct CallReference: JSONCodable {
  /// What `call.join` returned.
  package var callId: Int64

  package init(callId: Int64) {
    self.callId = callId
  }

  package init(decoding json: JSONValue) throws(JSONShapeError) {
    let fields = try FieldReader(json)
    self.callId = try fields.required("callId", .int64)
  }

  package func encoded() -> JSONValue {
    var fields = FieldWriter()
    fields.add("callId", self.callId, .int64)
    return fields.json
  }
}

package enum SampleFormat: String, Codable, Sendable, CaseIterable {
  case s16le
  case f32le
}

package enum PixelFormat: String, Codable, Sendable, CaseIterable {
  case rgb24
  case yuv420p
}

package struct CallAudioFormat: JSONCodable {
  /// What `call.join` returned.
  package var callId: Int64
  /// From 8000 to 192000 Hz.
  package var rate: Int32
  /// 1 or 2.
  package var channels: Int32
  /// (default: s16le)
  package var format: SampleFormat?

  package init(callId: Int64, rate: Int32 = 48000, channels: Int32 = 1, format: SampleFormat? = nil) {
    self.callId = callId
    self.rate = rate
    self.channels = channels
    self.format = format
  }

  package init(decoding json: JSONValue) throws(JSONShapeError) {
    let fields = try FieldReader(json)
    self.callId = try fields.required("callId", .int64)
    self.rate = try fields.optional("rate", .int32) ?? 48000
    self.channels = try fields.optional("channels", .int32) ?? 1
    self.format = try fields.optional("format", .enumeration)
  }

  package func encoded() -> JSONValue {
    var fields = FieldWriter()
    fields.add("callId", self.callId, .int64)
    fields.add("rate", self.rate, .int32)
    fields.add("channels", self.channels, .int32)
    fields.add("format", self.format, .enumeration)
    return fields.json
  }
}

extension CallReference {
  /// Keeps the fields that the two have in common.
  package init(_ derived: CallAudioFormat) {
    self.init(callId: derived.callId)
  }
}

package struct ListenOptions: JSONCodable {
  /// What `call.join` returned.
  package var callId: Int64
  /// From 8000 to 192000 Hz.
  package var rate: Int32
  /// 1 or 2.
  package var channels: Int32
  /// (default: s16le)
  package var format: SampleFormat?
  /// Only this user.
  package var user: String?
  /// Everyone added up, under an empty user name.
  package var mix: Bool?

  package init(
    callId: Int64,
    rate: Int32 = 48000,
    channels: Int32 = 1,
    format: SampleFormat? = nil,
    user: String? = nil,
    mix: Bool? = nil
  ) {
    self.callId = callId
    self.rate = rate
    self.channels = channels
    self.format = format
    self.user = user
    self.mix = mix
  }

  package init(decoding json: JSONValue) throws(JSONShapeError) {
    let fields = try FieldReader(json)
    self.callId = try fields.required("callId", .int64)
    self.rate = try fields.optional("rate", .int32) ?? 48000
    self.channels = try fields.optional("channels", .int32) ?? 1
    self.format = try fields.optional("format", .enumeration)
    self.user = try fields.optional("user", .string)
    self.mix = try fields.optional("mix", .bool)
  }

  package func encoded() -> JSONValue {
    var fields = FieldWriter()
    fields.add("callId", self.callId, .int64)
    fields.add("rate", self.rate, .int32)
    fields.add("channels", self.channels, .int32)
    fields.add("format", self.format, .enumeration)
    fields.add("user", self.user, .string)
    fields.add("mix", self.mix, .bool)
    return fields.json
  }
}

extension CallAudioFormat {
  /// Keeps the fields that the two have in common.
  package init(_ derived: ListenOptions) {
    self.init(callId: derived.callId, rate: derived.rate, channels: derived.channels, format: derived.format)
  }
}

extension CallReference {
  /// Keeps the fields that the two have in common.
  package init(_ derived: ListenOptions) {
    self.init(callId: derived.callId)
  }
}

package struct ReaderReference: JSONCodable {
  /// What `call.join` returned.
  package var callId: Int64
  /// What `call.listen` or `call.watch` returned.
  package var reader: Int64

  package init(callId: Int64, reader: Int64) {
    self.callId = callId
    self.reader = reader
  }

  package init(decoding json: JSONValue) throws(JSONShapeError) {
    let fields = try FieldReader(json)
    self.callId = try fields.required("callId", .int64)
    self.reader = try fields.required("reader", .int64)
  }

  package func encoded() -> JSONValue {
    var fields = FieldWriter()
    fields.add("callId", self.callId, .int64)
    fields.add("reader", self.reader, .int64)
    return fields.json
  }
}

extension CallReference {
  /// Keeps the fields that the two have in common.
  package init(_ derived: ReaderReference) {
    self.init(callId: derived.callId)
  }
}

package struct CallMedia: JSONCodable {
  /// What `call.join` returned.
  package var callId: Int64
  /// What `call.listen` or `call.watch` returned.
  package var reader: Int64
  package var user: String
  /// Absent for the user's main stream.
  package var stream: String?
  /// Of its capture, in seconds on this machine's CLOCK_MONOTONIC.
  package var time: Double
  /// How many this reader has missed so far, because the client was slow.
  package var missed: Int64

  package init(callId: Int64, reader: Int64, user: String, stream: String? = nil, time: Double, missed: Int64) {
    self.callId = callId
    self.reader = reader
    self.user = user
    self.stream = stream
    self.time = time
    self.missed = missed
  }

  package init(decoding json: JSONValue) throws(JSONShapeError) {
    let fields = try FieldReader(json)
    self.callId = try fields.required("callId", .int64)
    self.reader = try fields.required("reader", .int64)
    self.user = try fields.required("user", .string)
    self.stream = try fields.optional("stream", .string)
    self.time = try fields.required("time", .double)
    self.missed = try fields.required("missed", .int64)
  }

  package func encoded() -> JSONValue {
    var fields = FieldWriter()
    fields.add("callId", self.callId, .int64)
    fields.add("reader", self.reader, .int64)
    fields.add("user", self.user, .string)
    fields.add("stream", self.stream, .string)
    fields.add("time", self.time, .double)
    fields.add("missed", self.missed, .int64)
    return fields.json
  }
}

extension ReaderReference {
  /// Keeps the fields that the two have in common.
  package init(_ derived: CallMedia) {
    self.init(callId: derived.callId, reader: derived.reader)
  }
}

extension CallReference {
  /// Keeps the fields that the two have in common.
  package init(_ derived: CallMedia) {
    self.init(callId: derived.callId)
  }
}

package struct CallPicture: JSONCodable {
  /// What `call.join` returned.
  package var callId: Int64
  /// What `call.listen` or `call.watch` returned.
  package var reader: Int64
  package var user: String
  /// Absent for the user's main stream.
  package var stream: String?
  /// Of its capture, in seconds on this machine's CLOCK_MONOTONIC.
  package var time: Double
  /// How many this reader has missed so far, because the client was slow.
  package var missed: Int64
  package var width: Int32
  package var height: Int32

  package init(
    callId: Int64,
    reader: Int64,
    user: String,
    stream: String? = nil,
    time: Double,
    missed: Int64,
    width: Int32,
    height: Int32
  ) {
    self.callId = callId
    self.reader = reader
    self.user = user
    self.stream = stream
    self.time = time
    self.missed = missed
    self.width = width
    self.height = height
  }

  package init(decoding json: JSONValue) throws(JSONShapeError) {
    let fields = try FieldReader(json)
    self.callId = try fields.required("callId", .int64)
    self.reader = try fields.required("reader", .int64)
    self.user = try fields.required("user", .string)
    self.stream = try fields.optional("stream", .string)
    self.time = try fields.required("time", .double)
    self.missed = try fields.required("missed", .int64)
    self.width = try fields.required("width", .int32)
    self.height = try fields.required("height", .int32)
  }

  package func encoded() -> JSONValue {
    var fields = FieldWriter()
    fields.add("callId", self.callId, .int64)
    fields.add("reader", self.reader, .int64)
    fields.add("user", self.user, .string)
    fields.add("stream", self.stream, .string)
    fields.add("time", self.time, .double)
    fields.add("missed", self.missed, .int64)
    fields.add("width", self.width, .int32)
    fields.add("height", self.height, .int32)
    return fields.json
  }
}

extension CallMedia {
  /// Keeps the fields that the two have in common.
  package init(_ derived: CallPicture) {
    self.init(
      callId: derived.callId,
      reader: derived.reader,
      user: derived.user,
      stream: derived.stream,
      time: derived.time,
      missed: derived.missed
    )
  }
}

extension ReaderReference {
  /// Keeps the fields that the two have in common.
  package init(_ derived: CallPicture) {
    self.init(callId: derived.callId, reader: derived.reader)
  }
}

extension CallReference {
  /// Keeps the fields that the two have in common.
  package init(_ derived: CallPicture) {
    self.init(callId: derived.callId)
  }
}

package struct ServeOptions: JSONCodable {
  /// stun:HOST:PORT, or turn: or turns: with USER:PASSWORD@HOST:PORT[?transport=tcp].
  package var iceServer: [String]?
  /// Send media only through TURN.
  package var relayOnly: Bool?
  /// The UDP ports for media.
  package var ports: String?
  /// Use only this network interface for media.
  package var interface: [String]?
  /// Also announce this address, for a container or a 1:1 NAT.
  package var publicAddress: String?
  /// Accept the outdated DTLS of Kurento before 6.10.
  package var allowDtls10: Bool?
  /// Where the embedded room listens (default: 127.0.0.1:8443).
  package var listen: String?
  /// Let pages from this origin use the embedded room.
  package var allowOrigin: [String]?
  /// The file with the text that access tokens are signed with.
  package var secretFile: String?
  /// A STUN or TURN server for pages and WHIP clients to use.
  package var clientIceServer: [String]?
  /// Serve the embedded room over TLS, with this certificate chain.
  package var tlsCert: String?
  /// The certificate's private key.
  package var tlsKey: String?
  /// The access token.
  package var token: String?
  /// Read the access token from this file, which keeps it out of 'ps'.
  package var tokenFile: String?

  package init(
    iceServer: [String]? = nil,
    relayOnly: Bool? = nil,
    ports: String? = nil,
    interface: [String]? = nil,
    publicAddress: String? = nil,
    allowDtls10: Bool? = nil,
    listen: String? = nil,
    allowOrigin: [String]? = nil,
    secretFile: String? = nil,
    clientIceServer: [String]? = nil,
    tlsCert: String? = nil,
    tlsKey: String? = nil,
    token: String? = nil,
    tokenFile: String? = nil
  ) {
    self.iceServer = iceServer
    self.relayOnly = relayOnly
    self.ports = ports
    self.interface = interface
    self.publicAddress = publicAddress
    self.allowDtls10 = allowDtls10
    self.listen = listen
    self.allowOrigin = allowOrigin
    self.secretFile = secretFile
    self.clientIceServer = clientIceServer
    self.tlsCert = tlsCert
    self.tlsKey = tlsKey
    self.token = token
    self.tokenFile = tokenFile
  }

  package init(decoding json: JSONValue) throws(JSONShapeError) {
    let fields = try FieldReader(json)
    self.iceServer = try fields.optional("iceServer", .array(.string))
    self.relayOnly = try fields.optional("relayOnly", .bool)
    self.ports = try fields.optional("ports", .string)
    self.interface = try fields.optional("interface", .array(.string))
    self.publicAddress = try fields.optional("publicAddress", .string)
    self.allowDtls10 = try fields.optional("allowDtls10", .bool)
    self.listen = try fields.optional("listen", .string)
    self.allowOrigin = try fields.optional("allowOrigin", .array(.string))
    self.secretFile = try fields.optional("secretFile", .string)
    self.clientIceServer = try fields.optional("clientIceServer", .array(.string))
    self.tlsCert = try fields.optional("tlsCert", .string)
    self.tlsKey = try fields.optional("tlsKey", .string)
    self.token = try fields.optional("token", .string)
    self.tokenFile = try fields.optional("tokenFile", .string)
  }

  package func encoded() -> JSONValue {
    var fields = FieldWriter()
    fields.add("iceServer", self.iceServer, .array(.string))
    fields.add("relayOnly", self.relayOnly, .bool)
    fields.add("ports", self.ports, .string)
    fields.add("interface", self.interface, .array(.string))
    fields.add("publicAddress", self.publicAddress, .string)
    fields.add("allowDtls10", self.allowDtls10, .bool)
    fields.add("listen", self.listen, .string)
    fields.add("allowOrigin", self.allowOrigin, .array(.string))
    fields.add("secretFile", self.secretFile, .string)
    fields.add("clientIceServer", self.clientIceServer, .array(.string))
    fields.add("tlsCert", self.tlsCert, .string)
    fields.add("tlsKey", self.tlsKey, .string)
    fields.add("token", self.token, .string)
    fields.add("tokenFile", self.tokenFile, .string)
    return fields.json
  }
}

extension NetworkOptions {
  /// Keeps the fields that the two have in common.
  package init(_ derived: ServeOptions) {
    self.init(
      iceServer: derived.iceServer,
      relayOnly: derived.relayOnly,
      ports: derived.ports,
      interface: derived.interface,
      publicAddress: derived.publicAddress,
      allowDtls10: derived.allowDtls10
    )
  }
}

package struct PeerOptions: JSONCodable {
  /// stun:HOST:PORT, or turn: or turns: with USER:PASSWORD@HOST:PORT[?transport=tcp].
  package var iceServer: [String]?
  /// Send media only through TURN.
  package var relayOnly: Bool?
  /// The UDP ports for media.
  package var ports: String?
  /// Use only this network interface for media.
  package var interface: [String]?
  /// Also announce this address, for a container or a 1:1 NAT.
  package var publicAddress: String?
  /// Accept the outdated DTLS of Kurento before 6.10.
  package var allowDtls10: Bool?
  /// A name of your choice for the connection.
  package var connectionId: String
  /// What to send. The connection closes when it ends.
  package var source: [String]?
  /// A file for what comes: `.webm`, `.mkv` or `.wav`. A name that is taken gets a number. A further stream goes into
  /// `NAME+STREAM`.
  package var record: String?
  /// Negotiate data channels.
  package var dataChannels: Bool?
  /// The same, with an offer in the form that Kurento needs up to 6.10.
  package var legacyDataChannels: Bool?
  /// If false, the SDP waits for the candidates and holds them.
  package var trickle: Bool
  /// Start again at the end.
  package var loop: Bool?
  /// Leave out the source's audio.
  package var noAudio: Bool?
  /// Leave out the source's video.
  package var noVideo: Bool?
  /// Take the sound from this microphone.
  package var audioFrom: String?
  /// How RTSP carries media (default: TCP if the camera has it).
  package var rtspTransport: String?
  /// Whether to send tracks as they are stored (default: auto).
  package var `copy`: String?
  /// Fit the picture into this size.
  package var size: String?
  /// The highest frame rate.
  package var fps: String?
  /// vp8, h264, vp9, av1 or h265 (default: H.264 if the source's H.264 can be copied, else VP8).
  package var videoCodec: String?
  /// The FFmpeg encoder for H.264 (default: libx264).
  package var videoEncoder: String?
  /// Such as 800k or 2M (default: 1M at 640x480).
  package var videoBitrate: String?
  /// opus, pcmu or pcma (default: opus).
  package var audioCodec: String?
  /// In bits per second (default: 64k).
  package var audioBitrate: String?

  package init(
    iceServer: [String]? = nil,
    relayOnly: Bool? = nil,
    ports: String? = nil,
    interface: [String]? = nil,
    publicAddress: String? = nil,
    allowDtls10: Bool? = nil,
    connectionId: String,
    source: [String]? = nil,
    record: String? = nil,
    dataChannels: Bool? = nil,
    legacyDataChannels: Bool? = nil,
    trickle: Bool = true,
    loop: Bool? = nil,
    noAudio: Bool? = nil,
    noVideo: Bool? = nil,
    audioFrom: String? = nil,
    rtspTransport: String? = nil,
    `copy`: String? = nil,
    size: String? = nil,
    fps: String? = nil,
    videoCodec: String? = nil,
    videoEncoder: String? = nil,
    videoBitrate: String? = nil,
    audioCodec: String? = nil,
    audioBitrate: String? = nil
  ) {
    self.iceServer = iceServer
    self.relayOnly = relayOnly
    self.ports = ports
    self.interface = interface
    self.publicAddress = publicAddress
    self.allowDtls10 = allowDtls10
    self.connectionId = connectionId
    self.source = source
    self.record = record
    self.dataChannels = dataChannels
    self.legacyDataChannels = legacyDataChannels
    self.trickle = trickle
    self.loop = loop
    self.noAudio = noAudio
    self.noVideo = noVideo
    self.audioFrom = audioFrom
    self.rtspTransport = rtspTransport
    self.`copy` = `copy`
    self.size = size
    self.fps = fps
    self.videoCodec = videoCodec
    self.videoEncoder = videoEncoder
    self.videoBitrate = videoBitrate
    self.audioCodec = audioCodec
    self.audioBitrate = audioBitrate
  }

  package init(decoding json: JSONValue) throws(JSONShapeError) {
    let fields = try FieldReader(json)
    self.iceServer = try fields.optional("iceServer", .array(.string))
    self.relayOnly = try fields.optional("relayOnly", .bool)
    self.ports = try fields.optional("ports", .string)
    self.interface = try fields.optional("interface", .array(.string))
    self.publicAddress = try fields.optional("publicAddress", .string)
    self.allowDtls10 = try fields.optional("allowDtls10", .bool)
    self.connectionId = try fields.required("connectionId", .string)
    self.source = try fields.optional("source", .array(.string))
    self.record = try fields.optional("record", .string)
    self.dataChannels = try fields.optional("dataChannels", .bool)
    self.legacyDataChannels = try fields.optional("legacyDataChannels", .bool)
    self.trickle = try fields.optional("trickle", .bool) ?? true
    self.loop = try fields.optional("loop", .bool)
    self.noAudio = try fields.optional("noAudio", .bool)
    self.noVideo = try fields.optional("noVideo", .bool)
    self.audioFrom = try fields.optional("audioFrom", .string)
    self.rtspTransport = try fields.optional("rtspTransport", .string)
    self.`copy` = try fields.optional("copy", .string)
    self.size = try fields.optional("size", .string)
    self.fps = try fields.optional("fps", .string)
    self.videoCodec = try fields.optional("videoCodec", .string)
    self.videoEncoder = try fields.optional("videoEncoder", .string)
    self.videoBitrate = try fields.optional("videoBitrate", .string)
    self.audioCodec = try fields.optional("audioCodec", .string)
    self.audioBitrate = try fields.optional("audioBitrate", .string)
  }

  package func encoded() -> JSONValue {
    var fields = FieldWriter()
    fields.add("iceServer", self.iceServer, .array(.string))
    fields.add("relayOnly", self.relayOnly, .bool)
    fields.add("ports", self.ports, .string)
    fields.add("interface", self.interface, .array(.string))
    fields.add("publicAddress", self.publicAddress, .string)
    fields.add("allowDtls10", self.allowDtls10, .bool)
    fields.add("connectionId", self.connectionId, .string)
    fields.add("source", self.source, .array(.string))
    fields.add("record", self.record, .string)
    fields.add("dataChannels", self.dataChannels, .bool)
    fields.add("legacyDataChannels", self.legacyDataChannels, .bool)
    fields.add("trickle", self.trickle, .bool)
    fields.add("loop", self.loop, .bool)
    fields.add("noAudio", self.noAudio, .bool)
    fields.add("noVideo", self.noVideo, .bool)
    fields.add("audioFrom", self.audioFrom, .string)
    fields.add("rtspTransport", self.rtspTransport, .string)
    fields.add("copy", self.`copy`, .string)
    fields.add("size", self.size, .string)
    fields.add("fps", self.fps, .string)
    fields.add("videoCodec", self.videoCodec, .string)
    fields.add("videoEncoder", self.videoEncoder, .string)
    fields.add("videoBitrate", self.videoBitrate, .string)
    fields.add("audioCodec", self.audioCodec, .string)
    fields.add("audioBitrate", self.audioBitrate, .string)
    return fields.json
  }
}

extension NetworkOptions {
  /// Keeps the fields that the two have in common.
  package init(_ derived: PeerOptions) {
    self.init(
      iceServer: derived.iceServer,
      relayOnly: derived.relayOnly,
      ports: derived.ports,
      interface: derived.interface,
      publicAddress: derived.publicAddress,
      allowDtls10: derived.allowDtls10
    )
  }
}

package struct PeerOffer: JSONCodable {
  /// stun:HOST:PORT, or turn: or turns: with USER:PASSWORD@HOST:PORT[?transport=tcp].
  package var iceServer: [String]?
  /// Send media only through TURN.
  package var relayOnly: Bool?
  /// The UDP ports for media.
  package var ports: String?
  /// Use only this network interface for media.
  package var interface: [String]?
  /// Also announce this address, for a container or a 1:1 NAT.
  package var publicAddress: String?
  /// Accept the outdated DTLS of Kurento before 6.10.
  package var allowDtls10: Bool?
  /// A name of your choice for the connection.
  package var connectionId: String
  /// What to send. The connection closes when it ends.
  package var source: [String]?
  /// A file for what comes: `.webm`, `.mkv` or `.wav`. A name that is taken gets a number. A further stream goes into
  /// `NAME+STREAM`.
  package var record: String?
  /// Negotiate data channels.
  package var dataChannels: Bool?
  /// The same, with an offer in the form that Kurento needs up to 6.10.
  package var legacyDataChannels: Bool?
  /// If false, the SDP waits for the candidates and holds them.
  package var trickle: Bool
  /// Start again at the end.
  package var loop: Bool?
  /// Leave out the source's audio.
  package var noAudio: Bool?
  /// Leave out the source's video.
  package var noVideo: Bool?
  /// Take the sound from this microphone.
  package var audioFrom: String?
  /// How RTSP carries media (default: TCP if the camera has it).
  package var rtspTransport: String?
  /// Whether to send tracks as they are stored (default: auto).
  package var `copy`: String?
  /// Fit the picture into this size.
  package var size: String?
  /// The highest frame rate.
  package var fps: String?
  /// vp8, h264, vp9, av1 or h265 (default: H.264 if the source's H.264 can be copied, else VP8).
  package var videoCodec: String?
  /// The FFmpeg encoder for H.264 (default: libx264).
  package var videoEncoder: String?
  /// Such as 800k or 2M (default: 1M at 640x480).
  package var videoBitrate: String?
  /// opus, pcmu or pcma (default: opus).
  package var audioCodec: String?
  /// In bits per second (default: 64k).
  package var audioBitrate: String?
  /// The other side's offer.
  package var sdp: String

  package init(
    iceServer: [String]? = nil,
    relayOnly: Bool? = nil,
    ports: String? = nil,
    interface: [String]? = nil,
    publicAddress: String? = nil,
    allowDtls10: Bool? = nil,
    connectionId: String,
    source: [String]? = nil,
    record: String? = nil,
    dataChannels: Bool? = nil,
    legacyDataChannels: Bool? = nil,
    trickle: Bool = true,
    loop: Bool? = nil,
    noAudio: Bool? = nil,
    noVideo: Bool? = nil,
    audioFrom: String? = nil,
    rtspTransport: String? = nil,
    `copy`: String? = nil,
    size: String? = nil,
    fps: String? = nil,
    videoCodec: String? = nil,
    videoEncoder: String? = nil,
    videoBitrate: String? = nil,
    audioCodec: String? = nil,
    audioBitrate: String? = nil,
    sdp: String
  ) {
    self.iceServer = iceServer
    self.relayOnly = relayOnly
    self.ports = ports
    self.interface = interface
    self.publicAddress = publicAddress
    self.allowDtls10 = allowDtls10
    self.connectionId = connectionId
    self.source = source
    self.record = record
    self.dataChannels = dataChannels
    self.legacyDataChannels = legacyDataChannels
    self.trickle = trickle
    self.loop = loop
    self.noAudio = noAudio
    self.noVideo = noVideo
    self.audioFrom = audioFrom
    self.rtspTransport = rtspTransport
    self.`copy` = `copy`
    self.size = size
    self.fps = fps
    self.videoCodec = videoCodec
    self.videoEncoder = videoEncoder
    self.videoBitrate = videoBitrate
    self.audioCodec = audioCodec
    self.audioBitrate = audioBitrate
    self.sdp = sdp
  }

  package init(decoding json: JSONValue) throws(JSONShapeError) {
    let fields = try FieldReader(json)
    self.iceServer = try fields.optional("iceServer", .array(.string))
    self.relayOnly = try fields.optional("relayOnly", .bool)
    self.ports = try fields.optional("ports", .string)
    self.interface = try fields.optional("interface", .array(.string))
    self.publicAddress = try fields.optional("publicAddress", .string)
    self.allowDtls10 = try fields.optional("allowDtls10", .bool)
    self.connectionId = try fields.required("connectionId", .string)
    self.source = try fields.optional("source", .array(.string))
    self.record = try fields.optional("record", .string)
    self.dataChannels = try fields.optional("dataChannels", .bool)
    self.legacyDataChannels = try fields.optional("legacyDataChannels", .bool)
    self.trickle = try fields.optional("trickle", .bool) ?? true
    self.loop = try fields.optional("loop", .bool)
    self.noAudio = try fields.optional("noAudio", .bool)
    self.noVideo = try fields.optional("noVideo", .bool)
    self.audioFrom = try fields.optional("audioFrom", .string)
    self.rtspTransport = try fields.optional("rtspTransport", .string)
    self.`copy` = try fields.optional("copy", .string)
    self.size = try fields.optional("size", .string)
    self.fps = try fields.optional("fps", .string)
    self.videoCodec = try fields.optional("videoCodec", .string)
    self.videoEncoder = try fields.optional("videoEncoder", .string)
    self.videoBitrate = try fields.optional("videoBitrate", .string)
    self.audioCodec = try fields.optional("audioCodec", .string)
    self.audioBitrate = try fields.optional("audioBitrate", .string)
    self.sdp = try fields.required("sdp", .string)
  }

  package func encoded() -> JSONValue {
    var fields = FieldWriter()
    fields.add("iceServer", self.iceServer, .array(.string))
    fields.add("relayOnly", self.relayOnly, .bool)
    fields.add("ports", self.ports, .string)
    fields.add("interface", self.interface, .array(.string))
    fields.add("publicAddress", self.publicAddress, .string)
    fields.add("allowDtls10", self.allowDtls10, .bool)
    fields.add("connectionId", self.connectionId, .string)
    fields.add("source", self.source, .array(.string))
    fields.add("record", self.record, .string)
    fields.add("dataChannels", self.dataChannels, .bool)
    fields.add("legacyDataChannels", self.legacyDataChannels, .bool)
    fields.add("trickle", self.trickle, .bool)
    fields.add("loop", self.loop, .bool)
    fields.add("noAudio", self.noAudio, .bool)
    fields.add("noVideo", self.noVideo, .bool)
    fields.add("audioFrom", self.audioFrom, .string)
    fields.add("rtspTransport", self.rtspTransport, .string)
    fields.add("copy", self.`copy`, .string)
    fields.add("size", self.size, .string)
    fields.add("fps", self.fps, .string)
    fields.add("videoCodec", self.videoCodec, .string)
    fields.add("videoEncoder", self.videoEncoder, .string)
    fields.add("videoBitrate", self.videoBitrate, .string)
    fields.add("audioCodec", self.audioCodec, .string)
    fields.add("audioBitrate", self.audioBitrate, .string)
    fields.add("sdp", self.sdp, .string)
    return fields.json
  }
}

extension PeerOptions {
  /// Keeps the fields that the two have in common.
  package init(_ derived: PeerOffer) {
    self.init(
      iceServer: derived.iceServer,
      relayOnly: derived.relayOnly,
      ports: derived.ports,
      interface: derived.interface,
      publicAddress: derived.publicAddress,
      allowDtls10: derived.allowDtls10,
      connectionId: derived.connectionId,
      source: derived.source,
      record: derived.record,
      dataChannels: derived.dataChannels,
      legacyDataChannels: derived.legacyDataChannels,
      trickle: derived.trickle,
      loop: derived.loop,
      noAudio: derived.noAudio,
      noVideo: derived.noVideo,
      audioFrom: derived.audioFrom,
      rtspTransport: derived.rtspTransport,
      copy: derived.`copy`,
      size: derived.size,
      fps: derived.fps,
      videoCodec: derived.videoCodec,
      videoEncoder: derived.videoEncoder,
      videoBitrate: derived.videoBitrate,
      audioCodec: derived.audioCodec,
      audioBitrate: derived.audioBitrate
    )
  }
}

extension NetworkOptions {
  /// Keeps the fields that the two have in common.
  package init(_ derived: PeerOffer) {
    self.init(
      iceServer: derived.iceServer,
      relayOnly: derived.relayOnly,
      ports: derived.ports,
      interface: derived.interface,
      publicAddress: derived.publicAddress,
      allowDtls10: derived.allowDtls10
    )
  }
}

package struct PeerCandidate: JSONCodable {
  /// A name of your choice for the connection.
  package var connectionId: String
  /// Starts with `candidate:`.
  package var candidate: String
  package var sdpMid: String?
  package var sdpMLineIndex: Int32?

  package init(connectionId: String, candidate: String, sdpMid: String? = nil, sdpMLineIndex: Int32? = nil) {
    self.connectionId = connectionId
    self.candidate = candidate
    self.sdpMid = sdpMid
    self.sdpMLineIndex = sdpMLineIndex
  }

  package init(decoding json: JSONValue) throws(JSONShapeError) {
    let fields = try FieldReader(json)
    self.connectionId = try fields.required("connectionId", .string)
    self.candidate = try fields.required("candidate", .string)
    self.sdpMid = try fields.optional("sdpMid", .string)
    self.sdpMLineIndex = try fields.optional("sdpMLineIndex", .int32)
  }

  package func encoded() -> JSONValue {
    var fields = FieldWriter()
    fields.add("connectionId", self.connectionId, .string)
    fields.add("candidate", self.candidate, .string)
    fields.add("sdpMid", self.sdpMid, .string)
    fields.add("sdpMLineIndex", self.sdpMLineIndex, .int32)
    return fields.json
  }
}

package struct TrackOptions: JSONCodable {
  /// A name of your choice for the connection.
  package var connectionId: String
  /// What to send. Its tracks are removed when it ends.
  package var source: [String]
  /// Up to 32 letters, digits and hyphens (default: the main stream). A stream has one track of each kind.
  package var stream: String?
  /// Start again at the end.
  package var loop: Bool?
  /// Leave out the source's audio.
  package var noAudio: Bool?
  /// Leave out the source's video.
  package var noVideo: Bool?
  /// Take the audio from this microphone.
  package var audioFrom: String?
  /// How RTSP carries media (default: TCP if the camera has it).
  package var rtspTransport: String?
  /// Whether to send tracks as they are stored (default: auto).
  package var `copy`: String?
  /// Fit the video into this size.
  package var size: String?
  /// The highest frame rate.
  package var fps: String?
  /// vp8, h264, vp9, av1 or h265 (default: H.264 if the source's H.264 can be copied, else VP8).
  package var videoCodec: String?
  /// The FFmpeg encoder for H.264 (default: libx264).
  package var videoEncoder: String?
  /// Such as 800k or 2M (default: 1M at 640x480).
  package var videoBitrate: String?
  /// opus, pcmu or pcma (default: opus).
  package var audioCodec: String?
  /// In bits per second (default: 64k).
  package var audioBitrate: String?

  package init(
    connectionId: String,
    source: [String],
    stream: String? = nil,
    loop: Bool? = nil,
    noAudio: Bool? = nil,
    noVideo: Bool? = nil,
    audioFrom: String? = nil,
    rtspTransport: String? = nil,
    `copy`: String? = nil,
    size: String? = nil,
    fps: String? = nil,
    videoCodec: String? = nil,
    videoEncoder: String? = nil,
    videoBitrate: String? = nil,
    audioCodec: String? = nil,
    audioBitrate: String? = nil
  ) {
    self.connectionId = connectionId
    self.source = source
    self.stream = stream
    self.loop = loop
    self.noAudio = noAudio
    self.noVideo = noVideo
    self.audioFrom = audioFrom
    self.rtspTransport = rtspTransport
    self.`copy` = `copy`
    self.size = size
    self.fps = fps
    self.videoCodec = videoCodec
    self.videoEncoder = videoEncoder
    self.videoBitrate = videoBitrate
    self.audioCodec = audioCodec
    self.audioBitrate = audioBitrate
  }

  package init(decoding json: JSONValue) throws(JSONShapeError) {
    let fields = try FieldReader(json)
    self.connectionId = try fields.required("connectionId", .string)
    self.source = try fields.required("source", .array(.string))
    self.stream = try fields.optional("stream", .string)
    self.loop = try fields.optional("loop", .bool)
    self.noAudio = try fields.optional("noAudio", .bool)
    self.noVideo = try fields.optional("noVideo", .bool)
    self.audioFrom = try fields.optional("audioFrom", .string)
    self.rtspTransport = try fields.optional("rtspTransport", .string)
    self.`copy` = try fields.optional("copy", .string)
    self.size = try fields.optional("size", .string)
    self.fps = try fields.optional("fps", .string)
    self.videoCodec = try fields.optional("videoCodec", .string)
    self.videoEncoder = try fields.optional("videoEncoder", .string)
    self.videoBitrate = try fields.optional("videoBitrate", .string)
    self.audioCodec = try fields.optional("audioCodec", .string)
    self.audioBitrate = try fields.optional("audioBitrate", .string)
  }

  package func encoded() -> JSONValue {
    var fields = FieldWriter()
    fields.add("connectionId", self.connectionId, .string)
    fields.add("source", self.source, .array(.string))
    fields.add("stream", self.stream, .string)
    fields.add("loop", self.loop, .bool)
    fields.add("noAudio", self.noAudio, .bool)
    fields.add("noVideo", self.noVideo, .bool)
    fields.add("audioFrom", self.audioFrom, .string)
    fields.add("rtspTransport", self.rtspTransport, .string)
    fields.add("copy", self.`copy`, .string)
    fields.add("size", self.size, .string)
    fields.add("fps", self.fps, .string)
    fields.add("videoCodec", self.videoCodec, .string)
    fields.add("videoEncoder", self.videoEncoder, .string)
    fields.add("videoBitrate", self.videoBitrate, .string)
    fields.add("audioCodec", self.audioCodec, .string)
    fields.add("audioBitrate", self.audioBitrate, .string)
    return fields.json
  }
}

extension PeerReference {
  /// Keeps the fields that the two have in common.
  package init(_ derived: TrackOptions) {
    self.init(connectionId: derived.connectionId)
  }
}

package enum TrackKind: String, Codable, Sendable, CaseIterable {
  case audio
  case video
}

package struct TrackReference: JSONCodable {
  /// A name of your choice for the connection.
  package var connectionId: String
  /// As in the SDP's `a=msid`.
  package var trackId: String

  package init(connectionId: String, trackId: String) {
    self.connectionId = connectionId
    self.trackId = trackId
  }

  package init(decoding json: JSONValue) throws(JSONShapeError) {
    let fields = try FieldReader(json)
    self.connectionId = try fields.required("connectionId", .string)
    self.trackId = try fields.required("trackId", .string)
  }

  package func encoded() -> JSONValue {
    var fields = FieldWriter()
    fields.add("connectionId", self.connectionId, .string)
    fields.add("trackId", self.trackId, .string)
    return fields.json
  }
}

extension PeerReference {
  /// Keeps the fields that the two have in common.
  package init(_ derived: TrackReference) {
    self.init(connectionId: derived.connectionId)
  }
}

package struct PeerTrack: JSONCodable {
  /// A name of your choice for the connection.
  package var connectionId: String
  /// As in the SDP's `a=msid`.
  package var trackId: String
  package var kind: TrackKind
  /// Absent for the main stream.
  package var stream: String?
  /// For a track that is received, the SDP section that carries it.
  package var mid: String?

  package init(connectionId: String, trackId: String, kind: TrackKind, stream: String? = nil, mid: String? = nil) {
    self.connectionId = connectionId
    self.trackId = trackId
    self.kind = kind
    self.stream = stream
    self.mid = mid
  }

  package init(decoding json: JSONValue) throws(JSONShapeError) {
    let fields = try FieldReader(json)
    self.connectionId = try fields.required("connectionId", .string)
    self.trackId = try fields.required("trackId", .string)
    self.kind = try fields.required("kind", .enumeration)
    self.stream = try fields.optional("stream", .string)
    self.mid = try fields.optional("mid", .string)
  }

  package func encoded() -> JSONValue {
    var fields = FieldWriter()
    fields.add("connectionId", self.connectionId, .string)
    fields.add("trackId", self.trackId, .string)
    fields.add("kind", self.kind, .enumeration)
    fields.add("stream", self.stream, .string)
    fields.add("mid", self.mid, .string)
    return fields.json
  }
}

extension TrackReference {
  /// Keeps the fields that the two have in common.
  package init(_ derived: PeerTrack) {
    self.init(connectionId: derived.connectionId, trackId: derived.trackId)
  }
}

extension PeerReference {
  /// Keeps the fields that the two have in common.
  package init(_ derived: PeerTrack) {
    self.init(connectionId: derived.connectionId)
  }
}

package struct PeerReference: JSONCodable {
  /// A name of your choice for the connection.
  package var connectionId: String

  package init(connectionId: String) {
    self.connectionId = connectionId
  }

  package init(decoding json: JSONValue) throws(JSONShapeError) {
    let fields = try FieldReader(json)
    self.connectionId = try fields.required("connectionId", .string)
  }

  package func encoded() -> JSONValue {
    var fields = FieldWriter()
    fields.add("connectionId", self.connectionId, .string)
    return fields.json
  }
}

package struct ChannelOptions: JSONCodable {
  /// A name of your choice for the connection.
  package var connectionId: String
  package var label: String
  package var ordered: Bool
  /// Give up on a lost message after this many resends.
  package var maxRetransmits: Int64?
  /// Give up on a message after this many milliseconds.
  package var maxPacketLifeTime: Int64?
  package var subprotocol: String?

  package init(
    connectionId: String,
    label: String,
    ordered: Bool = true,
    maxRetransmits: Int64? = nil,
    maxPacketLifeTime: Int64? = nil,
    subprotocol: String? = nil
  ) {
    self.connectionId = connectionId
    self.label = label
    self.ordered = ordered
    self.maxRetransmits = maxRetransmits
    self.maxPacketLifeTime = maxPacketLifeTime
    self.subprotocol = subprotocol
  }

  package init(decoding json: JSONValue) throws(JSONShapeError) {
    let fields = try FieldReader(json)
    self.connectionId = try fields.required("connectionId", .string)
    self.label = try fields.required("label", .string)
    self.ordered = try fields.optional("ordered", .bool) ?? true
    self.maxRetransmits = try fields.optional("maxRetransmits", .int64)
    self.maxPacketLifeTime = try fields.optional("maxPacketLifeTime", .int64)
    self.subprotocol = try fields.optional("subprotocol", .string)
  }

  package func encoded() -> JSONValue {
    var fields = FieldWriter()
    fields.add("connectionId", self.connectionId, .string)
    fields.add("label", self.label, .string)
    fields.add("ordered", self.ordered, .bool)
    fields.add("maxRetransmits", self.maxRetransmits, .int64)
    fields.add("maxPacketLifeTime", self.maxPacketLifeTime, .int64)
    fields.add("subprotocol", self.subprotocol, .string)
    return fields.json
  }
}

extension PeerReference {
  /// Keeps the fields that the two have in common.
  package init(_ derived: ChannelOptions) {
    self.init(connectionId: derived.connectionId)
  }
}

package struct PeerChannel: JSONCodable {
  /// A name of your choice for the connection.
  package var connectionId: String
  package var label: String
  package var ordered: Bool
  /// Give up on a lost message after this many resends.
  package var maxRetransmits: Int64?
  /// Give up on a message after this many milliseconds.
  package var maxPacketLifeTime: Int64?
  package var subprotocol: String?
  package var channelId: Int64
  /// The most bytes that `peer.send` takes.
  package var maxMessageSize: Int32

  package init(
    connectionId: String,
    label: String,
    ordered: Bool = true,
    maxRetransmits: Int64? = nil,
    maxPacketLifeTime: Int64? = nil,
    subprotocol: String? = nil,
    channelId: Int64,
    maxMessageSize: Int32
  ) {
    self.connectionId = connectionId
    self.label = label
    self.ordered = ordered
    self.maxRetransmits = maxRetransmits
    self.maxPacketLifeTime = maxPacketLifeTime
    self.subprotocol = subprotocol
    self.channelId = channelId
    self.maxMessageSize = maxMessageSize
  }

  package init(decoding json: JSONValue) throws(JSONShapeError) {
    let fields = try FieldReader(json)
    self.connectionId = try fields.required("connectionId", .string)
    self.label = try fields.required("label", .string)
    self.ordered = try fields.optional("ordered", .bool) ?? true
    self.maxRetransmits = try fields.optional("maxRetransmits", .int64)
    self.maxPacketLifeTime = try fields.optional("maxPacketLifeTime", .int64)
    self.subprotocol = try fields.optional("subprotocol", .string)
    self.channelId = try fields.required("channelId", .int64)
    self.maxMessageSize = try fields.required("maxMessageSize", .int32)
  }

  package func encoded() -> JSONValue {
    var fields = FieldWriter()
    fields.add("connectionId", self.connectionId, .string)
    fields.add("label", self.label, .string)
    fields.add("ordered", self.ordered, .bool)
    fields.add("maxRetransmits", self.maxRetransmits, .int64)
    fields.add("maxPacketLifeTime", self.maxPacketLifeTime, .int64)
    fields.add("subprotocol", self.subprotocol, .string)
    fields.add("channelId", self.channelId, .int64)
    fields.add("maxMessageSize", self.maxMessageSize, .int32)
    return fields.json
  }
}

extension ChannelOptions {
  /// Keeps the fields that the two have in common.
  package init(_ derived: PeerChannel) {
    self.init(
      connectionId: derived.connectionId,
      label: derived.label,
      ordered: derived.ordered,
      maxRetransmits: derived.maxRetransmits,
      maxPacketLifeTime: derived.maxPacketLifeTime,
      subprotocol: derived.subprotocol
    )
  }
}

extension PeerReference {
  /// Keeps the fields that the two have in common.
  package init(_ derived: PeerChannel) {
    self.init(connectionId: derived.connectionId)
  }
}

package struct ChannelReference: JSONCodable {
  /// A name of your choice for the connection.
  package var connectionId: String
  package var channelId: Int64

  package init(connectionId: String, channelId: Int64) {
    self.connectionId = connectionId
    self.channelId = channelId
  }

  package init(decoding json: JSONValue) throws(JSONShapeError) {
    let fields = try FieldReader(json)
    self.connectionId = try fields.required("connectionId", .string)
    self.channelId = try fields.required("channelId", .int64)
  }

  package func encoded() -> JSONValue {
    var fields = FieldWriter()
    fields.add("connectionId", self.connectionId, .string)
    fields.add("channelId", self.channelId, .int64)
    return fields.json
  }
}

extension PeerReference {
  /// Keeps the fields that the two have in common.
  package init(_ derived: ChannelReference) {
    self.init(connectionId: derived.connectionId)
  }
}

package struct JobReference: JSONCodable {
  /// A job's id.
  package var id: String

  package init(id: String) {
    self.id = id
  }

  package init(decoding json: JSONValue) throws(JSONShapeError) {
    let fields = try FieldReader(json)
    self.id = try fields.required("id", .string)
  }

  package func encoded() -> JSONValue {
    var fields = FieldWriter()
    fields.add("id", self.id, .string)
    return fields.json
  }
}

package struct JobUser: JSONCodable {
  /// A job's id.
  package var id: String
  package var user: String

  package init(id: String, user: String) {
    self.id = id
    self.user = user
  }

  package init(decoding json: JSONValue) throws(JSONShapeError) {
    let fields = try FieldReader(json)
    self.id = try fields.required("id", .string)
    self.user = try fields.required("user", .string)
  }

  package func encoded() -> JSONValue {
    var fields = FieldWriter()
    fields.add("id", self.id, .string)
    fields.add("user", self.user, .string)
    return fields.json
  }
}

package enum JobKind: String, Codable, Sendable, CaseIterable {
  case publish
  case record
  case serve
  case play
}

package enum JobState: String, Codable, Sendable, CaseIterable {
  /// The source is being opened.
  case opening
  /// The job has yet to reach its server.
  case connecting
  /// Media is going out, and the far end has yet to report receiving it.
  case `sending`
  /// The job is doing its work.
  case live
  /// A connection was lost, and is being made again.
  case reconnecting
  /// The job stopped on an error. It is started again, unless the server evicted it or would always refuse it.
  case failed
  /// The job finished, or was stopped.
  case ended
}

/// One quality of a video at a room server.
package struct ServedLayer: JSONCodable {
  /// The simulcast layer's id, or `source`, or `rendition` for the one that the server makes.
  package var name: String
  package var width: Int64?
  package var height: Int64?
  /// In bits per second, over the last 4 s.
  package var bitrate: Int64?
  package var viewers: Int64

  package init(name: String, width: Int64? = nil, height: Int64? = nil, bitrate: Int64? = nil, viewers: Int64) {
    self.name = name
    self.width = width
    self.height = height
    self.bitrate = bitrate
    self.viewers = viewers
  }

  package init(decoding json: JSONValue) throws(JSONShapeError) {
    let fields = try FieldReader(json)
    self.name = try fields.required("name", .string)
    self.width = try fields.optional("width", .int64)
    self.height = try fields.optional("height", .int64)
    self.bitrate = try fields.optional("bitrate", .int64)
    self.viewers = try fields.required("viewers", .int64)
  }

  package func encoded() -> JSONValue {
    var fields = FieldWriter()
    fields.add("name", self.name, .string)
    fields.add("width", self.width, .int64)
    fields.add("height", self.height, .int64)
    fields.add("bitrate", self.bitrate, .int64)
    fields.add("viewers", self.viewers, .int64)
    return fields.json
  }
}

/// A stream that is published at a room server.
package struct ServedStream: JSONCodable {
  package var room: String
  package var user: String
  /// Absent for the main stream.
  package var stream: String?
  /// In seconds.
  package var uptime: Int64
  /// Of any of the user's streams, recorders among them.
  package var viewers: Int64
  /// Of its video, best first.
  package var layers: [ServedLayer]

  package init(
    room: String,
    user: String,
    stream: String? = nil,
    uptime: Int64,
    viewers: Int64,
    layers: [ServedLayer]
  ) {
    self.room = room
    self.user = user
    self.stream = stream
    self.uptime = uptime
    self.viewers = viewers
    self.layers = layers
  }

  package init(decoding json: JSONValue) throws(JSONShapeError) {
    let fields = try FieldReader(json)
    self.room = try fields.required("room", .string)
    self.user = try fields.required("user", .string)
    self.stream = try fields.optional("stream", .string)
    self.uptime = try fields.required("uptime", .int64)
    self.viewers = try fields.required("viewers", .int64)
    self.layers = try fields.required("layers", .array(.structure))
  }

  package func encoded() -> JSONValue {
    var fields = FieldWriter()
    fields.add("room", self.room, .string)
    fields.add("user", self.user, .string)
    fields.add("stream", self.stream, .string)
    fields.add("uptime", self.uptime, .int64)
    fields.add("viewers", self.viewers, .int64)
    fields.add("layers", self.layers, .array(.structure))
    return fields.json
  }
}

package struct JobSummary: JSONCodable {
  /// A job's id.
  package var id: String
  package var kind: JobKind
  package var state: JobState
  /// True while a file of the job's does not answer, whatever the state.
  package var stuck: Bool?
  /// True while a source of the job's gives no media, whatever the state.
  package var noSignal: Bool?
  /// True while the sources of an `onDemand` job are closed, since nobody watches.
  package var idle: Bool?
  /// Why the job failed, is stuck, is still trying, or has no signal.
  package var error: String?
  package var fromConfig: Bool
  /// Of the room server that the job runs.
  package var url: String?
  /// Seconds since the job last started, while it runs.
  package var uptime: Int64?
  /// At the room server that the job runs.
  package var streams: [ServedStream]?
  /// The job's options, without secrets.
  package var options: JSONValue

  package init(
    id: String,
    kind: JobKind,
    state: JobState,
    stuck: Bool? = nil,
    noSignal: Bool? = nil,
    idle: Bool? = nil,
    error: String? = nil,
    fromConfig: Bool,
    url: String? = nil,
    uptime: Int64? = nil,
    streams: [ServedStream]? = nil,
    options: JSONValue
  ) {
    self.id = id
    self.kind = kind
    self.state = state
    self.stuck = stuck
    self.noSignal = noSignal
    self.idle = idle
    self.error = error
    self.fromConfig = fromConfig
    self.url = url
    self.uptime = uptime
    self.streams = streams
    self.options = options
  }

  package init(decoding json: JSONValue) throws(JSONShapeError) {
    let fields = try FieldReader(json)
    self.id = try fields.required("id", .string)
    self.kind = try fields.required("kind", .enumeration)
    self.state = try fields.required("state", .enumeration)
    self.stuck = try fields.optional("stuck", .bool)
    self.noSignal = try fields.optional("noSignal", .bool)
    self.idle = try fields.optional("idle", .bool)
    self.error = try fields.optional("error", .string)
    self.fromConfig = try fields.required("fromConfig", .bool)
    self.url = try fields.optional("url", .string)
    self.uptime = try fields.optional("uptime", .int64)
    self.streams = try fields.optional("streams", .array(.structure))
    self.options = try fields.required("options", .raw)
  }

  package func encoded() -> JSONValue {
    var fields = FieldWriter()
    fields.add("id", self.id, .string)
    fields.add("kind", self.kind, .enumeration)
    fields.add("state", self.state, .enumeration)
    fields.add("stuck", self.stuck, .bool)
    fields.add("noSignal", self.noSignal, .bool)
    fields.add("idle", self.idle, .bool)
    fields.add("error", self.error, .string)
    fields.add("fromConfig", self.fromConfig, .bool)
    fields.add("url", self.url, .string)
    fields.add("uptime", self.uptime, .int64)
    fields.add("streams", self.streams, .array(.structure))
    fields.add("options", self.options, .raw)
    return fields.json
  }
}

package struct RecordedFile: JSONCodable {
  /// The job, if a job wrote it.
  package var id: String?
  /// The connection, otherwise.
  package var connectionId: String?
  package var path: String
  package var user: String?
  /// Once it is closed.
  package var seconds: Double?
  /// Once it is closed.
  package var bytes: Int64?

  package init(
    id: String? = nil,
    connectionId: String? = nil,
    path: String,
    user: String? = nil,
    seconds: Double? = nil,
    bytes: Int64? = nil
  ) {
    self.id = id
    self.connectionId = connectionId
    self.path = path
    self.user = user
    self.seconds = seconds
    self.bytes = bytes
  }

  package init(decoding json: JSONValue) throws(JSONShapeError) {
    let fields = try FieldReader(json)
    self.id = try fields.optional("id", .string)
    self.connectionId = try fields.optional("connectionId", .string)
    self.path = try fields.required("path", .string)
    self.user = try fields.optional("user", .string)
    self.seconds = try fields.optional("seconds", .double)
    self.bytes = try fields.optional("bytes", .int64)
  }

  package func encoded() -> JSONValue {
    var fields = FieldWriter()
    fields.add("id", self.id, .string)
    fields.add("connectionId", self.connectionId, .string)
    fields.add("path", self.path, .string)
    fields.add("user", self.user, .string)
    fields.add("seconds", self.seconds, .double)
    fields.add("bytes", self.bytes, .int64)
    return fields.json
  }
}

package struct ControlAPIPublishResult: JSONCodable {
  /// A job's id.
  package var id: String

  package init(id: String) {
    self.id = id
  }

  package init(decoding json: JSONValue) throws(JSONShapeError) {
    let fields = try FieldReader(json)
    self.id = try fields.required("id", .string)
  }

  package func encoded() -> JSONValue {
    var fields = FieldWriter()
    fields.add("id", self.id, .string)
    return fields.json
  }
}

package struct ControlAPIRecordResult: JSONCodable {
  /// A job's id.
  package var id: String

  package init(id: String) {
    self.id = id
  }

  package init(decoding json: JSONValue) throws(JSONShapeError) {
    let fields = try FieldReader(json)
    self.id = try fields.required("id", .string)
  }

  package func encoded() -> JSONValue {
    var fields = FieldWriter()
    fields.add("id", self.id, .string)
    return fields.json
  }
}

package struct ControlAPIPlayResult: JSONCodable {
  /// A job's id.
  package var id: String

  package init(id: String) {
    self.id = id
  }

  package init(decoding json: JSONValue) throws(JSONShapeError) {
    let fields = try FieldReader(json)
    self.id = try fields.required("id", .string)
  }

  package func encoded() -> JSONValue {
    var fields = FieldWriter()
    fields.add("id", self.id, .string)
    return fields.json
  }
}

package struct ControlAPIServeResult: JSONCodable {
  /// A job's id.
  package var id: String

  package init(id: String) {
    self.id = id
  }

  package init(decoding json: JSONValue) throws(JSONShapeError) {
    let fields = try FieldReader(json)
    self.id = try fields.required("id", .string)
  }

  package func encoded() -> JSONValue {
    var fields = FieldWriter()
    fields.add("id", self.id, .string)
    return fields.json
  }
}

package struct ControlAPIListResult: JSONCodable {
  package var jobs: [JobSummary]

  package init(jobs: [JobSummary]) {
    self.jobs = jobs
  }

  package init(decoding json: JSONValue) throws(JSONShapeError) {
    let fields = try FieldReader(json)
    self.jobs = try fields.required("jobs", .array(.structure))
  }

  package func encoded() -> JSONValue {
    var fields = FieldWriter()
    fields.add("jobs", self.jobs, .array(.structure))
    return fields.json
  }
}

package struct ControlAPIUpdateParams: JSONCodable {
  /// A job's id.
  package var id: String
  /// If it cannot be opened, the old one plays on.
  package var source: [String]?
  /// A microphone, or empty for the sound of the source.
  package var audioFrom: String?
  /// Such as 800k, or empty for the default.
  package var videoBitrate: String?
  /// Short for `videoBitrate`.
  package var bitrate: String?
  /// Sends silence and black.
  package var mute: Bool?
  package var muteAudio: Bool?
  package var muteVideo: Bool?
  /// Skips the audio that waits in a live pipe.
  package var interrupt: Bool?
  /// Viewers keep the last picture.
  package var pause: Bool?

  package init(
    id: String,
    source: [String]? = nil,
    audioFrom: String? = nil,
    videoBitrate: String? = nil,
    bitrate: String? = nil,
    mute: Bool? = nil,
    muteAudio: Bool? = nil,
    muteVideo: Bool? = nil,
    interrupt: Bool? = nil,
    pause: Bool? = nil
  ) {
    self.id = id
    self.source = source
    self.audioFrom = audioFrom
    self.videoBitrate = videoBitrate
    self.bitrate = bitrate
    self.mute = mute
    self.muteAudio = muteAudio
    self.muteVideo = muteVideo
    self.interrupt = interrupt
    self.pause = pause
  }

  package init(decoding json: JSONValue) throws(JSONShapeError) {
    let fields = try FieldReader(json)
    self.id = try fields.required("id", .string)
    self.source = try fields.optional("source", .array(.string))
    self.audioFrom = try fields.optional("audioFrom", .string)
    self.videoBitrate = try fields.optional("videoBitrate", .string)
    self.bitrate = try fields.optional("bitrate", .string)
    self.mute = try fields.optional("mute", .bool)
    self.muteAudio = try fields.optional("muteAudio", .bool)
    self.muteVideo = try fields.optional("muteVideo", .bool)
    self.interrupt = try fields.optional("interrupt", .bool)
    self.pause = try fields.optional("pause", .bool)
  }

  package func encoded() -> JSONValue {
    var fields = FieldWriter()
    fields.add("id", self.id, .string)
    fields.add("source", self.source, .array(.string))
    fields.add("audioFrom", self.audioFrom, .string)
    fields.add("videoBitrate", self.videoBitrate, .string)
    fields.add("bitrate", self.bitrate, .string)
    fields.add("mute", self.mute, .bool)
    fields.add("muteAudio", self.muteAudio, .bool)
    fields.add("muteVideo", self.muteVideo, .bool)
    fields.add("interrupt", self.interrupt, .bool)
    fields.add("pause", self.pause, .bool)
    return fields.json
  }
}

package struct ControlAPISnapshotParams: JSONCodable {
  /// A job's id.
  package var id: String
  /// For a record job. By default, the first who sends video.
  package var user: String?

  package init(id: String, user: String? = nil) {
    self.id = id
    self.user = user
  }

  package init(decoding json: JSONValue) throws(JSONShapeError) {
    let fields = try FieldReader(json)
    self.id = try fields.required("id", .string)
    self.user = try fields.optional("user", .string)
  }

  package func encoded() -> JSONValue {
    var fields = FieldWriter()
    fields.add("id", self.id, .string)
    fields.add("user", self.user, .string)
    return fields.json
  }
}

package struct ControlAPISnapshotResult: JSONCodable {
  package var jpeg: Data
  package var width: Int32
  package var height: Int32

  package init(jpeg: Data, width: Int32, height: Int32) {
    self.jpeg = jpeg
    self.width = width
    self.height = height
  }

  package init(decoding json: JSONValue) throws(JSONShapeError) {
    let fields = try FieldReader(json)
    self.jpeg = try fields.required("jpeg", .binary)
    self.width = try fields.required("width", .int32)
    self.height = try fields.required("height", .int32)
  }

  package func encoded() -> JSONValue {
    var fields = FieldWriter()
    fields.add("jpeg", self.jpeg, .binary)
    fields.add("width", self.width, .int32)
    fields.add("height", self.height, .int32)
    return fields.json
  }
}

package struct ControlAPIRoomParticipantsParticipantsItem: JSONCodable {
  package var user: String
  package var publishing: Bool

  package init(user: String, publishing: Bool) {
    self.user = user
    self.publishing = publishing
  }

  package init(decoding json: JSONValue) throws(JSONShapeError) {
    let fields = try FieldReader(json)
    self.user = try fields.required("user", .string)
    self.publishing = try fields.required("publishing", .bool)
  }

  package func encoded() -> JSONValue {
    var fields = FieldWriter()
    fields.add("user", self.user, .string)
    fields.add("publishing", self.publishing, .bool)
    return fields.json
  }
}

package struct ControlAPIRoomParticipantsResult: JSONCodable {
  package var participants: [ControlAPIRoomParticipantsParticipantsItem]

  package init(participants: [ControlAPIRoomParticipantsParticipantsItem]) {
    self.participants = participants
  }

  package init(decoding json: JSONValue) throws(JSONShapeError) {
    let fields = try FieldReader(json)
    self.participants = try fields.required("participants", .array(.structure))
  }

  package func encoded() -> JSONValue {
    var fields = FieldWriter()
    fields.add("participants", self.participants, .array(.structure))
    return fields.json
  }
}

package struct ControlAPIRoomSendMessageParams: JSONCodable {
  /// A job's id.
  package var id: String
  package var message: String

  package init(id: String, message: String) {
    self.id = id
    self.message = message
  }

  package init(decoding json: JSONValue) throws(JSONShapeError) {
    let fields = try FieldReader(json)
    self.id = try fields.required("id", .string)
    self.message = try fields.required("message", .string)
  }

  package func encoded() -> JSONValue {
    var fields = FieldWriter()
    fields.add("id", self.id, .string)
    fields.add("message", self.message, .string)
    return fields.json
  }
}

package struct ControlAPIRoomCustomRequestParams: JSONCodable {
  /// A job's id.
  package var id: String
  /// An object.
  package var params: JSONValue

  package init(id: String, params: JSONValue) {
    self.id = id
    self.params = params
  }

  package init(decoding json: JSONValue) throws(JSONShapeError) {
    let fields = try FieldReader(json)
    self.id = try fields.required("id", .string)
    self.params = try fields.required("params", .raw)
  }

  package func encoded() -> JSONValue {
    var fields = FieldWriter()
    fields.add("id", self.id, .string)
    fields.add("params", self.params, .raw)
    return fields.json
  }
}

package struct ControlAPIPeerGenerateOfferResult: JSONCodable {
  package var sdp: String

  package init(sdp: String) {
    self.sdp = sdp
  }

  package init(decoding json: JSONValue) throws(JSONShapeError) {
    let fields = try FieldReader(json)
    self.sdp = try fields.required("sdp", .string)
  }

  package func encoded() -> JSONValue {
    var fields = FieldWriter()
    fields.add("sdp", self.sdp, .string)
    return fields.json
  }
}

package struct ControlAPIPeerProcessAnswerParams: JSONCodable {
  /// A name of your choice for the connection.
  package var connectionId: String
  package var sdp: String

  package init(connectionId: String, sdp: String) {
    self.connectionId = connectionId
    self.sdp = sdp
  }

  package init(decoding json: JSONValue) throws(JSONShapeError) {
    let fields = try FieldReader(json)
    self.connectionId = try fields.required("connectionId", .string)
    self.sdp = try fields.required("sdp", .string)
  }

  package func encoded() -> JSONValue {
    var fields = FieldWriter()
    fields.add("connectionId", self.connectionId, .string)
    fields.add("sdp", self.sdp, .string)
    return fields.json
  }
}

package struct ControlAPIPeerProcessOfferResult: JSONCodable {
  package var sdp: String

  package init(sdp: String) {
    self.sdp = sdp
  }

  package init(decoding json: JSONValue) throws(JSONShapeError) {
    let fields = try FieldReader(json)
    self.sdp = try fields.required("sdp", .string)
  }

  package func encoded() -> JSONValue {
    var fields = FieldWriter()
    fields.add("sdp", self.sdp, .string)
    return fields.json
  }
}

package struct ControlAPIPeerAddTrackResult: JSONCodable {
  package var tracks: [PeerTrack]

  package init(tracks: [PeerTrack]) {
    self.tracks = tracks
  }

  package init(decoding json: JSONValue) throws(JSONShapeError) {
    let fields = try FieldReader(json)
    self.tracks = try fields.required("tracks", .array(.structure))
  }

  package func encoded() -> JSONValue {
    var fields = FieldWriter()
    fields.add("tracks", self.tracks, .array(.structure))
    return fields.json
  }
}

package struct ControlAPIPeerTracksResult: JSONCodable {
  package var sent: [PeerTrack]
  package var received: [PeerTrack]

  package init(sent: [PeerTrack], received: [PeerTrack]) {
    self.sent = sent
    self.received = received
  }

  package init(decoding json: JSONValue) throws(JSONShapeError) {
    let fields = try FieldReader(json)
    self.sent = try fields.required("sent", .array(.structure))
    self.received = try fields.required("received", .array(.structure))
  }

  package func encoded() -> JSONValue {
    var fields = FieldWriter()
    fields.add("sent", self.sent, .array(.structure))
    fields.add("received", self.received, .array(.structure))
    return fields.json
  }
}

package struct ControlAPIPeerCreateOfferParams: JSONCodable {
  /// A name of your choice for the connection.
  package var connectionId: String
  /// Look for a new path.
  package var iceRestart: Bool
  /// If false, the SDP waits for the candidates and holds them.
  package var trickle: Bool

  package init(connectionId: String, iceRestart: Bool = false, trickle: Bool = true) {
    self.connectionId = connectionId
    self.iceRestart = iceRestart
    self.trickle = trickle
  }

  package init(decoding json: JSONValue) throws(JSONShapeError) {
    let fields = try FieldReader(json)
    self.connectionId = try fields.required("connectionId", .string)
    self.iceRestart = try fields.optional("iceRestart", .bool) ?? false
    self.trickle = try fields.optional("trickle", .bool) ?? true
  }

  package func encoded() -> JSONValue {
    var fields = FieldWriter()
    fields.add("connectionId", self.connectionId, .string)
    fields.add("iceRestart", self.iceRestart, .bool)
    fields.add("trickle", self.trickle, .bool)
    return fields.json
  }
}

package struct ControlAPIPeerCreateOfferResult: JSONCodable {
  package var sdp: String

  package init(sdp: String) {
    self.sdp = sdp
  }

  package init(decoding json: JSONValue) throws(JSONShapeError) {
    let fields = try FieldReader(json)
    self.sdp = try fields.required("sdp", .string)
  }

  package func encoded() -> JSONValue {
    var fields = FieldWriter()
    fields.add("sdp", self.sdp, .string)
    return fields.json
  }
}

package struct ControlAPIPeerSendParams: JSONCodable {
  /// A name of your choice for the connection.
  package var connectionId: String
  package var channelId: Int64
  package var text: String?
  package var data: Data?
  /// Seconds to wait for room. After an error, nothing was sent.
  package var timeout: Double

  package init(connectionId: String, channelId: Int64, text: String? = nil, data: Data? = nil, timeout: Double = 10.0) {
    self.connectionId = connectionId
    self.channelId = channelId
    self.text = text
    self.data = data
    self.timeout = timeout
  }

  package init(decoding json: JSONValue) throws(JSONShapeError) {
    let fields = try FieldReader(json)
    self.connectionId = try fields.required("connectionId", .string)
    self.channelId = try fields.required("channelId", .int64)
    self.text = try fields.optional("text", .string)
    self.data = try fields.optional("data", .binary)
    self.timeout = try fields.optional("timeout", .double) ?? 10.0
  }

  package func encoded() -> JSONValue {
    var fields = FieldWriter()
    fields.add("connectionId", self.connectionId, .string)
    fields.add("channelId", self.channelId, .int64)
    fields.add("text", self.text, .string)
    fields.add("data", self.data, .binary)
    fields.add("timeout", self.timeout, .double)
    return fields.json
  }
}

package struct ControlAPILoadJoinResult: JSONCodable {
  package var subscriber: Int64

  package init(subscriber: Int64) {
    self.subscriber = subscriber
  }

  package init(decoding json: JSONValue) throws(JSONShapeError) {
    let fields = try FieldReader(json)
    self.subscriber = try fields.required("subscriber", .int64)
  }

  package func encoded() -> JSONValue {
    var fields = FieldWriter()
    fields.add("subscriber", self.subscriber, .int64)
    return fields.json
  }
}

package struct ControlAPILoadLeaveParams: JSONCodable {
  package var subscriber: Int64

  package init(subscriber: Int64) {
    self.subscriber = subscriber
  }

  package init(decoding json: JSONValue) throws(JSONShapeError) {
    let fields = try FieldReader(json)
    self.subscriber = try fields.required("subscriber", .int64)
  }

  package func encoded() -> JSONValue {
    var fields = FieldWriter()
    fields.add("subscriber", self.subscriber, .int64)
    return fields.json
  }
}

package struct ControlAPICallJoinResult: JSONCodable {
  package var callId: Int64

  package init(callId: Int64) {
    self.callId = callId
  }

  package init(decoding json: JSONValue) throws(JSONShapeError) {
    let fields = try FieldReader(json)
    self.callId = try fields.required("callId", .int64)
  }

  package func encoded() -> JSONValue {
    var fields = FieldWriter()
    fields.add("callId", self.callId, .int64)
    return fields.json
  }
}

package struct ControlAPICallListenResult: JSONCodable {
  package var reader: Int64

  package init(reader: Int64) {
    self.reader = reader
  }

  package init(decoding json: JSONValue) throws(JSONShapeError) {
    let fields = try FieldReader(json)
    self.reader = try fields.required("reader", .int64)
  }

  package func encoded() -> JSONValue {
    var fields = FieldWriter()
    fields.add("reader", self.reader, .int64)
    return fields.json
  }
}

package struct ControlAPICallWatchParams: JSONCodable {
  /// What `call.join` returned.
  package var callId: Int64
  /// Only this user.
  package var user: String?
  /// With `height`, fit each picture into this size, with black bars.
  package var width: Int32?
  package var height: Int32?
  /// The highest frame rate.
  package var fps: Double?
  /// (default: rgb24)
  package var format: PixelFormat?

  package init(
    callId: Int64,
    user: String? = nil,
    width: Int32? = nil,
    height: Int32? = nil,
    fps: Double? = nil,
    format: PixelFormat? = nil
  ) {
    self.callId = callId
    self.user = user
    self.width = width
    self.height = height
    self.fps = fps
    self.format = format
  }

  package init(decoding json: JSONValue) throws(JSONShapeError) {
    let fields = try FieldReader(json)
    self.callId = try fields.required("callId", .int64)
    self.user = try fields.optional("user", .string)
    self.width = try fields.optional("width", .int32)
    self.height = try fields.optional("height", .int32)
    self.fps = try fields.optional("fps", .double)
    self.format = try fields.optional("format", .enumeration)
  }

  package func encoded() -> JSONValue {
    var fields = FieldWriter()
    fields.add("callId", self.callId, .int64)
    fields.add("user", self.user, .string)
    fields.add("width", self.width, .int32)
    fields.add("height", self.height, .int32)
    fields.add("fps", self.fps, .double)
    fields.add("format", self.format, .enumeration)
    return fields.json
  }
}

package struct ControlAPICallWatchResult: JSONCodable {
  package var reader: Int64

  package init(reader: Int64) {
    self.reader = reader
  }

  package init(decoding json: JSONValue) throws(JSONShapeError) {
    let fields = try FieldReader(json)
    self.reader = try fields.required("reader", .int64)
  }

  package func encoded() -> JSONValue {
    var fields = FieldWriter()
    fields.add("reader", self.reader, .int64)
    return fields.json
  }
}

package struct ControlAPICallSayResult: JSONCodable {
  package var utterance: Int64

  package init(utterance: Int64) {
    self.utterance = utterance
  }

  package init(decoding json: JSONValue) throws(JSONShapeError) {
    let fields = try FieldReader(json)
    self.utterance = try fields.required("utterance", .int64)
  }

  package func encoded() -> JSONValue {
    var fields = FieldWriter()
    fields.add("utterance", self.utterance, .int64)
    return fields.json
  }
}

package struct ControlAPICallInterruptResult: JSONCodable {
  /// How much was played since the call was last silent.
  package var seconds: Double

  package init(seconds: Double) {
    self.seconds = seconds
  }

  package init(decoding json: JSONValue) throws(JSONShapeError) {
    let fields = try FieldReader(json)
    self.seconds = try fields.required("seconds", .double)
  }

  package func encoded() -> JSONValue {
    var fields = FieldWriter()
    fields.add("seconds", self.seconds, .double)
    return fields.json
  }
}

package struct ControlAPICallShowParams: JSONCodable {
  /// What `call.join` returned.
  package var callId: Int64
  package var width: Int32
  package var height: Int32
  /// (default: rgb24)
  package var format: PixelFormat?

  package init(callId: Int64, width: Int32, height: Int32, format: PixelFormat? = nil) {
    self.callId = callId
    self.width = width
    self.height = height
    self.format = format
  }

  package init(decoding json: JSONValue) throws(JSONShapeError) {
    let fields = try FieldReader(json)
    self.callId = try fields.required("callId", .int64)
    self.width = try fields.required("width", .int32)
    self.height = try fields.required("height", .int32)
    self.format = try fields.optional("format", .enumeration)
  }

  package func encoded() -> JSONValue {
    var fields = FieldWriter()
    fields.add("callId", self.callId, .int64)
    fields.add("width", self.width, .int32)
    fields.add("height", self.height, .int32)
    fields.add("format", self.format, .enumeration)
    return fields.json
  }
}

package struct ControlAPICallParticipantsParticipantsItem: JSONCodable {
  package var user: String
  package var publishing: Bool

  package init(user: String, publishing: Bool) {
    self.user = user
    self.publishing = publishing
  }

  package init(decoding json: JSONValue) throws(JSONShapeError) {
    let fields = try FieldReader(json)
    self.user = try fields.required("user", .string)
    self.publishing = try fields.required("publishing", .bool)
  }

  package func encoded() -> JSONValue {
    var fields = FieldWriter()
    fields.add("user", self.user, .string)
    fields.add("publishing", self.publishing, .bool)
    return fields.json
  }
}

package struct ControlAPICallParticipantsResult: JSONCodable {
  package var participants: [ControlAPICallParticipantsParticipantsItem]

  package init(participants: [ControlAPICallParticipantsParticipantsItem]) {
    self.participants = participants
  }

  package init(decoding json: JSONValue) throws(JSONShapeError) {
    let fields = try FieldReader(json)
    self.participants = try fields.required("participants", .array(.structure))
  }

  package func encoded() -> JSONValue {
    var fields = FieldWriter()
    fields.add("participants", self.participants, .array(.structure))
    return fields.json
  }
}

package struct ControlAPICallSendMessageParams: JSONCodable {
  /// What `call.join` returned.
  package var callId: Int64
  package var message: String

  package init(callId: Int64, message: String) {
    self.callId = callId
    self.message = message
  }

  package init(decoding json: JSONValue) throws(JSONShapeError) {
    let fields = try FieldReader(json)
    self.callId = try fields.required("callId", .int64)
    self.message = try fields.required("message", .string)
  }

  package func encoded() -> JSONValue {
    var fields = FieldWriter()
    fields.add("callId", self.callId, .int64)
    fields.add("message", self.message, .string)
    return fields.json
  }
}

package struct ControlAPISubscribeParams: JSONCodable {
  /// Only the notifications of these names.
  package var events: [String]?
  /// Only those of this job.
  package var id: String?

  package init(events: [String]? = nil, id: String? = nil) {
    self.events = events
    self.id = id
  }

  package init(decoding json: JSONValue) throws(JSONShapeError) {
    let fields = try FieldReader(json)
    self.events = try fields.optional("events", .array(.string))
    self.id = try fields.optional("id", .string)
  }

  package func encoded() -> JSONValue {
    var fields = FieldWriter()
    fields.add("events", self.events, .array(.string))
    fields.add("id", self.id, .string)
    return fields.json
  }
}

package struct ControlAPIPutFileParams: JSONCodable {
  /// Without a folder. An upload of that name is replaced.
  package var name: String
  package var offset: Int64
  /// At most 512 KiB.
  package var data: Data
  /// Of the whole file.
  package var size: Int64
  /// Of the whole file, in hexadecimal.
  package var sha256: String

  package init(name: String, offset: Int64 = 0, data: Data, size: Int64, sha256: String) {
    self.name = name
    self.offset = offset
    self.data = data
    self.size = size
    self.sha256 = sha256
  }

  package init(decoding json: JSONValue) throws(JSONShapeError) {
    let fields = try FieldReader(json)
    self.name = try fields.required("name", .string)
    self.offset = try fields.optional("offset", .int64) ?? 0
    self.data = try fields.required("data", .binary)
    self.size = try fields.required("size", .int64)
    self.sha256 = try fields.required("sha256", .string)
  }

  package func encoded() -> JSONValue {
    var fields = FieldWriter()
    fields.add("name", self.name, .string)
    fields.add("offset", self.offset, .int64)
    fields.add("data", self.data, .binary)
    fields.add("size", self.size, .int64)
    fields.add("sha256", self.sha256, .string)
    return fields.json
  }
}

package struct ControlAPIPutFileResult: JSONCodable {
  package var received: Int64
  /// After the last chunk. It can be a `source`.
  package var path: String?

  package init(received: Int64, path: String? = nil) {
    self.received = received
    self.path = path
  }

  package init(decoding json: JSONValue) throws(JSONShapeError) {
    let fields = try FieldReader(json)
    self.received = try fields.required("received", .int64)
    self.path = try fields.optional("path", .string)
  }

  package func encoded() -> JSONValue {
    var fields = FieldWriter()
    fields.add("received", self.received, .int64)
    fields.add("path", self.path, .string)
    return fields.json
  }
}

package struct ControlAPIDeleteFileParams: JSONCodable {
  package var name: String

  package init(name: String) {
    self.name = name
  }

  package init(decoding json: JSONValue) throws(JSONShapeError) {
    let fields = try FieldReader(json)
    self.name = try fields.required("name", .string)
  }

  package func encoded() -> JSONValue {
    var fields = FieldWriter()
    fields.add("name", self.name, .string)
    return fields.json
  }
}

package struct ControlAPIJobStateEvent: JSONCodable {
  /// A job's id.
  package var id: String
  package var state: JobState
  package var error: String?

  package init(id: String, state: JobState, error: String? = nil) {
    self.id = id
    self.state = state
    self.error = error
  }

  package init(decoding json: JSONValue) throws(JSONShapeError) {
    let fields = try FieldReader(json)
    self.id = try fields.required("id", .string)
    self.state = try fields.required("state", .enumeration)
    self.error = try fields.optional("error", .string)
  }

  package func encoded() -> JSONValue {
    var fields = FieldWriter()
    fields.add("id", self.id, .string)
    fields.add("state", self.state, .enumeration)
    fields.add("error", self.error, .string)
    return fields.json
  }
}

package struct ControlAPIMessageEvent: JSONCodable {
  /// A job's id.
  package var id: String
  package var user: String
  package var message: String

  package init(id: String, user: String, message: String) {
    self.id = id
    self.user = user
    self.message = message
  }

  package init(decoding json: JSONValue) throws(JSONShapeError) {
    let fields = try FieldReader(json)
    self.id = try fields.required("id", .string)
    self.user = try fields.required("user", .string)
    self.message = try fields.required("message", .string)
  }

  package func encoded() -> JSONValue {
    var fields = FieldWriter()
    fields.add("id", self.id, .string)
    fields.add("user", self.user, .string)
    fields.add("message", self.message, .string)
    return fields.json
  }
}

package struct ControlAPICallSaidEvent: JSONCodable {
  /// What `call.join` returned.
  package var callId: Int64
  package var utterance: Int64
  /// How much of it was played.
  package var seconds: Double

  package init(callId: Int64, utterance: Int64, seconds: Double) {
    self.callId = callId
    self.utterance = utterance
    self.seconds = seconds
  }

  package init(decoding json: JSONValue) throws(JSONShapeError) {
    let fields = try FieldReader(json)
    self.callId = try fields.required("callId", .int64)
    self.utterance = try fields.required("utterance", .int64)
    self.seconds = try fields.required("seconds", .double)
  }

  package func encoded() -> JSONValue {
    var fields = FieldWriter()
    fields.add("callId", self.callId, .int64)
    fields.add("utterance", self.utterance, .int64)
    fields.add("seconds", self.seconds, .double)
    return fields.json
  }
}

package struct ControlAPICallEventEvent: JSONCodable {
  /// What `call.join` returned.
  package var callId: Int64
  /// `joined`, `left`, `published`, `unpublished` or `message`.
  package var event: String
  package var user: String
  package var message: String?

  package init(callId: Int64, event: String, user: String, message: String? = nil) {
    self.callId = callId
    self.event = event
    self.user = user
    self.message = message
  }

  package init(decoding json: JSONValue) throws(JSONShapeError) {
    let fields = try FieldReader(json)
    self.callId = try fields.required("callId", .int64)
    self.event = try fields.required("event", .string)
    self.user = try fields.required("user", .string)
    self.message = try fields.optional("message", .string)
  }

  package func encoded() -> JSONValue {
    var fields = FieldWriter()
    fields.add("callId", self.callId, .int64)
    fields.add("event", self.event, .string)
    fields.add("user", self.user, .string)
    fields.add("message", self.message, .string)
    return fields.json
  }
}

package struct ControlAPICallEndedEvent: JSONCodable {
  /// What `call.join` returned.
  package var callId: Int64
  /// Absent if it was left, or its duration was over.
  package var error: String?

  package init(callId: Int64, error: String? = nil) {
    self.callId = callId
    self.error = error
  }

  package init(decoding json: JSONValue) throws(JSONShapeError) {
    let fields = try FieldReader(json)
    self.callId = try fields.required("callId", .int64)
    self.error = try fields.optional("error", .string)
  }

  package func encoded() -> JSONValue {
    var fields = FieldWriter()
    fields.add("callId", self.callId, .int64)
    fields.add("error", self.error, .string)
    return fields.json
  }
}

package struct ControlAPIPeerMessageEvent: JSONCodable {
  /// A name of your choice for the connection.
  package var connectionId: String
  package var channelId: Int64
  package var text: String?
  package var data: Data?

  package init(connectionId: String, channelId: Int64, text: String? = nil, data: Data? = nil) {
    self.connectionId = connectionId
    self.channelId = channelId
    self.text = text
    self.data = data
  }

  package init(decoding json: JSONValue) throws(JSONShapeError) {
    let fields = try FieldReader(json)
    self.connectionId = try fields.required("connectionId", .string)
    self.channelId = try fields.required("channelId", .int64)
    self.text = try fields.optional("text", .string)
    self.data = try fields.optional("data", .binary)
  }

  package func encoded() -> JSONValue {
    var fields = FieldWriter()
    fields.add("connectionId", self.connectionId, .string)
    fields.add("channelId", self.channelId, .int64)
    fields.add("text", self.text, .string)
    fields.add("data", self.data, .binary)
    return fields.json
  }
}

package struct ControlAPIPeerTrackEndedEvent: JSONCodable {
  /// A name of your choice for the connection.
  package var connectionId: String
  package var trackId: String
  /// Absent if the source came to its end.
  package var error: String?

  package init(connectionId: String, trackId: String, error: String? = nil) {
    self.connectionId = connectionId
    self.trackId = trackId
    self.error = error
  }

  package init(decoding json: JSONValue) throws(JSONShapeError) {
    let fields = try FieldReader(json)
    self.connectionId = try fields.required("connectionId", .string)
    self.trackId = try fields.required("trackId", .string)
    self.error = try fields.optional("error", .string)
  }

  package func encoded() -> JSONValue {
    var fields = FieldWriter()
    fields.add("connectionId", self.connectionId, .string)
    fields.add("trackId", self.trackId, .string)
    fields.add("error", self.error, .string)
    return fields.json
  }
}

package struct ControlAPIPeerStateChangedEvent: JSONCodable {
  /// A name of your choice for the connection.
  package var connectionId: String
  /// `connecting`, `connected`, `disconnected`, `failed` or `closed`.
  package var state: String
  package var error: String?

  package init(connectionId: String, state: String, error: String? = nil) {
    self.connectionId = connectionId
    self.state = state
    self.error = error
  }

  package init(decoding json: JSONValue) throws(JSONShapeError) {
    let fields = try FieldReader(json)
    self.connectionId = try fields.required("connectionId", .string)
    self.state = try fields.required("state", .string)
    self.error = try fields.optional("error", .string)
  }

  package func encoded() -> JSONValue {
    var fields = FieldWriter()
    fields.add("connectionId", self.connectionId, .string)
    fields.add("state", self.state, .string)
    fields.add("error", self.error, .string)
    return fields.json
  }
}

/// The daemon's control API: JSON-RPC 2.0 over a Unix socket, one message on each line.
package struct ControlAPI: Sendable {
  package let transport: any CallTransport

  package init(transport: any CallTransport) {
    self.transport = transport
  }

  /// Starts sending a source to a server, or hosts a room for it if there is no `to`.
  package nonisolated(nonsending) func publish(params: PublishOptions) async throws -> String {
    var call = RemoteCall("publish", .request)
    call.body = WireType<PublishOptions>.structure.encode(params)
    return try await call.send(over: self.transport, reading: WireType<ControlAPIPublishResult>.structure).id
  }

  /// Starts recording each publisher in a room.
  package nonisolated(nonsending) func record(params: RecordOptions) async throws -> String {
    var call = RemoteCall("record", .request)
    call.body = WireType<RecordOptions>.structure.encode(params)
    return try await call.send(over: self.transport, reading: WireType<ControlAPIRecordResult>.structure).id
  }

  /// Starts playing a participant, or a room's mix, to a speaker, a named pipe or a server.
  package nonisolated(nonsending) func play(params: PlayOptions) async throws -> String {
    var call = RemoteCall("play", .request)
    call.body = WireType<PlayOptions>.structure.encode(params)
    return try await call.send(over: self.transport, reading: WireType<ControlAPIPlayResult>.structure).id
  }

  /// Starts a room server.
  package nonisolated(nonsending) func serve(params: ServeOptions) async throws -> String {
    var call = RemoteCall("serve", .request)
    call.body = WireType<ServeOptions>.structure.encode(params)
    return try await call.send(over: self.transport, reading: WireType<ControlAPIServeResult>.structure).id
  }

  /// The jobs, with the last 100 that have ended.
  package nonisolated(nonsending) func list() async throws -> [JobSummary] {
    let call = RemoteCall("list", .request)
    return try await call.send(over: self.transport, reading: WireType<ControlAPIListResult>.structure).jobs
  }

  /// A job's summary, with the figures that `peerd publish --json` prints. A recorder's are under `users`.
  package nonisolated(nonsending) func stats(params: JobReference) async throws -> JSONValue {
    var call = RemoteCall("stats", .request)
    call.body = WireType<JobReference>.structure.encode(params)
    return try await call.send(over: self.transport, reading: WireType<JSONValue>.raw)
  }

  /// Ends a job, and returns once it has left its room and finished its files.
  package nonisolated(nonsending) func stop(params: JobReference) async throws {
    var call = RemoteCall("stop", .request)
    call.body = WireType<JobReference>.structure.encode(params)
    try await call.send(over: self.transport)
  }

  /// Changes a publish job on its connections. Jobs that share its source are not affected.
  /// - Parameter id: A job's id.
  /// - Parameter source: If it cannot be opened, the old one plays on.
  /// - Parameter audioFrom: A microphone, or empty for the sound of the source.
  /// - Parameter videoBitrate: Such as 800k, or empty for the default.
  /// - Parameter bitrate: Short for `videoBitrate`.
  /// - Parameter mute: Sends silence and black.
  /// - Parameter interrupt: Skips the audio that waits in a live pipe.
  /// - Parameter pause: Viewers keep the last picture.
  package nonisolated(nonsending) func update(
    id: String,
    source: [String]? = nil,
    audioFrom: String? = nil,
    videoBitrate: String? = nil,
    bitrate: String? = nil,
    mute: Bool? = nil,
    muteAudio: Bool? = nil,
    muteVideo: Bool? = nil,
    interrupt: Bool? = nil,
    pause: Bool? = nil
  ) async throws {
    var call = RemoteCall("update", .request)
    call.body = ControlAPIUpdateParams(
      id: id,
      source: source,
      audioFrom: audioFrom,
      videoBitrate: videoBitrate,
      bitrate: bitrate,
      mute: mute,
      muteAudio: muteAudio,
      muteVideo: muteVideo,
      interrupt: interrupt,
      pause: pause
    ).encoded()
    try await call.send(over: self.transport)
  }

  /// The next picture of a publish job's source, or of a user who is being recorded.
  /// - Parameter id: A job's id.
  /// - Parameter user: For a record job. By default, the first who sends video.
  package nonisolated(nonsending) func snapshot(
    id: String,
    user: String? = nil
  ) async throws -> ControlAPISnapshotResult {
    var call = RemoteCall("snapshot", .request)
    call.body = ControlAPISnapshotParams(id: id, user: user).encoded()
    return try await call.send(over: self.transport, reading: WireType<ControlAPISnapshotResult>.structure)
  }

  /// Everyone else in a job's room.
  package nonisolated(nonsending) func roomParticipants(
    params: JobReference
  ) async throws -> [ControlAPIRoomParticipantsParticipantsItem] {
    var call = RemoteCall("room.participants", .request)
    call.body = WireType<JobReference>.structure.encode(params)
    return try await call.send(
      over: self.transport,
      reading: WireType<ControlAPIRoomParticipantsResult>.structure
    ).participants
  }

  /// Sends a chat message to a job's room.
  /// - Parameter id: A job's id.
  package nonisolated(nonsending) func roomSendMessage(id: String, message: String) async throws {
    var call = RemoteCall("room.sendMessage", .request)
    call.body = ControlAPIRoomSendMessageParams(id: id, message: message).encoded()
    try await call.send(over: self.transport)
  }

  /// Sends `customRequest` to a job's server, and returns its result.
  /// - Parameter id: A job's id.
  /// - Parameter params: An object.
  package nonisolated(nonsending) func roomCustomRequest(id: String, params: JSONValue) async throws -> JSONValue {
    var call = RemoteCall("room.customRequest", .request)
    call.body = ControlAPIRoomCustomRequestParams(id: id, params: params).encoded()
    return try await call.send(over: self.transport, reading: WireType<JSONValue>.raw)
  }

  /// Makes a record job take this user too.
  package nonisolated(nonsending) func roomSubscribe(params: JobUser) async throws {
    var call = RemoteCall("room.subscribe", .request)
    call.body = WireType<JobUser>.structure.encode(params)
    try await call.send(over: self.transport)
  }

  /// Makes a record job leave this user out, and finishes the user's file.
  package nonisolated(nonsending) func roomUnsubscribe(params: JobUser) async throws {
    var call = RemoteCall("room.unsubscribe", .request)
    call.body = WireType<JobUser>.structure.encode(params)
    try await call.send(over: self.transport)
  }

  /// Opens a connection for signaling of your own, and returns its offer.
  package nonisolated(nonsending) func peerGenerateOffer(params: PeerOptions) async throws -> String {
    var call = RemoteCall("peer.generateOffer", .request)
    call.body = WireType<PeerOptions>.structure.encode(params)
    return try await call.send(over: self.transport, reading: WireType<ControlAPIPeerGenerateOfferResult>.structure).sdp
  }

  /// - Parameter connectionId: A name of your choice for the connection.
  package nonisolated(nonsending) func peerProcessAnswer(connectionId: String, sdp: String) async throws {
    var call = RemoteCall("peer.processAnswer", .request)
    call.body = ControlAPIPeerProcessAnswerParams(connectionId: connectionId, sdp: sdp).encoded()
    try await call.send(over: self.transport)
  }

  /// Opens a connection and returns the answer. On an open one, the offer may change tracks and restart ICE, and only
  /// `sdp` and `trickle` count.
  package nonisolated(nonsending) func peerProcessOffer(params: PeerOffer) async throws -> String {
    var call = RemoteCall("peer.processOffer", .request)
    call.body = WireType<PeerOffer>.structure.encode(params)
    return try await call.send(over: self.transport, reading: WireType<ControlAPIPeerProcessOfferResult>.structure).sdp
  }

  package nonisolated(nonsending) func peerAddIceCandidate(params: PeerCandidate) async throws {
    var call = RemoteCall("peer.addIceCandidate", .request)
    call.body = WireType<PeerCandidate>.structure.encode(params)
    try await call.send(over: self.transport)
  }

  /// Adds a source's audio and video to an open connection. It starts to play once an exchange has covered it.
  package nonisolated(nonsending) func peerAddTrack(params: TrackOptions) async throws -> [PeerTrack] {
    var call = RemoteCall("peer.addTrack", .request)
    call.body = WireType<TrackOptions>.structure.encode(params)
    return try await call.send(over: self.transport, reading: WireType<ControlAPIPeerAddTrackResult>.structure).tracks
  }

  /// Stops sending a track. A source is closed with its last track.
  package nonisolated(nonsending) func peerRemoveTrack(params: TrackReference) async throws {
    var call = RemoteCall("peer.removeTrack", .request)
    call.body = WireType<TrackReference>.structure.encode(params)
    try await call.send(over: self.transport)
  }

  /// A connection's tracks. Those that are sent include any that still wait for an exchange.
  package nonisolated(nonsending) func peerTracks(params: PeerReference) async throws -> ControlAPIPeerTracksResult {
    var call = RemoteCall("peer.tracks", .request)
    call.body = WireType<PeerReference>.structure.encode(params)
    return try await call.send(over: self.transport, reading: WireType<ControlAPIPeerTracksResult>.structure)
  }

  /// Returns a new offer for an open connection, with its tracks as they are now.
  /// - Parameter connectionId: A name of your choice for the connection.
  /// - Parameter iceRestart: Look for a new path.
  /// - Parameter trickle: If false, the SDP waits for the candidates and holds them.
  package nonisolated(nonsending) func peerCreateOffer(
    connectionId: String,
    iceRestart: Bool = false,
    trickle: Bool = true
  ) async throws -> String {
    var call = RemoteCall("peer.createOffer", .request)
    call.body = ControlAPIPeerCreateOfferParams(
      connectionId: connectionId,
      iceRestart: iceRestart,
      trickle: trickle
    ).encoded()
    return try await call.send(over: self.transport, reading: WireType<ControlAPIPeerCreateOfferResult>.structure).sdp
  }

  /// Takes back an offer that has no answer yet.
  package nonisolated(nonsending) func peerRollback(params: PeerReference) async throws {
    var call = RemoteCall("peer.rollback", .request)
    call.body = WireType<PeerReference>.structure.encode(params)
    try await call.send(over: self.transport)
  }

  /// A connection's state and figures.
  package nonisolated(nonsending) func peerStats(params: PeerReference) async throws -> JSONValue {
    var call = RemoteCall("peer.stats", .request)
    call.body = WireType<PeerReference>.structure.encode(params)
    return try await call.send(over: self.transport, reading: WireType<JSONValue>.raw)
  }

  /// Returns once the connection is closed and its file is finished.
  package nonisolated(nonsending) func peerClose(params: PeerReference) async throws {
    var call = RemoteCall("peer.close", .request)
    call.body = WireType<PeerReference>.structure.encode(params)
    try await call.send(over: self.transport)
  }

  /// Opens a data channel, on a connection whose offer and answer both have them.
  package nonisolated(nonsending) func peerOpenChannel(params: ChannelOptions) async throws -> PeerChannel {
    var call = RemoteCall("peer.openChannel", .request)
    call.body = WireType<ChannelOptions>.structure.encode(params)
    return try await call.send(over: self.transport, reading: WireType<PeerChannel>.structure)
  }

  /// Sends `text` or `data` on a channel. The reply waits until there is room for it.
  /// - Parameter connectionId: A name of your choice for the connection.
  /// - Parameter timeout: Seconds to wait for room. After an error, nothing was sent.
  package nonisolated(nonsending) func peerSend(
    connectionId: String,
    channelId: Int64,
    text: String? = nil,
    data: Data? = nil,
    timeout: Double = 10.0
  ) async throws {
    var call = RemoteCall("peer.send", .request)
    call.body = ControlAPIPeerSendParams(
      connectionId: connectionId,
      channelId: channelId,
      text: text,
      data: data,
      timeout: timeout
    ).encoded()
    try await call.send(over: self.transport)
  }

  /// Closes a channel. What was sent on it still arrives.
  package nonisolated(nonsending) func peerCloseChannel(params: ChannelReference) async throws {
    var call = RemoteCall("peer.closeChannel", .request)
    call.body = WireType<ChannelReference>.structure.encode(params)
    try await call.send(over: self.transport)
  }

  /// Starts this socket's load test, and returns once its clients are in. It ends with the socket.
  package nonisolated(nonsending) func loadStart(params: LoadOptions) async throws {
    var call = RemoteCall("load.start", .request)
    call.body = WireType<LoadOptions>.structure.encode(params)
    try await call.send(over: self.transport)
  }

  /// Adds a subscriber, and returns its number at once.
  package nonisolated(nonsending) func loadJoin() async throws -> Int64 {
    let call = RemoteCall("load.join", .request)
    return try await call.send(over: self.transport, reading: WireType<ControlAPILoadJoinResult>.structure).subscriber
  }

  /// Removes a subscriber, and returns its figures and its failure, if any.
  package nonisolated(nonsending) func loadLeave(subscriber: Int64) async throws -> JSONValue {
    var call = RemoteCall("load.leave", .request)
    call.body = ControlAPILoadLeaveParams(subscriber: subscriber).encoded()
    return try await call.send(over: self.transport, reading: WireType<JSONValue>.raw)
  }

  /// Closes every connection, and returns the report of `peerd load --json`.
  package nonisolated(nonsending) func loadStop() async throws -> JSONValue {
    let call = RemoteCall("load.stop", .request)
    return try await call.send(over: self.transport, reading: WireType<JSONValue>.raw)
  }

  /// Joins a call for this socket, and returns once it is connected. The first contact has to succeed.
  package nonisolated(nonsending) func callJoin(params: CallOptions) async throws -> Int64 {
    var call = RemoteCall("call.join", .request)
    call.body = WireType<CallOptions>.structure.encode(params)
    return try await call.send(over: self.transport, reading: WireType<ControlAPICallJoinResult>.structure).callId
  }

  /// Starts `call.audio` notifications.
  package nonisolated(nonsending) func callListen(params: ListenOptions) async throws -> Int64 {
    var call = RemoteCall("call.listen", .request)
    call.body = WireType<ListenOptions>.structure.encode(params)
    return try await call.send(over: self.transport, reading: WireType<ControlAPICallListenResult>.structure).reader
  }

  /// Starts `call.video` notifications.
  /// - Parameter callId: What `call.join` returned.
  /// - Parameter user: Only this user.
  /// - Parameter width: With `height`, fit each picture into this size, with black bars.
  /// - Parameter fps: The highest frame rate.
  /// - Parameter format: (default: rgb24)
  package nonisolated(nonsending) func callWatch(
    callId: Int64,
    user: String? = nil,
    width: Int32? = nil,
    height: Int32? = nil,
    fps: Double? = nil,
    format: PixelFormat? = nil
  ) async throws -> Int64 {
    var call = RemoteCall("call.watch", .request)
    call.body = ControlAPICallWatchParams(
      callId: callId,
      user: user,
      width: width,
      height: height,
      fps: fps,
      format: format
    ).encoded()
    return try await call.send(over: self.transport, reading: WireType<ControlAPICallWatchResult>.structure).reader
  }

  package nonisolated(nonsending) func callStopReading(params: ReaderReference) async throws {
    var call = RemoteCall("call.stopReading", .request)
    call.body = WireType<ReaderReference>.structure.encode(params)
    try await call.send(over: self.transport)
  }

  /// Queues the audio that follows the line, and returns at once. `call.said` tells when it is over.
  package nonisolated(nonsending) func callSay(params: CallAudioFormat) async throws -> Int64 {
    var call = RemoteCall("call.say", .request)
    call.body = WireType<CallAudioFormat>.structure.encode(params)
    return try await call.send(over: self.transport, reading: WireType<ControlAPICallSayResult>.structure).utterance
  }

  /// Drops all speech that waits.
  package nonisolated(nonsending) func callInterrupt(params: CallReference) async throws -> Double {
    var call = RemoteCall("call.interrupt", .request)
    call.body = WireType<CallReference>.structure.encode(params)
    return try await call.send(over: self.transport, reading: WireType<ControlAPICallInterruptResult>.structure).seconds
  }

  /// Sends the picture that follows the line. It stays until the next one.
  /// - Parameter callId: What `call.join` returned.
  /// - Parameter format: (default: rgb24)
  package nonisolated(nonsending) func callShow(
    callId: Int64,
    width: Int32,
    height: Int32,
    format: PixelFormat? = nil
  ) async throws {
    var call = RemoteCall("call.show", .request)
    call.body = ControlAPICallShowParams(callId: callId, width: width, height: height, format: format).encoded()
    try await call.send(over: self.transport)
  }

  /// Everyone else in the call's room.
  package nonisolated(nonsending) func callParticipants(
    params: CallReference
  ) async throws -> [ControlAPICallParticipantsParticipantsItem] {
    var call = RemoteCall("call.participants", .request)
    call.body = WireType<CallReference>.structure.encode(params)
    return try await call.send(
      over: self.transport,
      reading: WireType<ControlAPICallParticipantsResult>.structure
    ).participants
  }

  /// Sends a chat message to the call's room.
  /// - Parameter callId: What `call.join` returned.
  package nonisolated(nonsending) func callSendMessage(callId: Int64, message: String) async throws {
    var call = RemoteCall("call.sendMessage", .request)
    call.body = ControlAPICallSendMessageParams(callId: callId, message: message).encoded()
    try await call.send(over: self.transport)
  }

  /// What the call has sent, received and dropped.
  package nonisolated(nonsending) func callStats(params: CallReference) async throws -> JSONValue {
    var call = RemoteCall("call.stats", .request)
    call.body = WireType<CallReference>.structure.encode(params)
    return try await call.send(over: self.transport, reading: WireType<JSONValue>.raw)
  }

  /// Returns once the room is left.
  package nonisolated(nonsending) func callLeave(params: CallReference) async throws {
    var call = RemoteCall("call.leave", .request)
    call.body = WireType<CallReference>.structure.encode(params)
    try await call.send(over: self.transport)
  }

  /// Turns on notifications for this socket. The socket that opens a connection gets that connection's in any case.
  /// - Parameter events: Only the notifications of these names.
  /// - Parameter id: Only those of this job.
  package nonisolated(nonsending) func subscribe(events: [String]? = nil, id: String? = nil) async throws {
    var call = RemoteCall("subscribe", .request)
    call.body = ControlAPISubscribeParams(events: events, id: id).encoded()
    try await call.send(over: self.transport)
  }

  package nonisolated(nonsending) func unsubscribe() async throws {
    let call = RemoteCall("unsubscribe", .request)
    try await call.send(over: self.transport)
  }

  /// This description.
  package nonisolated(nonsending) func describe() async throws -> JSONValue {
    let call = RemoteCall("describe", .request)
    return try await call.send(over: self.transport, reading: WireType<JSONValue>.raw)
  }

  /// Uploads a file into the state folder, in chunks and in order. Offset 0 starts afresh.
  /// - Parameter name: Without a folder. An upload of that name is replaced.
  /// - Parameter data: At most 512 KiB.
  /// - Parameter size: Of the whole file.
  /// - Parameter sha256: Of the whole file, in hexadecimal.
  package nonisolated(nonsending) func putFile(
    name: String,
    offset: Int64 = 0,
    data: Data,
    size: Int64,
    sha256: String
  ) async throws -> ControlAPIPutFileResult {
    var call = RemoteCall("putFile", .request)
    call.body = ControlAPIPutFileParams(name: name, offset: offset, data: data, size: size, sha256: sha256).encoded()
    return try await call.send(over: self.transport, reading: WireType<ControlAPIPutFileResult>.structure)
  }

  /// Deletes an upload.
  package nonisolated(nonsending) func deleteFile(name: String) async throws {
    var call = RemoteCall("deleteFile", .request)
    call.body = ControlAPIDeleteFileParams(name: name).encoded()
    try await call.send(over: self.transport)
  }

  /// Reads the config file again, as SIGHUP does. If it has errors, they are returned and nothing changes. The result
  /// is null, or has a `note` if the daemon has no config file.
  package nonisolated(nonsending) func reload() async throws -> JSONValue {
    let call = RemoteCall("reload", .request)
    return try await call.send(over: self.transport, reading: WireType<JSONValue>.raw)
  }
}

/// What a JSON-RPC server of ControlAPI implements.
package protocol ControlAPIServer: Sendable {
  /// Starts sending a source to a server, or hosts a room for it if there is no `to`.
  func publish(_ params: PublishOptions) async throws -> String
  /// Starts recording each publisher in a room.
  func record(_ params: RecordOptions) async throws -> String
  /// Starts playing a participant, or a room's mix, to a speaker, a named pipe or a server.
  func play(_ params: PlayOptions) async throws -> String
  /// Starts a room server.
  func serve(_ params: ServeOptions) async throws -> String
  /// The jobs, with the last 100 that have ended.
  func list() async throws -> [JobSummary]
  /// A job's summary, with the figures that `peerd publish --json` prints. A recorder's are under `users`.
  func stats(_ params: JobReference) async throws -> JSONValue
  /// Ends a job, and returns once it has left its room and finished its files.
  func stop(_ params: JobReference) async throws
  /// Changes a publish job on its connections. Jobs that share its source are not affected.
  func update(_ params: ControlAPIUpdateParams) async throws
  /// The next picture of a publish job's source, or of a user who is being recorded.
  func snapshot(_ params: ControlAPISnapshotParams) async throws -> ControlAPISnapshotResult
  /// Everyone else in a job's room.
  func roomParticipants(_ params: JobReference) async throws -> [ControlAPIRoomParticipantsParticipantsItem]
  /// Sends a chat message to a job's room.
  func roomSendMessage(_ params: ControlAPIRoomSendMessageParams) async throws
  /// Sends `customRequest` to a job's server, and returns its result.
  func roomCustomRequest(_ params: ControlAPIRoomCustomRequestParams) async throws -> JSONValue
  /// Makes a record job take this user too.
  func roomSubscribe(_ params: JobUser) async throws
  /// Makes a record job leave this user out, and finishes the user's file.
  func roomUnsubscribe(_ params: JobUser) async throws
  /// Opens a connection for signaling of your own, and returns its offer.
  func peerGenerateOffer(_ params: PeerOptions) async throws -> String
  func peerProcessAnswer(_ params: ControlAPIPeerProcessAnswerParams) async throws
  /// Opens a connection and returns the answer. On an open one, the offer may change tracks and restart ICE, and only
  /// `sdp` and `trickle` count.
  func peerProcessOffer(_ params: PeerOffer) async throws -> String
  func peerAddIceCandidate(_ params: PeerCandidate) async throws
  /// Adds a source's audio and video to an open connection. It starts to play once an exchange has covered it.
  func peerAddTrack(_ params: TrackOptions) async throws -> [PeerTrack]
  /// Stops sending a track. A source is closed with its last track.
  func peerRemoveTrack(_ params: TrackReference) async throws
  /// A connection's tracks. Those that are sent include any that still wait for an exchange.
  func peerTracks(_ params: PeerReference) async throws -> ControlAPIPeerTracksResult
  /// Returns a new offer for an open connection, with its tracks as they are now.
  func peerCreateOffer(_ params: ControlAPIPeerCreateOfferParams) async throws -> String
  /// Takes back an offer that has no answer yet.
  func peerRollback(_ params: PeerReference) async throws
  /// A connection's state and figures.
  func peerStats(_ params: PeerReference) async throws -> JSONValue
  /// Returns once the connection is closed and its file is finished.
  func peerClose(_ params: PeerReference) async throws
  /// Opens a data channel, on a connection whose offer and answer both have them.
  func peerOpenChannel(_ params: ChannelOptions) async throws -> PeerChannel
  /// Sends `text` or `data` on a channel. The reply waits until there is room for it.
  func peerSend(_ params: ControlAPIPeerSendParams) async throws
  /// Closes a channel. What was sent on it still arrives.
  func peerCloseChannel(_ params: ChannelReference) async throws
  /// Starts this socket's load test, and returns once its clients are in. It ends with the socket.
  func loadStart(_ params: LoadOptions) async throws
  /// Adds a subscriber, and returns its number at once.
  func loadJoin() async throws -> Int64
  /// Removes a subscriber, and returns its figures and its failure, if any.
  func loadLeave(_ params: ControlAPILoadLeaveParams) async throws -> JSONValue
  /// Closes every connection, and returns the report of `peerd load --json`.
  func loadStop() async throws -> JSONValue
  /// Joins a call for this socket, and returns once it is connected. The first contact has to succeed.
  func callJoin(_ params: CallOptions) async throws -> Int64
  /// Starts `call.audio` notifications.
  func callListen(_ params: ListenOptions) async throws -> Int64
  /// Starts `call.video` notifications.
  func callWatch(_ params: ControlAPICallWatchParams) async throws -> Int64
  func callStopReading(_ params: ReaderReference) async throws
  /// Queues the audio that follows the line, and returns at once. `call.said` tells when it is over.
  func callSay(_ params: CallAudioFormat) async throws -> Int64
  /// Drops all speech that waits.
  func callInterrupt(_ params: CallReference) async throws -> Double
  /// Sends the picture that follows the line. It stays until the next one.
  func callShow(_ params: ControlAPICallShowParams) async throws
  /// Everyone else in the call's room.
  func callParticipants(_ params: CallReference) async throws -> [ControlAPICallParticipantsParticipantsItem]
  /// Sends a chat message to the call's room.
  func callSendMessage(_ params: ControlAPICallSendMessageParams) async throws
  /// What the call has sent, received and dropped.
  func callStats(_ params: CallReference) async throws -> JSONValue
  /// Returns once the room is left.
  func callLeave(_ params: CallReference) async throws
  /// Turns on notifications for this socket. The socket that opens a connection gets that connection's in any case.
  func subscribe(_ params: ControlAPISubscribeParams) async throws
  func unsubscribe() async throws
  /// This description.
  func describe() async throws -> JSONValue
  /// Uploads a file into the state folder, in chunks and in order. Offset 0 starts afresh.
  func putFile(_ params: ControlAPIPutFileParams) async throws -> ControlAPIPutFileResult
  /// Deletes an upload.
  func deleteFile(_ params: ControlAPIDeleteFileParams) async throws
  /// Reads the config file again, as SIGHUP does. If it has errors, they are returned and nothing changes. The result
  /// is null, or has a `note` if the daemon has no config file.
  func reload() async throws -> JSONValue
}

extension ControlAPIServer {
  /// Runs the method, and returns its result or null. A call that does not fit throws `DispatchError`.
  package nonisolated(nonsending) func dispatch(_ method: String, params: JSONValue?) async throws -> JSONValue {
    switch method {
    case "publish":
      let params = try WireType<PublishOptions>.structure.decodeParams(params)
      let result = try await self.publish(params)
      return ControlAPIPublishResult(id: result).encoded()
    case "record":
      let params = try WireType<RecordOptions>.structure.decodeParams(params)
      let result = try await self.record(params)
      return ControlAPIRecordResult(id: result).encoded()
    case "play":
      let params = try WireType<PlayOptions>.structure.decodeParams(params)
      let result = try await self.play(params)
      return ControlAPIPlayResult(id: result).encoded()
    case "serve":
      let params = try WireType<ServeOptions>.structure.decodeParams(params)
      let result = try await self.serve(params)
      return ControlAPIServeResult(id: result).encoded()
    case "list":
      let result = try await self.list()
      return ControlAPIListResult(jobs: result).encoded()
    case "stats":
      let params = try WireType<JobReference>.structure.decodeParams(params)
      let result = try await self.stats(params)
      return WireType<JSONValue>.raw.encode(result)
    case "stop":
      let params = try WireType<JobReference>.structure.decodeParams(params)
      try await self.stop(params)
      return .null
    case "update":
      let params = try WireType<ControlAPIUpdateParams>.structure.decodeParams(params)
      try await self.update(params)
      return .null
    case "snapshot":
      let params = try WireType<ControlAPISnapshotParams>.structure.decodeParams(params)
      let result = try await self.snapshot(params)
      return WireType<ControlAPISnapshotResult>.structure.encode(result)
    case "room.participants":
      let params = try WireType<JobReference>.structure.decodeParams(params)
      let result = try await self.roomParticipants(params)
      return ControlAPIRoomParticipantsResult(participants: result).encoded()
    case "room.sendMessage":
      let params = try WireType<ControlAPIRoomSendMessageParams>.structure.decodeParams(params)
      try await self.roomSendMessage(params)
      return .null
    case "room.customRequest":
      let params = try WireType<ControlAPIRoomCustomRequestParams>.structure.decodeParams(params)
      let result = try await self.roomCustomRequest(params)
      return WireType<JSONValue>.raw.encode(result)
    case "room.subscribe":
      let params = try WireType<JobUser>.structure.decodeParams(params)
      try await self.roomSubscribe(params)
      return .null
    case "room.unsubscribe":
      let params = try WireType<JobUser>.structure.decodeParams(params)
      try await self.roomUnsubscribe(params)
      return .null
    case "peer.generateOffer":
      let params = try WireType<PeerOptions>.structure.decodeParams(params)
      let result = try await self.peerGenerateOffer(params)
      return ControlAPIPeerGenerateOfferResult(sdp: result).encoded()
    case "peer.processAnswer":
      let params = try WireType<ControlAPIPeerProcessAnswerParams>.structure.decodeParams(params)
      try await self.peerProcessAnswer(params)
      return .null
    case "peer.processOffer":
      let params = try WireType<PeerOffer>.structure.decodeParams(params)
      let result = try await self.peerProcessOffer(params)
      return ControlAPIPeerProcessOfferResult(sdp: result).encoded()
    case "peer.addIceCandidate":
      let params = try WireType<PeerCandidate>.structure.decodeParams(params)
      try await self.peerAddIceCandidate(params)
      return .null
    case "peer.addTrack":
      let params = try WireType<TrackOptions>.structure.decodeParams(params)
      let result = try await self.peerAddTrack(params)
      return ControlAPIPeerAddTrackResult(tracks: result).encoded()
    case "peer.removeTrack":
      let params = try WireType<TrackReference>.structure.decodeParams(params)
      try await self.peerRemoveTrack(params)
      return .null
    case "peer.tracks":
      let params = try WireType<PeerReference>.structure.decodeParams(params)
      let result = try await self.peerTracks(params)
      return WireType<ControlAPIPeerTracksResult>.structure.encode(result)
    case "peer.createOffer":
      let params = try WireType<ControlAPIPeerCreateOfferParams>.structure.decodeParams(params)
      let result = try await self.peerCreateOffer(params)
      return ControlAPIPeerCreateOfferResult(sdp: result).encoded()
    case "peer.rollback":
      let params = try WireType<PeerReference>.structure.decodeParams(params)
      try await self.peerRollback(params)
      return .null
    case "peer.stats":
      let params = try WireType<PeerReference>.structure.decodeParams(params)
      let result = try await self.peerStats(params)
      return WireType<JSONValue>.raw.encode(result)
    case "peer.close":
      let params = try WireType<PeerReference>.structure.decodeParams(params)
      try await self.peerClose(params)
      return .null
    case "peer.openChannel":
      let params = try WireType<ChannelOptions>.structure.decodeParams(params)
      let result = try await self.peerOpenChannel(params)
      return WireType<PeerChannel>.structure.encode(result)
    case "peer.send":
      let params = try WireType<ControlAPIPeerSendParams>.structure.decodeParams(params)
      try await self.peerSend(params)
      return .null
    case "peer.closeChannel":
      let params = try WireType<ChannelReference>.structure.decodeParams(params)
      try await self.peerCloseChannel(params)
      return .null
    case "load.start":
      let params = try WireType<LoadOptions>.structure.decodeParams(params)
      try await self.loadStart(params)
      return .null
    case "load.join":
      let result = try await self.loadJoin()
      return ControlAPILoadJoinResult(subscriber: result).encoded()
    case "load.leave":
      let params = try WireType<ControlAPILoadLeaveParams>.structure.decodeParams(params)
      let result = try await self.loadLeave(params)
      return WireType<JSONValue>.raw.encode(result)
    case "load.stop":
      let result = try await self.loadStop()
      return WireType<JSONValue>.raw.encode(result)
    case "call.join":
      let params = try WireType<CallOptions>.structure.decodeParams(params)
      let result = try await self.callJoin(params)
      return ControlAPICallJoinResult(callId: result).encoded()
    case "call.listen":
      let params = try WireType<ListenOptions>.structure.decodeParams(params)
      let result = try await self.callListen(params)
      return ControlAPICallListenResult(reader: result).encoded()
    case "call.watch":
      let params = try WireType<ControlAPICallWatchParams>.structure.decodeParams(params)
      let result = try await self.callWatch(params)
      return ControlAPICallWatchResult(reader: result).encoded()
    case "call.stopReading":
      let params = try WireType<ReaderReference>.structure.decodeParams(params)
      try await self.callStopReading(params)
      return .null
    case "call.say":
      let params = try WireType<CallAudioFormat>.structure.decodeParams(params)
      let result = try await self.callSay(params)
      return ControlAPICallSayResult(utterance: result).encoded()
    case "call.interrupt":
      let params = try WireType<CallReference>.structure.decodeParams(params)
      let result = try await self.callInterrupt(params)
      return ControlAPICallInterruptResult(seconds: result).encoded()
    case "call.show":
      let params = try WireType<ControlAPICallShowParams>.structure.decodeParams(params)
      try await self.callShow(params)
      return .null
    case "call.participants":
      let params = try WireType<CallReference>.structure.decodeParams(params)
      let result = try await self.callParticipants(params)
      return ControlAPICallParticipantsResult(participants: result).encoded()
    case "call.sendMessage":
      let params = try WireType<ControlAPICallSendMessageParams>.structure.decodeParams(params)
      try await self.callSendMessage(params)
      return .null
    case "call.stats":
      let params = try WireType<CallReference>.structure.decodeParams(params)
      let result = try await self.callStats(params)
      return WireType<JSONValue>.raw.encode(result)
    case "call.leave":
      let params = try WireType<CallReference>.structure.decodeParams(params)
      try await self.callLeave(params)
      return .null
    case "subscribe":
      let params = try WireType<ControlAPISubscribeParams>.structure.decodeParams(params)
      try await self.subscribe(params)
      return .null
    case "unsubscribe":
      try await self.unsubscribe()
      return .null
    case "describe":
      let result = try await self.describe()
      return WireType<JSONValue>.raw.encode(result)
    case "putFile":
      let params = try WireType<ControlAPIPutFileParams>.structure.decodeParams(params)
      let result = try await self.putFile(params)
      return WireType<ControlAPIPutFileResult>.structure.encode(result)
    case "deleteFile":
      let params = try WireType<ControlAPIDeleteFileParams>.structure.decodeParams(params)
      try await self.deleteFile(params)
      return .null
    case "reload":
      let result = try await self.reload()
      return WireType<JSONValue>.raw.encode(result)
    default:
      let known = [
        "publish",
        "record",
        "play",
        "serve",
        "list",
        "stats",
        "stop",
        "update",
        "snapshot",
        "room.participants",
        "room.sendMessage",
        "room.customRequest",
        "room.subscribe",
        "room.unsubscribe",
        "peer.generateOffer",
        "peer.processAnswer",
        "peer.processOffer",
        "peer.addIceCandidate",
        "peer.addTrack",
        "peer.removeTrack",
        "peer.tracks",
        "peer.createOffer",
        "peer.rollback",
        "peer.stats",
        "peer.close",
        "peer.openChannel",
        "peer.send",
        "peer.closeChannel",
        "load.start",
        "load.join",
        "load.leave",
        "load.stop",
        "call.join",
        "call.listen",
        "call.watch",
        "call.stopReading",
        "call.say",
        "call.interrupt",
        "call.show",
        "call.participants",
        "call.sendMessage",
        "call.stats",
        "call.leave",
        "subscribe",
        "unsubscribe",
        "describe",
        "putFile",
        "deleteFile",
        "reload",
      ]
      throw DispatchError.unknownMethod(method, known: known)
    }
  }
}

/// What a server of ControlAPI sends unasked.
package enum ControlAPINotification: Sendable, Equatable {
  case jobState(ControlAPIJobStateEvent)
  case participantJoined(JobUser)
  case participantLeft(JobUser)
  case participantPublished(JobUser)
  case participantUnpublished(JobUser)
  case message(ControlAPIMessageEvent)
  case fileOpened(RecordedFile)
  case fileClosed(RecordedFile)
  case fileDeleted(RecordedFile)
  /// About 20 ms of samples follow the line.
  case callAudio(CallMedia)
  /// A picture follows the line.
  case callVideo(CallPicture)
  /// An utterance has been played, or was interrupted.
  case callSaid(ControlAPICallSaidEvent)
  /// Something has happened in the call's room.
  case callEvent(ControlAPICallEventEvent)
  /// A call's last notification.
  case callEnded(ControlAPICallEndedEvent)
  /// Send it to the other side. It comes after the reply that has the SDP.
  case peerIceCandidate(PeerCandidate)
  /// By the other side.
  case peerChannelOpened(PeerChannel)
  /// With `text` or `data`.
  case peerMessage(ControlAPIPeerMessageEvent)
  /// A channel's last notification.
  case peerChannelClosed(ChannelReference)
  case peerGatheringFinished(PeerReference)
  /// A track has come or gone that no exchange has covered. Call `peer.createOffer`.
  case peerNegotiationNeeded(PeerReference)
  /// The other side sends it from now on.
  case peerRemoteTrackAdded(PeerTrack)
  /// An exchange has ended it.
  case peerRemoteTrackRemoved(PeerTrack)
  /// A track from `peer.addTrack` is gone: its source ended or failed, or the other side refused it.
  case peerTrackEnded(ControlAPIPeerTrackEndedEvent)
  case peerStateChanged(ControlAPIPeerStateChangedEvent)

  /// Nil for a method that the description does not have.
  package init?(method: String, params: JSONValue?) throws(DispatchError) {
    switch method {
    case "jobState":
      let params = try WireType<ControlAPIJobStateEvent>.structure.decodeParams(params)
      self = .jobState(params)
    case "participantJoined":
      let params = try WireType<JobUser>.structure.decodeParams(params)
      self = .participantJoined(params)
    case "participantLeft":
      let params = try WireType<JobUser>.structure.decodeParams(params)
      self = .participantLeft(params)
    case "participantPublished":
      let params = try WireType<JobUser>.structure.decodeParams(params)
      self = .participantPublished(params)
    case "participantUnpublished":
      let params = try WireType<JobUser>.structure.decodeParams(params)
      self = .participantUnpublished(params)
    case "message":
      let params = try WireType<ControlAPIMessageEvent>.structure.decodeParams(params)
      self = .message(params)
    case "fileOpened":
      let params = try WireType<RecordedFile>.structure.decodeParams(params)
      self = .fileOpened(params)
    case "fileClosed":
      let params = try WireType<RecordedFile>.structure.decodeParams(params)
      self = .fileClosed(params)
    case "fileDeleted":
      let params = try WireType<RecordedFile>.structure.decodeParams(params)
      self = .fileDeleted(params)
    case "call.audio":
      let params = try WireType<CallMedia>.structure.decodeParams(params)
      self = .callAudio(params)
    case "call.video":
      let params = try WireType<CallPicture>.structure.decodeParams(params)
      self = .callVideo(params)
    case "call.said":
      let params = try WireType<ControlAPICallSaidEvent>.structure.decodeParams(params)
      self = .callSaid(params)
    case "call.event":
      let params = try WireType<ControlAPICallEventEvent>.structure.decodeParams(params)
      self = .callEvent(params)
    case "call.ended":
      let params = try WireType<ControlAPICallEndedEvent>.structure.decodeParams(params)
      self = .callEnded(params)
    case "peer.iceCandidate":
      let params = try WireType<PeerCandidate>.structure.decodeParams(params)
      self = .peerIceCandidate(params)
    case "peer.channelOpened":
      let params = try WireType<PeerChannel>.structure.decodeParams(params)
      self = .peerChannelOpened(params)
    case "peer.message":
      let params = try WireType<ControlAPIPeerMessageEvent>.structure.decodeParams(params)
      self = .peerMessage(params)
    case "peer.channelClosed":
      let params = try WireType<ChannelReference>.structure.decodeParams(params)
      self = .peerChannelClosed(params)
    case "peer.gatheringFinished":
      let params = try WireType<PeerReference>.structure.decodeParams(params)
      self = .peerGatheringFinished(params)
    case "peer.negotiationNeeded":
      let params = try WireType<PeerReference>.structure.decodeParams(params)
      self = .peerNegotiationNeeded(params)
    case "peer.remoteTrackAdded":
      let params = try WireType<PeerTrack>.structure.decodeParams(params)
      self = .peerRemoteTrackAdded(params)
    case "peer.remoteTrackRemoved":
      let params = try WireType<PeerTrack>.structure.decodeParams(params)
      self = .peerRemoteTrackRemoved(params)
    case "peer.trackEnded":
      let params = try WireType<ControlAPIPeerTrackEndedEvent>.structure.decodeParams(params)
      self = .peerTrackEnded(params)
    case "peer.stateChanged":
      let params = try WireType<ControlAPIPeerStateChangedEvent>.structure.decodeParams(params)
      self = .peerStateChanged(params)
    default:
      return nil
    }
  }

  package var method: String {
    switch self {
    case .jobState:
      "jobState"
    case .participantJoined:
      "participantJoined"
    case .participantLeft:
      "participantLeft"
    case .participantPublished:
      "participantPublished"
    case .participantUnpublished:
      "participantUnpublished"
    case .message:
      "message"
    case .fileOpened:
      "fileOpened"
    case .fileClosed:
      "fileClosed"
    case .fileDeleted:
      "fileDeleted"
    case .callAudio:
      "call.audio"
    case .callVideo:
      "call.video"
    case .callSaid:
      "call.said"
    case .callEvent:
      "call.event"
    case .callEnded:
      "call.ended"
    case .peerIceCandidate:
      "peer.iceCandidate"
    case .peerChannelOpened:
      "peer.channelOpened"
    case .peerMessage:
      "peer.message"
    case .peerChannelClosed:
      "peer.channelClosed"
    case .peerGatheringFinished:
      "peer.gatheringFinished"
    case .peerNegotiationNeeded:
      "peer.negotiationNeeded"
    case .peerRemoteTrackAdded:
      "peer.remoteTrackAdded"
    case .peerRemoteTrackRemoved:
      "peer.remoteTrackRemoved"
    case .peerTrackEnded:
      "peer.trackEnded"
    case .peerStateChanged:
      "peer.stateChanged"
    }
  }

  package var params: JSONValue {
    switch self {
    case .jobState(let params):
      WireType<ControlAPIJobStateEvent>.structure.encode(params)
    case .participantJoined(let params):
      WireType<JobUser>.structure.encode(params)
    case .participantLeft(let params):
      WireType<JobUser>.structure.encode(params)
    case .participantPublished(let params):
      WireType<JobUser>.structure.encode(params)
    case .participantUnpublished(let params):
      WireType<JobUser>.structure.encode(params)
    case .message(let params):
      WireType<ControlAPIMessageEvent>.structure.encode(params)
    case .fileOpened(let params):
      WireType<RecordedFile>.structure.encode(params)
    case .fileClosed(let params):
      WireType<RecordedFile>.structure.encode(params)
    case .fileDeleted(let params):
      WireType<RecordedFile>.structure.encode(params)
    case .callAudio(let params):
      WireType<CallMedia>.structure.encode(params)
    case .callVideo(let params):
      WireType<CallPicture>.structure.encode(params)
    case .callSaid(let params):
      WireType<ControlAPICallSaidEvent>.structure.encode(params)
    case .callEvent(let params):
      WireType<ControlAPICallEventEvent>.structure.encode(params)
    case .callEnded(let params):
      WireType<ControlAPICallEndedEvent>.structure.encode(params)
    case .peerIceCandidate(let params):
      WireType<PeerCandidate>.structure.encode(params)
    case .peerChannelOpened(let params):
      WireType<PeerChannel>.structure.encode(params)
    case .peerMessage(let params):
      WireType<ControlAPIPeerMessageEvent>.structure.encode(params)
    case .peerChannelClosed(let params):
      WireType<ChannelReference>.structure.encode(params)
    case .peerGatheringFinished(let params):
      WireType<PeerReference>.structure.encode(params)
    case .peerNegotiationNeeded(let params):
      WireType<PeerReference>.structure.encode(params)
    case .peerRemoteTrackAdded(let params):
      WireType<PeerTrack>.structure.encode(params)
    case .peerRemoteTrackRemoved(let params):
      WireType<PeerTrack>.structure.encode(params)
    case .peerTrackEnded(let params):
      WireType<ControlAPIPeerTrackEndedEvent>.structure.encode(params)
    case .peerStateChanged(let params):
      WireType<ControlAPIPeerStateChangedEvent>.structure.encode(params)
    }
  }
}
