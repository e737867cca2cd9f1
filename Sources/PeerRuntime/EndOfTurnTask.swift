/// Work that a loop does once for a connection, however many things ask for it in one wake-up.
package final class EndOfTurnTask {
  let work: () -> Void
  var isDue = false

  package init(_ work: @escaping () -> Void) { self.work = work }
}
