// Written by peerd-gen from Geometry.json. Change that file, and generate again.

import Basics

public struct Position: Sendable, Equatable {
  public var lat: Double?
  public var lng: Double?

  public init(lat: Double? = nil, lng: Double? = nil) {
    self.lat = lat
    self.lng = lng
  }
}
