# A webcam and its microphone, sent to a room for as long as the machine is up.
publish:
  door:
    source: /dev/video0  # 'peerd devices' lists paths that survive a reboot.
    audio-from: alsa:default
    size: 1280x720
    to: wss://example.org:8443/room
    room: entrance
    user: door
