// Written by peerd-gen. Change the descriptions, and generate again.
// swift-format-ignore-file

package enum Descriptions {
  /// The text of each description, by the name of its file.
  package static let all: [String: String] = [
    "ControlAPI.json": #"""
      {
        "description": "The daemon's control API: JSON-RPC 2.0 over a Unix socket, one message on each line.",
        "common": ["to", "room", "user", "loop", "segment", "keep", "publishers", "subscribers"],
        "choices": {
          "copy": ["auto", "always", "never"],
          "rtspTransport": ["tcp", "udp"],
          "videoCodec": ["vp8", "h264", "vp9", "av1", "h265"],
          "audioCodec": ["opus", "pcmu", "pcma"]
        },
        "iface": [
          {
            "struct": "NetworkOptions",
            "description": "How media gets through.",
            "typedef": {
              "iceServer": {"@type": ["string"], "description": "stun:HOST:PORT, or turn: or turns: with USER:PASSWORD@HOST:PORT[?transport=tcp]."},
              "relayOnly": {"@type": "bool", "description": "Send media only through TURN."},
              "ports": {"@type": "string", "description": "The UDP ports for media."},
              "interface": {"@type": ["string"], "description": "Use only this network interface for media."},
              "publicAddress": {"@type": "string", "description": "Also announce this address, for a container or a 1:1 NAT."},
              "allowDtls10": {"@type": "bool", "description": "Accept the outdated DTLS of Kurento before 6.10."}
            }
          },
          {
            "struct": "SeatOptions",
            "extends": "NetworkOptions",
            "description": "Who a job is in a room, and how it gets there.",
            "typedef": {
              "room": {"@type": "string", "description": "The room (default: lobby)."},
              "user": {"@type": "string", "description": "The name to join under (default: from this host's name)."},
              "tree": {"@type": "string", "description": "Speak Kurento Tree, and use this tree."},
              "element": {"@type": "string", "description": "At Kurento Media Server, use this element in place of a room."},
              "token": {"@type": "string", "description": "The access token, or a Janus room's PIN."},
              "tokenFile": {"@type": "string", "description": "Read the access token from this file, which keeps it out of 'ps'."},
              "apiSecret": {"@type": "string", "description": "A Janus server's API secret."},
              "apiSecretFile": {"@type": "string", "description": "Read that secret from this file."},
              "apiToken": {"@type": "string", "description": "A Janus server's token."},
              "apiTokenFile": {"@type": "string", "description": "Read that token from this file."},
              "tokenHost": {"@type": ["string"], "description": "A further host that may have the token, when a WHIP or WHEP server redirects to it."},
              "caFile": {"@type": "string", "description": "Trust this certificate for wss, https, rtsps and rtmps."},
              "insecure": {"@type": "bool", "description": "Accept any certificate for wss and https."},
              "wait": {"@type": "bool", "description": "Has no effect: a daemon's job always keeps trying."},
              "duration": {"@type": "string", "description": "Stop after this long."}
            }
          },
          {
            "struct": "PublishOptions",
            "extends": "SeatOptions",
            "typedef": {
              "source": {"@type": ["string"], "required": true, "description": "A file, a camera, a stream's URL, a stream at a server, `exec:COMMAND`, or `test`. Several files play one after another."},
              "also": {"@type": ["string"], "description": "NAME=SOURCE: a further stream on the same connection."},
              "to": {"@type": ["string"], "description": "A server: wss:// for Room or Tree, janus+wss://, kurento+wss://, or https:// for WHIP."},
              "loop": {"@type": "bool", "description": "Start again at the end."},
              "onDemand": {"@type": "bool", "description": "Open the source only while someone watches or records it. The server has to be one of this daemon's."},
              "noAudio": {"@type": "bool", "description": "Leave out the source's audio."},
              "noVideo": {"@type": "bool", "description": "Leave out the source's video."},
              "audioFrom": {"@type": "string", "description": "Take the sound from this microphone."},
              "speaker": {"@type": "string", "description": "Play everyone else through this speaker."},
              "speakerFrom": {"@type": "string", "description": "Play this server instead, such as a WHEP address."},
              "keepEcho": {"@type": "bool", "description": "Do not remove the speaker's echo, as with a headset."},
              "rtspTransport": {"@type": "string", "description": "How RTSP carries media (default: TCP if the camera has it)."},
              "fromRoom": {"@type": "string", "description": "The room that a source is in (default: `room`)."},
              "fromUser": {"@type": "string", "description": "Whose stream in that room it is (default: whoever publishes)."},
              "fromTree": {"@type": "string", "description": "The tree that a Tree source is (default: `tree`)."},
              "fromElement": {"@type": "string", "description": "The element that a Kurento Media Server source is (default: `element`)."},
              "fromToken": {"@type": "string", "description": "The access token or the PIN for a source's server."},
              "fromTokenFile": {"@type": "string", "description": "Read that token from this file."},
              "fromApiSecret": {"@type": "string", "description": "The API secret of a source's Janus server."},
              "fromApiToken": {"@type": "string", "description": "The token of a source's Janus server."},
              "copy": {"@type": "string", "description": "Whether to send tracks as they are stored (default: auto)."},
              "simulcast": {"@type": "bool", "description": "Send a half and a quarter of the size too, for slow viewers."},
              "playoutDelay": {"@type": "string", "description": "How long viewers may hold the video back, such as 0 or 100ms-2s."},
              "size": {"@type": "string", "description": "Fit the picture into this size."},
              "fps": {"@type": "string", "description": "The highest frame rate."},
              "videoCodec": {"@type": "string", "description": "vp8, h264, vp9, av1 or h265 (default: H.264 if the source's H.264 can be copied, else VP8)."},
              "videoEncoder": {"@type": "string", "description": "The FFmpeg encoder for H.264 (default: libx264)."},
              "videoBitrate": {"@type": "string", "description": "Such as 800k or 2M (default: 1M at 640x480)."},
              "audioCodec": {"@type": "string", "description": "opus, pcmu or pcma (default: opus)."},
              "audioBitrate": {"@type": "string", "description": "In bits per second (default: 64k)."},
              "listen": {"@type": "string", "description": "Where the embedded room listens (default: 127.0.0.1:8443)."},
              "allowOrigin": {"@type": ["string"], "description": "Let pages from this origin use the embedded room."},
              "secretFile": {"@type": "string", "description": "The file with the text that access tokens are signed with."},
              "clientIceServer": {"@type": ["string"], "description": "A STUN or TURN server for pages and WHIP clients to use."},
              "tlsCert": {"@type": "string", "description": "Serve the embedded room over TLS, with this certificate chain."},
              "tlsKey": {"@type": "string", "description": "The certificate's private key."}
            }
          },
          {
            "struct": "LoadOptions",
            "extends": "SeatOptions",
            "typedef": {
              "source": {"@type": "string", "description": "What the publishers send (default: test)."},
              "to": {"@type": "string", "description": "The server. {n} is the stream's number."},
              "from": {"@type": "string", "description": "Where subscribers go (default: `to`, with whep for whip)."},
              "publishers": {"@type": "string", "description": "How many publish (default: 1)."},
              "subscribers": {"@type": "string", "description": "How many watch from the start (default: 0)."},
              "ramp": {"@type": "string", "description": "Spread their joins over this long."},
              "verify": {"@type": "string", "description": "How many subscribers decode and check (default: 5%)."},
              "assert": {"@type": ["string"], "description": "Rules for the report's verdict."},
              "audioFrom": {"@type": "string", "description": "Take the sound from this microphone."},
              "rtspTransport": {"@type": "string", "description": "How RTSP carries media."},
              "copy": {"@type": "string", "description": "Whether to send tracks as they are stored."},
              "size": {"@type": "string", "description": "Fit the picture into this size."},
              "fps": {"@type": "string", "description": "The highest frame rate."},
              "videoCodec": {"@type": "string", "description": "vp8, h264, vp9, av1 or h265."},
              "videoEncoder": {"@type": "string", "description": "The FFmpeg encoder for H.264."},
              "videoBitrate": {"@type": "string", "description": "Such as 800k or 2M."},
              "audioCodec": {"@type": "string", "description": "opus, pcmu or pcma (default: opus)."},
              "audioBitrate": {"@type": "string", "description": "Such as 64k."},
              "loss": {"@type": "string", "description": "Lose this share of the packets, each way."},
              "delay": {"@type": "string", "description": "Delay packets, each way."},
              "jitter": {"@type": "string", "description": "Add up to this much more delay at random."},
              "rate": {"@type": "string", "description": "Narrow each path, each way."},
              "seed": {"@type": "string", "description": "For the losses and the jitter."}
            }
          },
          {
            "struct": "RecordOptions",
            "extends": "SeatOptions",
            "typedef": {
              "from": {"@type": "string", "description": "A server's address, or a source such as a camera's URL.", "required": true},
              "out": {"@type": "string", "description": "Where the files go.", "required": true},
              "only": {"@type": ["string"], "description": "Record only this user."},
              "except": {"@type": ["string"], "description": "Do not record this user."},
              "segment": {"@type": "string", "description": "Start a new file at the first key frame after this long."},
              "keep": {"@type": "string", "description": "Delete this room's recordings after this long, such as 7d."},
              "maxSize": {"@type": "string", "description": "Delete this room's oldest recordings beyond this total, such as 50G."},
              "videoCodec": {"@type": "string", "description": "Ask for this video codec, so that Kurento need not transcode."},
              "mix": {"@type": "bool", "description": "Write one file for the room: a grid with names, and the mixed sound."},
              "size": {"@type": "string", "description": "For the mix (default: 1280x720)."},
              "fps": {"@type": "string", "description": "For the mix (default: 30)."},
              "audioOnly": {"@type": "bool", "description": "Leave out the video."},
              "wav": {"@type": "bool", "description": "Write only the sound, as WAV."},
              "sampleRate": {"@type": "string", "description": "For WAV (default: 48000)."},
              "sampleWidth": {"@type": "string", "description": "Bits in a WAV sample (default: 16)."},
              "channels": {"@type": "string", "description": "For WAV (default: 2)."},
              "rtspTransport": {"@type": "string", "description": "How RTSP carries media (default: TCP if the camera has it)."}
            }
          },
          {
            "struct": "PlayOptions",
            "extends": "SeatOptions",
            "typedef": {
              "from": {"@type": "string", "required": true, "description": "A server's address."},
              "to": {"@type": "string", "required": true, "description": "alsa:DEVICE, a named pipe, or an RTMP, SRT or RTSP URL."},
              "only": {"@type": ["string"], "description": "Play only this user (default: everyone, mixed)."},
              "except": {"@type": ["string"], "description": "Do not play this user."},
              "format": {"@type": "string", "description": "For a pipe: matroska, s16le or y4m (default: matroska)."},
              "sampleRate": {"@type": "string", "description": "For s16le (default: 48000)."},
              "channels": {"@type": "string", "description": "For s16le (default: 2)."},
              "size": {"@type": "string", "description": "Encode the video at this size (default for a mix: 1280x720)."},
              "fps": {"@type": "string", "description": "Encode the video at this rate (default for a mix: 30)."},
              "noAudio": {"@type": "bool", "description": "Leave out the audio."},
              "noVideo": {"@type": "bool", "description": "Leave out the video."},
              "rtspTransport": {"@type": "string", "description": "How RTSP carries media (default: TCP)."}
            }
          },
          {
            "struct": "CallOptions",
            "extends": "SeatOptions",
            "typedef": {
              "to": {"@type": "string", "description": "The server to publish to. Without it, the call only listens."},
              "from": {"@type": "string", "description": "The server to listen to (default: the room of `to`)."},
              "showsVideo": {"@type": "bool", "description": "Publish video from the start. Otherwise the first `call.show` publishes again."},
              "videoCodec": {"@type": "string", "description": "(default: vp8)"},
              "audioCodec": {"@type": "string", "description": "(default: opus)"},
              "videoBitrate": {"@type": "string", "description": "Such as 800k or 2M."},
              "audioBitrate": {"@type": "string", "description": "(default: 64k)"}
            }
          },
          {
            "struct": "CallReference",
            "typedef": {
              "callId": {"@type": "int64", "required": true, "description": "What `call.join` returned."}
            }
          },
          {"enum": "SampleFormat", "values": ["s16le", "f32le"]},
          {"enum": "PixelFormat", "values": ["rgb24", "yuv420p"]},
          {
            "struct": "CallAudioFormat",
            "extends": "CallReference",
            "typedef": {
              "rate": {"@type": "int32", "default": 48000, "description": "From 8000 to 192000 Hz."},
              "channels": {"@type": "int32", "default": 1, "description": "1 or 2."},
              "format": {"@type": "SampleFormat", "description": "(default: s16le)"}
            }
          },
          {
            "struct": "ListenOptions",
            "extends": "CallAudioFormat",
            "typedef": {
              "user": {"@type": "string", "description": "Only this user."},
              "mix": {"@type": "bool", "description": "Everyone added up, under an empty user name."}
            }
          },
          {
            "struct": "ReaderReference",
            "extends": "CallReference",
            "typedef": {
              "reader": {"@type": "int64", "required": true, "description": "What `call.listen` or `call.watch` returned."}
            }
          },
          {
            "struct": "CallMedia",
            "extends": "ReaderReference",
            "typedef": {
              "user": {"@type": "string", "required": true},
              "stream": {"@type": "string", "description": "Absent for the user's main stream."},
              "time": {"@type": "double", "required": true, "description": "Of its capture, in seconds on this machine's CLOCK_MONOTONIC."},
              "missed": {"@type": "int64", "required": true, "description": "How many this reader has missed so far, because the client was slow."}
            }
          },
          {
            "struct": "CallPicture",
            "extends": "CallMedia",
            "typedef": {
              "width": {"@type": "int32", "required": true},
              "height": {"@type": "int32", "required": true}
            }
          },
          {
            "struct": "ServeOptions",
            "extends": "NetworkOptions",
            "typedef": {
              "listen": {"@type": "string", "description": "Where the embedded room listens (default: 127.0.0.1:8443)."},
              "allowOrigin": {"@type": ["string"], "description": "Let pages from this origin use the embedded room."},
              "secretFile": {"@type": "string", "description": "The file with the text that access tokens are signed with."},
              "clientIceServer": {"@type": ["string"], "description": "A STUN or TURN server for pages and WHIP clients to use."},
              "tlsCert": {"@type": "string", "description": "Serve the embedded room over TLS, with this certificate chain."},
              "tlsKey": {"@type": "string", "description": "The certificate's private key."},
              "token": {"@type": "string", "description": "The access token."},
              "tokenFile": {"@type": "string", "description": "Read the access token from this file, which keeps it out of 'ps'."}
            }
          },
          {
            "struct": "PeerOptions",
            "extends": "NetworkOptions",
            "typedef": {
              "connectionId": {"@type": "string", "required": true, "description": "A name of your choice for the connection."},
              "source": {"@type": ["string"], "description": "What to send. The connection closes when it ends."},
              "record": {"@type": "string", "description": "A file for what comes: `.webm`, `.mkv` or `.wav`. A name that is taken gets a number. A further stream goes into `NAME+STREAM`."},
              "dataChannels": {"@type": "bool", "description": "Negotiate data channels."},
              "legacyDataChannels": {"@type": "bool", "description": "The same, with an offer in the form that Kurento needs up to 6.10."},
              "trickle": {"@type": "bool", "default": true, "description": "If false, the SDP waits for the candidates and holds them."},
              "loop": {"@type": "bool", "description": "Start again at the end."},
              "noAudio": {"@type": "bool", "description": "Leave out the source's audio."},
              "noVideo": {"@type": "bool", "description": "Leave out the source's video."},
              "audioFrom": {"@type": "string", "description": "Take the sound from this microphone."},
              "rtspTransport": {"@type": "string", "description": "How RTSP carries media (default: TCP if the camera has it)."},
              "copy": {"@type": "string", "description": "Whether to send tracks as they are stored (default: auto)."},
              "size": {"@type": "string", "description": "Fit the picture into this size."},
              "fps": {"@type": "string", "description": "The highest frame rate."},
              "videoCodec": {"@type": "string", "description": "vp8, h264, vp9, av1 or h265 (default: H.264 if the source's H.264 can be copied, else VP8)."},
              "videoEncoder": {"@type": "string", "description": "The FFmpeg encoder for H.264 (default: libx264)."},
              "videoBitrate": {"@type": "string", "description": "Such as 800k or 2M (default: 1M at 640x480)."},
              "audioCodec": {"@type": "string", "description": "opus, pcmu or pcma (default: opus)."},
              "audioBitrate": {"@type": "string", "description": "In bits per second (default: 64k)."}
            }
          },
          {
            "struct": "PeerOffer",
            "extends": "PeerOptions",
            "typedef": {"sdp": {"@type": "string", "required": true, "description": "The other side's offer."}}
          },
          {
            "struct": "PeerCandidate",
            "typedef": {
              "connectionId": {"@type": "string", "required": true, "description": "A name of your choice for the connection."},
              "candidate": {"@type": "string", "required": true, "description": "Starts with `candidate:`."},
              "sdpMid": "string",
              "sdpMLineIndex": "int32"
            }
          },
          {
            "struct": "TrackOptions",
            "extends": "PeerReference",
            "typedef": {
              "source": {"@type": ["string"], "required": true, "description": "What to send. Its tracks are removed when it ends."},
              "stream": {"@type": "string", "description": "Up to 32 letters, digits and hyphens (default: the main stream). A stream has one track of each kind."},
              "loop": {"@type": "bool", "description": "Start again at the end."},
              "noAudio": {"@type": "bool", "description": "Leave out the source's audio."},
              "noVideo": {"@type": "bool", "description": "Leave out the source's video."},
              "audioFrom": {"@type": "string", "description": "Take the audio from this microphone."},
              "rtspTransport": {"@type": "string", "description": "How RTSP carries media (default: TCP if the camera has it)."},
              "copy": {"@type": "string", "description": "Whether to send tracks as they are stored (default: auto)."},
              "size": {"@type": "string", "description": "Fit the video into this size."},
              "fps": {"@type": "string", "description": "The highest frame rate."},
              "videoCodec": {"@type": "string", "description": "vp8, h264, vp9, av1 or h265 (default: H.264 if the source's H.264 can be copied, else VP8)."},
              "videoEncoder": {"@type": "string", "description": "The FFmpeg encoder for H.264 (default: libx264)."},
              "videoBitrate": {"@type": "string", "description": "Such as 800k or 2M (default: 1M at 640x480)."},
              "audioCodec": {"@type": "string", "description": "opus, pcmu or pcma (default: opus)."},
              "audioBitrate": {"@type": "string", "description": "In bits per second (default: 64k)."}
            }
          },
          {"enum": "TrackKind", "values": ["audio", "video"]},
          {
            "struct": "TrackReference",
            "extends": "PeerReference",
            "typedef": {"trackId": {"@type": "string", "required": true, "description": "As in the SDP's `a=msid`."}}
          },
          {
            "struct": "PeerTrack",
            "extends": "TrackReference",
            "typedef": {
              "kind": {"@type": "TrackKind", "required": true},
              "stream": {"@type": "string", "description": "Absent for the main stream."},
              "mid": {"@type": "string", "description": "For a track that is received, the SDP section that carries it."}
            }
          },
          {
            "struct": "PeerReference",
            "typedef": {
              "connectionId": {"@type": "string", "required": true, "description": "A name of your choice for the connection."}
            }
          },
          {
            "struct": "ChannelOptions",
            "extends": "PeerReference",
            "typedef": {
              "label": {"@type": "string", "required": true},
              "ordered": {"@type": "bool", "default": true},
              "maxRetransmits": {"@type": "int64", "description": "Give up on a lost message after this many resends."},
              "maxPacketLifeTime": {"@type": "int64", "description": "Give up on a message after this many milliseconds."},
              "subprotocol": "string"
            }
          },
          {
            "struct": "PeerChannel",
            "extends": "ChannelOptions",
            "typedef": {
              "channelId": {"@type": "int64", "required": true},
              "maxMessageSize": {"@type": "int32", "required": true, "description": "The most bytes that `peer.send` takes."}
            }
          },
          {"struct": "ChannelReference", "extends": "PeerReference", "typedef": {"channelId": {"@type": "int64", "required": true}}},
          {"struct": "JobReference", "typedef": {"id": {"@type": "string", "required": true, "description": "A job's id."}}},
          {
            "struct": "JobUser",
            "typedef": {
              "id": {"@type": "string", "required": true, "description": "A job's id."},
              "user": {"@type": "string", "required": true}
            }
          },
          {"enum": "JobKind", "values": ["publish", "record", "serve", "play"]},
          {
            "enum": "JobState",
            "values": {
              "opening": {"value": "opening", "description": "The source is being opened."},
              "connecting": {"value": "connecting", "description": "The job has yet to reach its server."},
              "sending": {"value": "sending", "description": "Media is going out, and the far end has yet to report receiving it."},
              "live": {"value": "live", "description": "The job is doing its work."},
              "reconnecting": {"value": "reconnecting", "description": "A connection was lost, and is being made again."},
              "failed": {"value": "failed", "description": "The job stopped on an error. It is started again, unless the server evicted it or would always refuse it."},
              "ended": {"value": "ended", "description": "The job finished, or was stopped."}
            }
          },
          {
            "struct": "ServedLayer",
            "description": "One quality of a video at a room server.",
            "typedef": {
              "name": {"@type": "string", "required": true, "description": "The simulcast layer's id, or `source`, or `rendition` for the one that the server makes."},
              "width": "int64",
              "height": "int64",
              "bitrate": {"@type": "int64", "description": "In bits per second, over the last 4 s."},
              "viewers": {"@type": "int64", "required": true}
            }
          },
          {
            "struct": "ServedStream",
            "description": "A stream that is published at a room server.",
            "typedef": {
              "room": {"@type": "string", "required": true},
              "user": {"@type": "string", "required": true},
              "stream": {"@type": "string", "description": "Absent for the main stream."},
              "uptime": {"@type": "int64", "required": true, "description": "In seconds."},
              "viewers": {"@type": "int64", "required": true, "description": "Of any of the user's streams, recorders among them."},
              "layers": {"@type": ["ServedLayer"], "required": true, "description": "Of its video, best first."}
            }
          },
          {
            "struct": "JobSummary",
            "typedef": {
              "id": {"@type": "string", "required": true, "description": "A job's id."},
              "kind": {"@type": "JobKind", "required": true},
              "state": {"@type": "JobState", "required": true},
              "stuck": {"@type": "bool", "description": "True while a file of the job's does not answer, whatever the state."},
              "noSignal": {"@type": "bool", "description": "True while a source of the job's gives no media, whatever the state."},
              "idle": {"@type": "bool", "description": "True while the sources of an `onDemand` job are closed, since nobody watches."},
              "error": {"@type": "string", "description": "Why the job failed, is stuck, is still trying, or has no signal."},
              "fromConfig": {"@type": "bool", "required": true},
              "url": {"@type": "string", "description": "Of the room server that the job runs."},
              "uptime": {"@type": "int64", "description": "Seconds since the job last started, while it runs."},
              "streams": {"@type": ["ServedStream"], "description": "At the room server that the job runs."},
              "options": {"@type": "raw", "required": true, "description": "The job's options, without secrets."}
            }
          },
          {
            "struct": "RecordedFile",
            "typedef": {
              "id": {"@type": "string", "description": "The job, if a job wrote it."},
              "connectionId": {"@type": "string", "description": "The connection, otherwise."},
              "path": {"@type": "string", "required": true},
              "user": "string",
              "seconds": {"@type": "double", "description": "Once it is closed."},
              "bytes": {"@type": "int64", "description": "Once it is closed."}
            }
          },
          {
            "rpc": "publish",
            "description": "Starts sending a source to a server, or hosts a room for it if there is no `to`.",
            "params": "PublishOptions",
            "result": {"id": {"@type": "string", "required": true, "description": "A job's id."}}
          },
          {
            "rpc": "record",
            "description": "Starts recording each publisher in a room.",
            "params": "RecordOptions",
            "result": {"id": {"@type": "string", "required": true, "description": "A job's id."}}
          },
          {
            "rpc": "play",
            "description": "Starts playing a participant, or a room's mix, to a speaker, a named pipe or a server.",
            "params": "PlayOptions",
            "result": {"id": {"@type": "string", "required": true, "description": "A job's id."}}
          },
          {
            "rpc": "serve",
            "description": "Starts a room server.",
            "params": "ServeOptions",
            "result": {"id": {"@type": "string", "required": true, "description": "A job's id."}}
          },
          {
            "rpc": "list",
            "description": "The jobs, with the last 100 that have ended.",
            "result": {"jobs": {"@type": ["JobSummary"], "required": true}}
          },
          {
            "rpc": "stats",
            "description": "A job's summary, with the figures that `peerd publish --json` prints. A recorder's are under `users`.",
            "params": "JobReference",
            "result": "raw"
          },
          {
            "rpc": "stop",
            "description": "Ends a job, and returns once it has left its room and finished its files.",
            "params": "JobReference"
          },
          {
            "rpc": "update",
            "description": "Changes a publish job on its connections. Jobs that share its source are not affected.",
            "params": {
              "id": {"@type": "string", "required": true, "description": "A job's id."},
              "source": {"@type": ["string"], "description": "If it cannot be opened, the old one plays on."},
              "audioFrom": {"@type": "string", "description": "A microphone, or empty for the sound of the source."},
              "videoBitrate": {"@type": "string", "description": "Such as 800k, or empty for the default."},
              "bitrate": {"@type": "string", "description": "Short for `videoBitrate`."},
              "mute": {"@type": "bool", "description": "Sends silence and black."},
              "muteAudio": "bool",
              "muteVideo": "bool",
              "interrupt": {"@type": "bool", "description": "Skips the audio that waits in a live pipe."},
              "pause": {"@type": "bool", "description": "Viewers keep the last picture."}
            }
          },
          {
            "rpc": "snapshot",
            "description": "The next picture of a publish job's source, or of a user who is being recorded.",
            "params": {
              "id": {"@type": "string", "required": true, "description": "A job's id."},
              "user": {"@type": "string", "description": "For a record job. By default, the first who sends video."}
            },
            "result": {
              "jpeg": {"@type": "binary", "required": true},
              "width": {"@type": "int32", "required": true},
              "height": {"@type": "int32", "required": true}
            }
          },
          {
            "rpc": "room.participants",
            "description": "Everyone else in a job's room.",
            "params": "JobReference",
            "result": {
              "participants": {"@type": [{"user": {"@type": "string", "required": true}, "publishing": {"@type": "bool", "required": true}}], "required": true}
            }
          },
          {
            "rpc": "room.sendMessage",
            "description": "Sends a chat message to a job's room.",
            "params": {
              "id": {"@type": "string", "required": true, "description": "A job's id."},
              "message": {"@type": "string", "required": true}
            }
          },
          {
            "rpc": "room.customRequest",
            "description": "Sends `customRequest` to a job's server, and returns its result.",
            "params": {
              "id": {"@type": "string", "required": true, "description": "A job's id."},
              "params": {"@type": "raw", "required": true, "description": "An object."}
            },
            "result": "raw"
          },
          {"rpc": "room.subscribe", "description": "Makes a record job take this user too.", "params": "JobUser"},
          {
            "rpc": "room.unsubscribe",
            "description": "Makes a record job leave this user out, and finishes the user's file.",
            "params": "JobUser"
          },
          {
            "rpc": "peer.generateOffer",
            "description": "Opens a connection for signaling of your own, and returns its offer.",
            "params": "PeerOptions",
            "result": {"sdp": {"@type": "string", "required": true}}
          },
          {
            "rpc": "peer.processAnswer",
            "params": {
              "connectionId": {"@type": "string", "required": true, "description": "A name of your choice for the connection."},
              "sdp": {"@type": "string", "required": true}
            }
          },
          {
            "rpc": "peer.processOffer",
            "description": "Opens a connection and returns the answer. On an open one, the offer may change tracks and restart ICE, and only `sdp` and `trickle` count.",
            "params": "PeerOffer",
            "result": {"sdp": {"@type": "string", "required": true}}
          },
          {"rpc": "peer.addIceCandidate", "params": "PeerCandidate"},
          {
            "rpc": "peer.addTrack",
            "description": "Adds a source's audio and video to an open connection. It starts to play once an exchange has covered it.",
            "params": "TrackOptions",
            "result": {"tracks": {"@type": ["PeerTrack"], "required": true}}
          },
          {
            "rpc": "peer.removeTrack",
            "description": "Stops sending a track. A source is closed with its last track.",
            "params": "TrackReference"
          },
          {
            "rpc": "peer.tracks",
            "description": "A connection's tracks. Those that are sent include any that still wait for an exchange.",
            "params": "PeerReference",
            "result": {"sent": {"@type": ["PeerTrack"], "required": true}, "received": {"@type": ["PeerTrack"], "required": true}}
          },
          {
            "rpc": "peer.createOffer",
            "description": "Returns a new offer for an open connection, with its tracks as they are now.",
            "params": {
              "connectionId": {"@type": "string", "required": true, "description": "A name of your choice for the connection."},
              "iceRestart": {"@type": "bool", "default": false, "description": "Look for a new path."},
              "trickle": {"@type": "bool", "default": true, "description": "If false, the SDP waits for the candidates and holds them."}
            },
            "result": {"sdp": {"@type": "string", "required": true}}
          },
          {"rpc": "peer.rollback", "description": "Takes back an offer that has no answer yet.", "params": "PeerReference"},
          {
            "rpc": "peer.stats",
            "description": "A connection's state and figures.",
            "params": "PeerReference",
            "result": "raw"
          },
          {
            "rpc": "peer.close",
            "description": "Returns once the connection is closed and its file is finished.",
            "params": "PeerReference"
          },
          {
            "rpc": "peer.openChannel",
            "description": "Opens a data channel, on a connection whose offer and answer both have them.",
            "params": "ChannelOptions",
            "result": "PeerChannel"
          },
          {
            "rpc": "peer.send",
            "description": "Sends `text` or `data` on a channel. The reply waits until there is room for it.",
            "params": {
              "connectionId": {"@type": "string", "required": true, "description": "A name of your choice for the connection."},
              "channelId": {"@type": "int64", "required": true},
              "text": "string",
              "data": "binary",
              "timeout": {"@type": "double", "default": 10, "description": "Seconds to wait for room. After an error, nothing was sent."}
            }
          },
          {
            "rpc": "peer.closeChannel",
            "description": "Closes a channel. What was sent on it still arrives.",
            "params": "ChannelReference"
          },
          {
            "rpc": "load.start",
            "description": "Starts this socket's load test, and returns once its clients are in. It ends with the socket.",
            "params": "LoadOptions"
          },
          {
            "rpc": "load.join",
            "description": "Adds a subscriber, and returns its number at once.",
            "result": {"subscriber": {"@type": "int64", "required": true}}
          },
          {
            "rpc": "load.leave",
            "description": "Removes a subscriber, and returns its figures and its failure, if any.",
            "params": {"subscriber": {"@type": "int64", "required": true}},
            "result": "raw"
          },
          {"rpc": "load.stop", "description": "Closes every connection, and returns the report of `peerd load --json`.", "result": "raw"},
          {
            "rpc": "call.join",
            "description": "Joins a call for this socket, and returns once it is connected. The first contact has to succeed.",
            "params": "CallOptions",
            "result": {"callId": {"@type": "int64", "required": true}}
          },
          {
            "rpc": "call.listen",
            "description": "Starts `call.audio` notifications.",
            "params": "ListenOptions",
            "result": {"reader": {"@type": "int64", "required": true}}
          },
          {
            "rpc": "call.watch",
            "description": "Starts `call.video` notifications.",
            "params": {
              "callId": {"@type": "int64", "required": true, "description": "What `call.join` returned."},
              "user": {"@type": "string", "description": "Only this user."},
              "width": {"@type": "int32", "description": "With `height`, fit each picture into this size, with black bars."},
              "height": "int32",
              "fps": {"@type": "double", "description": "The highest frame rate."},
              "format": {"@type": "PixelFormat", "description": "(default: rgb24)"}
            },
            "result": {"reader": {"@type": "int64", "required": true}}
          },
          {
            "rpc": "call.stopReading",
            "params": "ReaderReference"
          },
          {
            "rpc": "call.say",
            "description": "Queues the audio that follows the line, and returns at once. `call.said` tells when it is over.",
            "params": "CallAudioFormat",
            "result": {"utterance": {"@type": "int64", "required": true}}
          },
          {
            "rpc": "call.interrupt",
            "description": "Drops all speech that waits.",
            "params": "CallReference",
            "result": {"seconds": {"@type": "double", "required": true, "description": "How much was played since the call was last silent."}}
          },
          {
            "rpc": "call.show",
            "description": "Sends the picture that follows the line. It stays until the next one.",
            "params": {
              "callId": {"@type": "int64", "required": true, "description": "What `call.join` returned."},
              "width": {"@type": "int32", "required": true},
              "height": {"@type": "int32", "required": true},
              "format": {"@type": "PixelFormat", "description": "(default: rgb24)"}
            }
          },
          {
            "rpc": "call.participants",
            "description": "Everyone else in the call's room.",
            "params": "CallReference",
            "result": {"participants": {"@type": [{"user": {"@type": "string", "required": true}, "publishing": {"@type": "bool", "required": true}}], "required": true}}
          },
          {
            "rpc": "call.sendMessage",
            "description": "Sends a chat message to the call's room.",
            "params": {
              "callId": {"@type": "int64", "required": true, "description": "What `call.join` returned."},
              "message": {"@type": "string", "required": true}
            }
          },
          {
            "rpc": "call.stats",
            "description": "What the call has sent, received and dropped.",
            "params": "CallReference",
            "result": "raw"
          },
          {
            "rpc": "call.leave",
            "description": "Returns once the room is left.",
            "params": "CallReference"
          },
          {
            "rpc": "subscribe",
            "description": "Turns on notifications for this socket. The socket that opens a connection gets that connection's in any case.",
            "params": {
              "events": {"@type": ["string"], "description": "Only the notifications of these names."},
              "id": {"@type": "string", "description": "Only those of this job."}
            }
          },
          {"rpc": "unsubscribe"},
          {"rpc": "describe", "description": "This description.", "result": "raw"},
          {
            "rpc": "putFile",
            "description": "Uploads a file into the state folder, in chunks and in order. Offset 0 starts afresh.",
            "params": {
              "name": {"@type": "string", "required": true, "description": "Without a folder. An upload of that name is replaced."},
              "offset": {"@type": "int64", "default": 0},
              "data": {"@type": "binary", "required": true, "description": "At most 512 KiB."},
              "size": {"@type": "int64", "required": true, "description": "Of the whole file."},
              "sha256": {"@type": "string", "required": true, "description": "Of the whole file, in hexadecimal."}
            },
            "result": {
              "received": {"@type": "int64", "required": true},
              "path": {"@type": "string", "description": "After the last chunk. It can be a `source`."}
            }
          },
          {
            "rpc": "deleteFile",
            "description": "Deletes an upload.",
            "params": {"name": {"@type": "string", "required": true}}
          },
          {
            "rpc": "reload",
            "description": "Reads the config file again, as SIGHUP does. If it has errors, they are returned and nothing changes. The result is null, or has a `note` if the daemon has no config file.",
            "result": "raw"
          },
          {
            "notification": "jobState",
            "params": {
              "id": {"@type": "string", "required": true, "description": "A job's id."},
              "state": {"@type": "JobState", "required": true},
              "error": "string"
            }
          },
          {"notification": "participantJoined", "params": "JobUser"},
          {"notification": "participantLeft", "params": "JobUser"},
          {"notification": "participantPublished", "params": "JobUser"},
          {"notification": "participantUnpublished", "params": "JobUser"},
          {
            "notification": "message",
            "params": {
              "id": {"@type": "string", "required": true, "description": "A job's id."},
              "user": {"@type": "string", "required": true},
              "message": {"@type": "string", "required": true}
            }
          },
          {"notification": "fileOpened", "params": "RecordedFile"},
          {"notification": "fileClosed", "params": "RecordedFile"},
          {"notification": "fileDeleted", "params": "RecordedFile"},
          {
            "notification": "call.audio",
            "description": "About 20 ms of samples follow the line.",
            "params": "CallMedia"
          },
          {
            "notification": "call.video",
            "description": "A picture follows the line.",
            "params": "CallPicture"
          },
          {
            "notification": "call.said",
            "description": "An utterance has been played, or was interrupted.",
            "params": {
              "callId": {"@type": "int64", "required": true, "description": "What `call.join` returned."},
              "utterance": {"@type": "int64", "required": true},
              "seconds": {"@type": "double", "required": true, "description": "How much of it was played."}
            }
          },
          {
            "notification": "call.event",
            "description": "Something has happened in the call's room.",
            "params": {
              "callId": {"@type": "int64", "required": true, "description": "What `call.join` returned."},
              "event": {"@type": "string", "required": true, "description": "`joined`, `left`, `published`, `unpublished` or `message`."},
              "user": {"@type": "string", "required": true},
              "message": "string"
            }
          },
          {
            "notification": "call.ended",
            "description": "A call's last notification.",
            "params": {
              "callId": {"@type": "int64", "required": true, "description": "What `call.join` returned."},
              "error": {"@type": "string", "description": "Absent if it was left, or its duration was over."}
            }
          },
          {
            "notification": "peer.iceCandidate",
            "description": "Send it to the other side. It comes after the reply that has the SDP.",
            "params": "PeerCandidate"
          },
          {"notification": "peer.channelOpened", "description": "By the other side.", "params": "PeerChannel"},
          {
            "notification": "peer.message",
            "description": "With `text` or `data`.",
            "params": {
              "connectionId": {"@type": "string", "required": true, "description": "A name of your choice for the connection."},
              "channelId": {"@type": "int64", "required": true},
              "text": "string",
              "data": "binary"
            }
          },
          {"notification": "peer.channelClosed", "description": "A channel's last notification.", "params": "ChannelReference"},
          {"notification": "peer.gatheringFinished", "params": "PeerReference"},
          {
            "notification": "peer.negotiationNeeded",
            "description": "A track has come or gone that no exchange has covered. Call `peer.createOffer`.",
            "params": "PeerReference"
          },
          {"notification": "peer.remoteTrackAdded", "description": "The other side sends it from now on.", "params": "PeerTrack"},
          {"notification": "peer.remoteTrackRemoved", "description": "An exchange has ended it.", "params": "PeerTrack"},
          {
            "notification": "peer.trackEnded",
            "description": "A track from `peer.addTrack` is gone: its source ended or failed, or the other side refused it.",
            "params": {
              "connectionId": {"@type": "string", "required": true, "description": "A name of your choice for the connection."},
              "trackId": {"@type": "string", "required": true},
              "error": {"@type": "string", "description": "Absent if the source came to its end."}
            }
          },
          {
            "notification": "peer.stateChanged",
            "params": {
              "connectionId": {"@type": "string", "required": true, "description": "A name of your choice for the connection."},
              "state": {"@type": "string", "required": true, "description": "`connecting`, `connected`, `disconnected`, `failed` or `closed`."},
              "error": "string"
            }
          }
        ]
      }
      """#,
    "KurentoAPI.json": #"""
      {
        "description": "Kurento Media Server: JSON-RPC over a WebSocket, which makes media objects and calls their operations. Each request may carry `sessionId`, and without it the socket's session is used. A session holds every object that it makes or names, and an object lives for as long as any session holds it.",
        "iface": [
          {
            "struct": "KurentoObject",
            "typedef": {"object": {"@type": "string", "required": true, "description": "An object's id."}}
          },
          {
            "struct": "KurentoTag",
            "description": "The parameters of `addTag`, and an item in the value of `getTags`.",
            "typedef": {
              "key": {"@type": "string", "required": true},
              "value": {"@type": "string", "required": true}
            }
          },
          {
            "struct": "KurentoCandidate",
            "description": "The `candidate` of the operation `addIceCandidate`, and of the event `IceCandidateFound`.",
            "typedef": {
              "__module__": {"@type": "string", "default": "kurento"},
              "__type__": {"@type": "string", "default": "IceCandidate"},
              "candidate": {"@type": "string", "required": true, "description": "Starts with `candidate:`."},
              "sdpMid": {"@type": "string", "required": true},
              "sdpMLineIndex": {"@type": "int32", "required": true, "description": "Kurento routes the candidate by it."}
            }
          },
          {
            "struct": "KurentoRaisedEvent",
            "typedef": {
              "type": {"@type": "string", "required": true},
              "object": {"@type": "string", "required": true, "description": "The object that was subscribed to."},
              "data": {"@type": "raw", "required": true, "description": "`ObjectCreated` has `object`, `ObjectDestroyed` has `objectId`, `IceCandidateFound` has `candidate`, and `Error` has `description`."}
            }
          },
          {
            "enum": "KurentoErrorCode",
            "description": "The commonest error codes of Kurento Media Server.",
            "values": {
              "cannotConnect": 40004,
              "invalidSession": 40007,
              "notEnoughResources": 40009,
              "unknownType": 40100,
              "objectNotFound": 40101,
              "unknownOperation": 40105,
              "unreadableOffer": 40201,
              "offerRefused": 40205,
              "alreadyNegotiated": 40208,
              "cannotGather": 40400
            }
          },
          {
            "rpc": "connect",
            "description": "Opens a session, or moves one to this socket. A session outlives its socket by 4 to 8 minutes. After that, or after a restart, the error is 40007.",
            "params": {"sessionId": {"@type": "string", "description": "The session to resume."}},
            "result": {
              "sessionId": {"@type": "string", "required": true},
              "serverId": {"@type": "string", "required": true, "description": "It changes when the server restarts."}
            }
          },
          {
            "rpc": "ping",
            "description": "Shows that the server is there. A session needs no pings while its socket is open.",
            "result": {"value": {"@type": "string", "description": "Always `pong`."}}
          },
          {
            "rpc": "create",
            "description": "Makes a media object.",
            "params": {
              "type": {"@type": "string", "required": true, "description": "Such as `MediaPipeline`, `WebRtcEndpoint` or `RecorderEndpoint`."},
              "constructorParams": {"@type": "raw", "description": "An element needs `mediaPipeline`."}
            },
            "result": {"value": {"@type": "string", "required": true, "description": "Its id. An element's starts with its pipeline's id and a slash."}}
          },
          {
            "rpc": "invoke",
            "description": "Calls an operation of an object. A property `name` is read by `getName`, and written by `setName`.",
            "params": {
              "object": {"@type": "string", "required": true, "description": "An object's id, or `manager_ServerManager`."},
              "operation": {"@type": "string", "required": true, "description": "Such as `getPipelines`, `getChildren`, `getTags`, `connect` or `processOffer`."},
              "operationParams": "raw"
            },
            "result": {"value": "raw"}
          },
          {
            "rpc": "describe",
            "description": "Says what an object is.",
            "params": "KurentoObject",
            "result": {
              "type": {"@type": "string", "required": true},
              "hierarchy": {"@type": ["string"], "description": "Its base types, such as `kurento.MediaElement`."}
            }
          },
          {
            "rpc": "subscribe",
            "description": "Asks for one type of an object's events. Those that are raised while the session has no socket are lost.",
            "params": {
              "object": {"@type": "string", "required": true},
              "type": {"@type": "string", "required": true, "description": "Such as `IceCandidateFound`, or the manager's `ObjectCreated`."}
            },
            "result": {"value": {"@type": "string", "description": "The subscription's id."}}
          },
          {
            "rpc": "unsubscribe",
            "description": "Ends a subscription.",
            "params": {
              "object": {"@type": "string", "required": true},
              "subscription": {"@type": "string", "required": true}
            }
          },
          {
            "rpc": "release",
            "description": "Destroys an object and its children, whoever made it and whoever holds it.",
            "params": "KurentoObject"
          },
          {
            "rpc": "unref",
            "description": "Ends this session's hold on an object and its children.",
            "params": "KurentoObject"
          },
          {
            "rpc": "closeSession",
            "description": "Ends the session, and its hold on every object. The socket stays open."
          },
          {
            "notification": "onEvent",
            "description": "An event that was subscribed to. Events can overtake replies, and each other.",
            "params": {"value": {"@type": "KurentoRaisedEvent", "required": true}}
          }
        ]
      }
      """#,
    "SessionAPI.json": #"""
      {
        "description": "The session layer of Kurento's JSON-RPC dialect, which lies under each of its services. The server adds `sessionId` to every result that is an object.",
        "iface": [
          {
            "rpc": "ping",
            "description": "Shows that the client is there. After the first one, the server ends a session that misses three in a row.",
            "params": {
              "interval": {"@type": "int64", "default": 20000, "description": "Milliseconds between pings. Only the first ping's counts."}
            },
            "result": {"value": {"@type": "string", "description": "Always `pong`."}}
          },
          {
            "rpc": "connect",
            "description": "Opens a session, or moves one to this socket within 10 s of losing its last. Error 40007 means that it has ended.",
            "params": {"sessionId": {"@type": "string", "description": "The session to resume."}},
            "result": {
              "value": {"@type": "string", "description": "`OK`, or `reconnection successful`."},
              "server": {"@type": "string", "description": "`peerd` when the embedded server opens a session. Kurento leaves it out."}
            }
          },
          {
            "rpc": "closeSession",
            "description": "Ends the session ahead of any queued request. The server answers `bye` and closes the socket.",
            "result": "raw"
          }
        ]
      }
      """#,
    "RoomAPI.json": #"""
      {
        "description": "Kurento Room: JSON-RPC over a WebSocket, with one user in one room on each socket.",
        "opening": "joinRoom",
        "iface": [
          {"import": "SessionAPI.json"},
          {
            "struct": "RoomStream",
            "typedef": {"id": {"@type": "string", "required": true, "description": "`webcam` for the main stream. peerd's server lists further streams under their names."}}
          },
          {
            "struct": "RoomMember",
            "typedef": {
              "id": {"@type": "string", "required": true, "description": "The user's name."},
              "streams": {"@type": ["RoomStream"], "default": [], "description": "Empty unless the user is publishing."}
            }
          },
          {
            "struct": "RoomCandidate",
            "description": "An ICE candidate, in either direction.",
            "typedef": {
              "endpointName": {"@type": "string", "required": true, "description": "The publisher's name: your own when publishing. For a further stream, `USER/ID`."},
              "candidate": {"@type": "string", "required": true, "description": "Starts with `candidate:`."},
              "sdpMid": {"@type": "string", "description": "Kurento needs it."},
              "sdpMLineIndex": {"@type": "int32", "description": "Kurento needs it, and routes the candidate by it."}
            }
          },
          {
            "struct": "RoomUser",
            "typedef": {"name": {"@type": "string", "required": true}}
          },
          {
            "enum": "RoomErrorCode",
            "description": "The error codes of a Kurento Room server.",
            "public": true,
            "values": {
              "uncaughtException": -1,
              "user": 101,
              "userNotFound": 102,
              "userClosed": 103,
              "nameTaken": 104,
              "notStreaming": 105,
              "room": 201,
              "roomNotFound": 202,
              "roomClosed": 203,
              "cannotCreateRoom": 204,
              "media": 301,
              "sdp": 302,
              "endpoint": 303,
              "webRTCEndpoint": 304,
              "rtpEndpoint": 305,
              "notAWebEndpoint": 306,
              "mute": 307,
              "transportResponse": 801,
              "transportRequest": 802,
              "transport": 803,
              "other": 999,
              "reconnection": 40007
            }
          },
          {
            "rpc": "joinRoom",
            "description": "Enters a room, which is made if need be. It comes before every other method.",
            "params": {
              "user": {"@type": "string", "required": true, "description": "Kurento cannot show a user whose name has an underscore."},
              "room": {"@type": "string", "required": true},
              "dataChannels": {"@type": "bool", "default": false, "description": "Whether this user's publication may carry data channels."}
            },
            "result": {
              "value": {"@type": ["RoomMember"], "required": true, "description": "Everyone else in the room."},
              "sessionId": {"@type": "string", "description": "For `connect`."},
              "server": {"@type": "string", "description": "`peerd` from the embedded server. Kurento leaves it out."}
            }
          },
          {
            "rpc": "publishVideo",
            "description": "Starts this user's stream.",
            "params": {
              "sdpOffer": {"@type": "string", "required": true},
              "doLoopback": {"@type": "bool", "default": false, "description": "Whether the media comes back on the same connection."}
            },
            "result": {"sdpAnswer": {"@type": "string", "required": true}}
          },
          {"rpc": "unpublishVideo", "description": "Ends this user's stream."},
          {
            "rpc": "receiveVideoFrom",
            "description": "Subscribes to another user's stream.",
            "params": {
              "sender": {"@type": "string", "required": true, "description": "The user's name, then `_` and the stream's id."},
              "sdpOffer": {"@type": "string", "required": true}
            },
            "result": {"sdpAnswer": {"@type": "string", "required": true}}
          },
          {
            "rpc": "unsubscribeFromVideo",
            "description": "Ends a subscription.",
            "params": {"sender": {"@type": "string", "required": true, "description": "The user's name, then `_` and the stream's id."}},
            "result": {"sdpAnswer": {"@type": "string", "description": "Empty or absent. Kurento's iOS client reads one."}}
          },
          {
            "rpc": "onIceCandidate",
            "description": "Gives the server a candidate. At Kurento, one that comes before its offer makes that offer fail.",
            "params": "RoomCandidate"
          },
          {
            "rpc": "sendMessage",
            "description": "Sends text to everyone in the room.",
            "params": {
              "userMessage": {"@type": "string", "required": true, "description": "Your own name."},
              "roomMessage": {"@type": "string", "required": true, "description": "Your own room."},
              "message": {"@type": "string", "required": true}
            }
          },
          {
            "rpc": "customRequest",
            "description": "For a server that extends Room. The stock one refuses it.",
            "params": "raw",
            "result": "raw"
          },
          {"rpc": "leaveRoom", "description": "Leaves the room. The server closes the socket after its reply."},
          {
            "notification": "participantJoined",
            "params": {"id": {"@type": "string", "required": true, "description": "The user's name."}}
          },
          {"notification": "participantLeft", "params": "RoomUser"},
          {"notification": "participantPublished", "params": "RoomMember"},
          {
            "notification": "participantUnpublished",
            "description": "The server has ended your subscription to that user already.",
            "params": "RoomUser"
          },
          {"notification": "participantEvicted", "description": "You have been removed from the room."},
          {
            "notification": "iceCandidate",
            "description": "One of the server's candidates. Kurento can send it before the answer.",
            "params": "RoomCandidate"
          },
          {
            "notification": "sendMessage",
            "description": "Someone's message. The sender gets it too.",
            "params": {
              "room": "string",
              "user": {"@type": "string", "required": true},
              "message": {"@type": "string", "required": true}
            }
          },
          {"notification": "roomClosed", "params": {"room": "string"}},
          {"notification": "mediaError", "description": "The media server failed.", "params": {"error": "string"}}
        ]
      }
      """#,
    "RoomDirectory.json": #"""
      {
        "description": "What a Room server tells over HTTP, beside its WebSocket.",
        "iface": [
          {"get": "getAllRooms", "description": "The names of the open rooms.", "endpoint": "getAllRooms", "response": ["string"]}
        ]
      }
      """#,
    "TreeAPI.json": #"""
      {
        "description": "Kurento Tree: JSON-RPC over a WebSocket, which hands one source to many sinks. Kurento frees nothing when a session ends.",
        "iface": [
          {"import": "SessionAPI.json"},
          {
            "struct": "TreeName",
            "typedef": {"treeId": {"@type": "string", "required": true}}
          },
          {
            "struct": "TreeOffer",
            "typedef": {
              "treeId": {"@type": "string", "required": true},
              "offerSdp": {"@type": "string", "required": true}
            }
          },
          {
            "struct": "TreeCandidate",
            "description": "An ICE candidate, in either direction.",
            "typedef": {
              "treeId": {"@type": "string", "required": true},
              "sinkId": {"@type": "string", "description": "Absent for the source."},
              "candidate": {"@type": "string", "required": true, "description": "Starts with `candidate:`."},
              "sdpMid": {"@type": "string", "description": "Kurento needs it."},
              "sdpMLineIndex": {"@type": "int32", "description": "Kurento needs it, and routes the candidate by it."}
            }
          },
          {
            "enum": "TreeErrorCode",
            "description": "The error codes of a Kurento Tree server.",
            "values": {"uncaughtException": -1, "request": 1, "tree": 2}
          },
          {
            "rpc": "createTree",
            "description": "Makes a tree. It succeeds if the tree exists already.",
            "params": {"treeId": {"@type": "string", "description": "Without it, the server chooses an id."}},
            "result": {"value": {"@type": "string", "description": "The id, if the server chose it."}}
          },
          {
            "rpc": "releaseTree",
            "description": "Frees a tree with its source and sinks. Kurento fails on a tree that has no source.",
            "params": "TreeName"
          },
          {
            "rpc": "setTreeSource",
            "description": "Starts the tree's stream. Kurento refuses to replace a source that has sinks.",
            "params": "TreeOffer",
            "result": {"answerSdp": {"@type": "string", "required": true}}
          },
          {
            "rpc": "removeTreeSource",
            "description": "Ends the tree's stream. Kurento refuses while there are sinks.",
            "params": "TreeName"
          },
          {
            "rpc": "addTreeSink",
            "description": "Subscribes to the tree's stream. It fails while the tree has no source.",
            "params": "TreeOffer",
            "result": {
              "sinkId": {"@type": "string", "required": true},
              "answerSdp": {"@type": "string", "required": true}
            }
          },
          {
            "rpc": "removeTreeSink",
            "description": "Ends a subscription.",
            "params": {
              "treeId": {"@type": "string", "required": true},
              "sinkId": {"@type": "string", "required": true}
            }
          },
          {
            "rpc": "addIceCandidate",
            "description": "Gives the server a candidate, after the answer that it belongs to.",
            "params": "TreeCandidate"
          },
          {
            "notification": "iceCandidate",
            "description": "One of the server's candidates. Kurento can send it before the answer that names its sink.",
            "params": "TreeCandidate"
          }
        ]
      }
      """#,
  ]
}
