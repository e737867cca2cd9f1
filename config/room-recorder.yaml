# Everyone who publishes in a room, in files of ten minutes, kept for a week.
record:
  lab:
    from: wss://example.org:8443/room
    room: lab
    out: /var/lib/peerd/recordings
    segment: 10m
    keep: 7d
    max-size: 50G
