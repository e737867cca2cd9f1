// Asks a REST service where a camera belongs, and publishes a file there.

import Glibc
import PeerKit

guard CommandLine.arguments.count == 4 else {
  print("Usage: PublishFile SERVICE-URL CAMERA FILE")
  exit(2)
}
let (service, camera, file) = (CommandLine.arguments[1], CommandLine.arguments[2], CommandLine.arguments[3])

do {
  let client = BookingClient(transport: try WebServiceProxy(serverURL: service))
  let booking = try await client.booking(camera: camera)
  let job = PublishJob(sources: [.file(file)], to: [booking.serverUrl], seat: Seat(room: booking.room, user: camera))
  try await Publication(job).run()
} catch {
  print(error)
  exit(1)
}
