import Basics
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

extension MediaStatistics {
  package var json: JSONValue {
    [
      "audio": outbound[.audio]?.json ?? .null, "video": outbound[.video]?.json ?? .null,
      "availableOutgoingBitrate": JSONValue(availableOutgoingBitrate), "limitedBy": JSONValue(videoLimitedBy?.rawValue),
      "route": route?.json ?? .null,
    ]
  }
}

extension MediaStatistics {
  package var receivedJSON: JSONValue {
    ["audio": inbound[.audio]?.json ?? .null, "video": inbound[.video]?.json ?? .null, "route": route?.json ?? .null]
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
    ]
  }
}

extension Route {
  package var json: JSONValue {
    func json(_ end: End) -> JSONValue {
      ["candidateType": .string(end.candidateType), "address": .string(end.address), "port": JSONValue(end.port)]
    }
    return ["local": json(local), "remote": json(remote)]
  }
}
