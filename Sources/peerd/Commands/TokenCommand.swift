import Basics
import PeerJobs

extension Command {
  static let token = Command(
    name: "token", operands: "", summary: "Make an access token for a server that has --secret-file",
    settings: TokenRequest.settings,
    examples: [
      "peerd token --secret-file secret --room lab --can watch",
      "peerd token --secret-file secret --room lab --user door --can publish --expires 365d",
    ]
  ) { settings, output in
    try settings.refuseOperands()
    let token = try TokenRequest(settings).token
    return { output.result(json: ["token": .string(token)], text: token) }
  }
}
