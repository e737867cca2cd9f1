# peerd's config, with every setting. To use one, remove the '#' before it and before the lines that it sits under.
# Check it with 'peerd config check FILE', and apply it with 'systemctl reload peerd' or SIGHUP.
#
# Names are those of the command line's flags. Relative paths start from this file's folder.
# Any value can hold a secret as ${env:NAME}, ${file:PATH} or ${credential:NAME}.

#socket: /run/peerd/control.sock
#state-dir: /var/lib/peerd                  # Jobs that came over the socket, and uploads.
#metrics: 127.0.0.1:9464                    # Serves /metrics and /health. Default: off.
#allow-path: [/srv/media, /dev/video0]      # Requests may name only these. Default: any.
#allow-scheme: [wss, rtsp]                  # The same, for URLs.
#allow-exec: false                          # Whether requests may name exec: sources, and so run any program.
#upload-limit: 1G
#media-threads: 2                           # For all jobs together. Default: half of the processors. Needs a restart.

# Each job has a name of your choice, which is its id.

#publish:
#  door:
#    source: /dev/video0                    # Or a file, a list of files, 'test', a stream's or a server's URL, or exec:COMMAND.
#    also: [rear=/dev/video1]               # Further streams, on the same connection.
#    to: wss://example.org:8443/room        # Or WHIP, or a list. Without it, the job hosts the room, as under 'serve'.
#    room: lobby
#    user: door                             # Default: this host's name, or the job's if that is taken.
#    loop: false
#    on-demand: false                       # Open the source only while someone watches or records it.
#    duration: 2h                           # Default: until the source ends.
#    wait: true                             # Always so, in the daemon.
#    no-audio: false
#    no-video: false
#    audio-from: alsa:default
#    speaker: alsa:default                  # Plays everyone else, and takes its echo out of the microphone.
#    speaker-from: https://example.org/visitor/whep
#    keep-echo: false
#    rtsp-transport: tcp                    # Or udp.
#    copy: auto                             # Or always, or never.
#    simulcast: false                       # Send a half and a quarter of the size too.
#    playout-delay: 0-200ms                 # How long viewers may hold the video back.
#    size: 1280x720
#    fps: 30
#    video-codec: h264                      # Default: the source's if it can be copied, else vp8.
#    video-encoder: h264_v4l2m2m            # Default: libx264.
#    video-bitrate: 1M
#    audio-codec: opus                      # Or pcmu, or pcma.
#    audio-bitrate: 64k
#
#    # For a source that is a stream at a server.
#    from-room: lab                         # Default: 'room'.
#    from-user: ana                         # Default: whoever publishes.
#    from-tree: elm                         # Default: 'tree'.
#    from-element: PIPELINE/ELEMENT         # Default: 'element'.
#    from-api-secret: ${env:SOURCE_SECRET}  # For a Janus other than the one in 'to'.
#    from-api-token: ${env:SOURCE_TOKEN}
#    from-token: ${credential:source}
#    from-token-file: /etc/peerd/source     # In place of 'from-token'.
#
#    # A record job takes these too.
#    tree: oak                              # For a URL that ends in /kurento-tree/websocket.
#    element: PIPELINE/ELEMENT              # For a kurento+ws URL, in place of a room.
#    api-secret: ${credential:janus}        # For a janus+ws URL. The room's PIN is 'token'.
#    api-secret-file: /etc/peerd/janus      # In place of 'api-secret'.
#    api-token: ${credential:janus-token}
#    api-token-file: /etc/peerd/janus-token # In place of 'api-token'.
#    ca-file: /etc/peerd/server.pem
#    insecure: false                        # Accepts any certificate.
#    token-host: ['*.example.org']          # Further hosts that may have a WHIP or WHEP token.
#
#    # Every job takes these.
#    token: ${credential:token}
#    token-file: /etc/peerd/token           # In place of 'token'.
#    ice-server:
#      - stun:example.org:3478
#      - turn:ana:${env:TURN_PASSWORD}@example.org:3478
#    relay-only: false
#    ports: 50000-50100
#    interface: [eth0]
#    public-address: 203.0.113.7
#    allow-dtls-1.0: false                  # For Kurento before 6.10.

#record:
#  lab:
#    from: wss://example.org:8443/room
#    out: /var/lib/peerd/recordings
#    room: lab
#    only: [ana, ben]                       # Default: everyone.
#    except: [door]
#    segment: 10m
#    keep: 7d
#    max-size: 50G
#    video-codec: h264                      # What to ask Kurento for. Default: vp8.
#    mix: true                              # One file for the room. The next two go with it.
#    size: 1280x720
#    fps: 30
#    audio-only: false
#    wav: true                              # Only the sound, decoded. The next three go with it.
#    sample-rate: 48000
#    sample-width: 16
#    channels: 2

#play:
#  stream:
#    from: wss://example.org:8443/room
#    to: rtmp://live.example.org/app/KEY    # Or alsa:default, a named pipe, srt:// or rtsp://.
#    room: lab
#    only: [ana]                            # Default: everyone, mixed.
#  transcriber:
#    from: wss://example.org:8443/room
#    to: /run/peerd/speech.pipe
#    format: s16le                          # Or matroska, or y4m.
#    sample-rate: 16000
#    channels: 1

#serve:
#  rooms:
#    listen: 127.0.0.1:8443
#    allow-origin: [https://example.org]
#    secret-file: /etc/peerd/secret         # Clients then need a token from 'peerd token'.
#    client-ice-server: [stun:stun.example.org]
#    tls-cert: /etc/peerd/chain.pem
#    tls-key: /etc/peerd/key.pem
