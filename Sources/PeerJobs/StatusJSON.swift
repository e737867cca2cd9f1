import Basics
import PeerTracks
import RTP

// Statistics as `--json` prints them, under their W3C names where they have one.

extension Publication.Status {
  package func json(event: String) -> JSONValue {
    let source =
      switch source {
      case .playing: "playing"
      case .paused: "paused"
      case .noSignal: "noSignal"
      }
    return [
      "event": .string(event), "state": .string(state.rawValue), "source": .string(source),
      "position": JSONValue(position.inSeconds, places: 3),
      "framesDropped": JSONValue(framesDropped), "connections": .array(connections.map(\.json)),
    ]
  }
}

extension Playback.Status {
  package func json(event: String) -> JSONValue {
    [
      "event": .string(event), "state": .string(state.rawValue),
      "framesDropped": ["audio": JSONValue(framesDropped[.audio]), "video": JSONValue(framesDropped[.video])],
      "audio": audio.json, "underruns": JSONValue(underruns), "users": connections.receivedJSON,
    ]
  }
}

extension [String: MediaStatistics] {
  package var receivedJSON: JSONValue {
    .object(sorted { $0.key < $1.key }.reduce(into: [:]) { $0[$1.key] = $1.value.receivedJSON })
  }
}

extension PlayoutStatistics {
  /// In seconds.
  var json: JSONValue {
    [
      "played": JSONValue(played.inSeconds, places: 3), "concealed": JSONValue(concealed.inSeconds, places: 3),
      "discarded": JSONValue(discarded.inSeconds, places: 3),
    ]
  }
}

extension MediaStatistics {
  /// What is sent. `audio` and `video` are the first track of each kind.
  package var json: JSONValue {
    [
      "audio": outbound[.audio]?.json ?? .null, "video": outbound[.video]?.json ?? .null,
      "availableOutgoingBitrate": JSONValue(availableOutgoingBitrate), "limitedBy": JSONValue(videoLimitedBy?.rawValue),
      "estimatedBitrate": JSONValue(estimatedBitrate), "route": route?.json ?? .null,
      "tracks": .array(tracks.compactMap { $0.json(with: $0.outbound?.json) }),
    ]
  }

  package var receivedJSON: JSONValue {
    [
      "audio": inbound[.audio]?.json ?? .null, "video": inbound[.video]?.json ?? .null, "route": route?.json ?? .null,
      "tracks": .array(tracks.compactMap { $0.json(with: $0.inbound?.json) }),
    ]
  }
}

extension TrackStatistics {
  /// The track's names, and then the figures. Nil without figures.
  fileprivate func json(with figures: JSONValue?) -> JSONValue? {
    guard let figures = figures?.object else { return nil }
    var members: JSONObject = [
      "trackId": .string(id), "kind": .string(kind.rawValue), "stream": JSONValue(streamName), "mid": .string(mid),
      "rid": JSONValue(rid),
    ]
    for (name, value) in figures { members[name] = value }
    return .object(members)
  }
}

extension InboundStatistics {
  package var json: JSONValue {
    [
      "codec": .string(mediaCodec.rawValue), "packetsReceived": JSONValue(packetsReceived),
      "bytesReceived": JSONValue(bytesReceived), "packetsLost": JSONValue(packetsLost),
      "jitter": JSONValue(jitter.inSeconds, places: 4), "nackCount": JSONValue(nackCount),
      "pliCount": JSONValue(pliCount),
      "firCount": JSONValue(firCount), "retransmittedPacketsReceived": JSONValue(retransmittedPacketsReceived),
      "packetsRecovered": JSONValue(packetsRecovered),
    ]
  }
}

extension OutboundStatistics {
  package var json: JSONValue {
    [
      "codec": .string(mediaCodec.rawValue), "frameWidth": JSONValue(frameSize?.width),
      "frameHeight": JSONValue(frameSize?.height),
      "targetBitrate": JSONValue(targetBitrate), "framesSent": JSONValue(framesSent),
      "keyFramesSent": JSONValue(keyFramesSent),
      "packetsSent": JSONValue(packetsSent), "bytesSent": JSONValue(bytesSent), "packetsLost": JSONValue(packetsLost),
      "retransmittedPacketsSent": JSONValue(retransmittedPacketsSent), "nackCount": JSONValue(nackCount),
      "pliCount": JSONValue(pliCount),
      "firCount": JSONValue(firCount), "roundTripTime": JSONValue(roundTripTime?.inSeconds, places: 4),
      "paddingBytesSent": JSONValue(paddingBytesSent),
    ]
  }
}

extension Route {
  package var json: JSONValue {
    func json(_ end: End) -> JSONValue {
      ["candidateType": .string(end.candidateType), "address": .string(end.address), "port": JSONValue(end.port)]
    }
    return ["local": json(local), "remote": json(remote), "protocol": isTCP ? "tcp" : "udp"]
  }
}
