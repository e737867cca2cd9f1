import Interfaces
import RoomServer

extension ServedStream {
  init(_ status: Hub.StreamStatus) {
    let layers = status.layers.map { layer in
      ServedLayer(
        name: layer.name, width: layer.size.map { Int64($0.width) }, height: layer.size.map { Int64($0.height) },
        bitrate: layer.bitrate.map(Int64.init), viewers: Int64(layer.viewers))
    }
    self.init(
      room: status.room, user: status.user, stream: status.name, uptime: status.uptime.components.seconds,
      viewers: Int64(status.viewers), layers: layers)
  }
}
