/// The name that `CodecLibrary` had when H.264 was its only codec.
public typealias H264Codec = CodecLibrary
