# Three cameras on one page, http://127.0.0.1:8443, with a week of recordings.
# The first goes by this host's name, and the others by their own.
publish:
  front: {source: "rtsp://192.0.2.11/stream"}
  yard: {source: "rtsp://192.0.2.12/stream"}
  gate: {source: "rtsp://192.0.2.13/stream"}
record:
  archive:
    from: ws://127.0.0.1:8443/room
    out: /var/lib/peerd/recordings
    segment: 10m
    keep: 7d
