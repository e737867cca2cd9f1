import Basics
import Glibc
import Testing

@Suite struct InputTests {
  @Test(arguments: 1...9) func linesAreTheSameWhateverTheReadsAre(size: Int) throws {
    let stream = Array("one\n\ntwo\r\nrest".utf8)
    var splitter = LineSplitter(maxLine: 4)
    var lines: [[UInt8]] = []
    for start in stride(from: 0, to: stream.count, by: size) {
      splitter.add(stream[start...].prefix(size))
      while let line = try splitter.next() { lines.append(line) }
    }
    #expect(lines == ["one", "", "two\r"].map { Array($0.utf8) })
    #expect(splitter.takeRest() == Array("rest".utf8) && splitter.takeRest() == nil)
  }

  @Test func aLongLineIsRefusedBeforeItEnds() throws {
    var splitter = LineSplitter(maxLine: 4)
    splitter.add(Array("ok\n12345".utf8)[...])
    #expect(try splitter.next() == Array("ok".utf8))
    #expect(throws: LineSplitter.LineTooLong.self) { try splitter.next() }
  }

  @Test func neitherAnEndlessFileNorAPipeWithoutAWriterHangs() throws {
    #expect(throws: InputFile.Failure.tooLarge(limit: 2048)) { try InputFile("/dev/zero").contents(atMost: 2048) }
    let scratch = try Scratch()
    #expect(mkfifo(scratch.path + "/pipe", 0o600) == 0)
    let pipe = try InputFile(scratch.path + "/pipe")
    #expect(try pipe.text(atMost: 1).isEmpty && pipe.size == nil)
    #expect(throws: InputFile.Failure.system(EISDIR)) { try InputFile(scratch.path).contents(atMost: 1) }
  }

  @Test(
    arguments: [
      [0xC3, 0xA9, 0x0A], [0xEF, 0xBB, 0xBF, 0xC3, 0xA9, 0x0A], [0xFF, 0xFE, 0xE9, 0, 0x0A, 0],
      [0xFE, 0xFF, 0, 0xE9, 0, 0x0A],
    ] as [[UInt8]])
  func textIsTheSameHoweverItWasSaved(bytes: [UInt8]) throws {
    #expect(Array(try decodeText(bytes).unicodeScalars) == ["\u{E9}", "\n"])
  }

  @Test func aLineEndThatAShellAppendedToUTF16IsIgnored() throws {
    #expect(try decodeText([0xFF, 0xFE, 0x61, 0x00, 0x0A]) == "a")
  }

  /// Latin-1, half a surrogate pair, and the four bytes on which Foundation traps.
  @Test(arguments: [[0x61, 0xE9], [0xFF, 0xFE, 0x3C, 0xD8], [0, 0, 0x41, 0xFE]] as [[UInt8]])
  func bytesThatAreNotTextAreRefused(bytes: [UInt8]) {
    #expect(throws: InputFile.Failure.notText) { try decodeText(bytes) }
  }

  @Test func aPipeIsReadToItsEnd() throws {
    var ends: [Int32] = [0, 0]
    let status = pipe(&ends)
    try #require(status == 0)
    let file = try InputFile("/proc/self/fd/\(ends[0])")
    close(ends[0])
    writeAll("ses", to: ends[1])
    try startThread(named: "writer") { [end = ends[1]] in
      usleep(20_000)
      writeAll("ame", to: end)
      close(end)
    }
    #expect(try file.text(atMost: 6) == "sesame")
  }

  @Test(arguments: [0, 1, -1, 999_999_999, 9_223_372_036, 9_223_372_037, -9_223_372_037, .max, .min] as [Int64])
  func durationsConvertAsTheStandardLibrarysDo(nanoseconds: Int64) {
    #expect(Duration(nanoseconds: nanoseconds) == .nanoseconds(nanoseconds))
    #expect(Duration.nanoseconds(nanoseconds).inNanoseconds == nanoseconds)
  }
}
