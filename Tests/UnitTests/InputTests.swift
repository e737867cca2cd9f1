import Basics
import Glibc
import Testing

@Suite struct InputTests {
  @Test(arguments: 1...9) func linesAreTheSameWhateverTheReadsAre(size: Int) throws {
    let stream = Array("one\n\ntwo\r\nrest".utf8)
    var (splitter, lines) = (LineSplitter(maxLine: 4), [[UInt8]]())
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
    #expect(try pipe.contents(atMost: 1).isEmpty && pipe.size == nil)
    #expect(throws: InputFile.Failure.system(EISDIR)) { try InputFile(scratch.path).contents(atMost: 1) }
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
    #expect(try file.contents(atMost: 6) == Array("sesame".utf8))
  }

  @Test(arguments: [0, 1, -1, 999_999_999, 9_223_372_036, 9_223_372_037, -9_223_372_037, .max, .min] as [Int64])
  func durationsConvertAsTheStandardLibrarysDo(nanoseconds: Int64) {
    #expect(Duration(nanoseconds: nanoseconds) == .nanoseconds(nanoseconds))
    #expect(Duration.nanoseconds(nanoseconds).inNanoseconds == nanoseconds)
  }
}
