import CMedia
import ICEAgent
import Testing

@Suite struct SharedPortTests {
  /// Made by aioice, for the username "serv:clnt" and the password "secret", with USE-CANDIDATE.
  let request = bytes(
    "000100482112a442c9e62233e272eab64913116d00060009736572763a636c6e740000000024000400000001"
      + "802a0008000000000000000500250000000800148a2b5d5be8cf3e9de7f1759599974c475e796891802800040d5572f6")

  private func answer(_ datagram: [UInt8], password: String = "secret") -> ConnectivityCheck.Answer? {
    datagram.withUnsafeBytes(ConnectivityCheck.init)?.answer(password: password, to: ShimTuple())
  }

  @Test func onlyACheckWithThePasswordIsAnswered() throws {
    #expect(request.withUnsafeBytes(ConnectivityCheck.init)?.usernameFragment == "serv")
    let given = try #require(answer(request))
    #expect(given.isSuccess && given.isNomination && given.response[8..<20] == request[8..<20])
    #expect(self.answer(request, password: "another") == nil)
    for damaged in mutations(of: request, count: 2000) where damaged != request {
      #expect(self.answer(damaged) == nil)
    }
  }

  @Test(arguments: [1, 2, 3, 7, 1000]) func framesAreWholeHoweverTheStreamIsCut(step: Int) {
    let stream = bytes("0002 0102 0000 0100") + Array(repeating: 9, count: 256) + bytes("0005 01")
    var (reader, frames) = (FrameReader(), [[UInt8]]())
    for start in stride(from: 0, to: stream.count, by: step) {
      stream[start..<min(start + step, stream.count)].withUnsafeBytes { reader.append($0) }
      reader.takeFrames { frames.append(Array($0)) }
    }
    #expect(frames == [[1, 2], [], Array(repeating: 9, count: 256)])
  }
}
