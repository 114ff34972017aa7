import { unsupported } from "../loop/journal.js";
import type { LogEvent } from "../model/event.js";
import { Fold } from "../state/fold.js";

/** Each event, with the fold of those before it. It refuses a log from a later release. */
export function* walk(events: Iterable<LogEvent>): Generator<[LogEvent, Fold]> {
  let fold: Fold | undefined;
  for (const event of events) {
    fold ??= new Fold(event.session);
    yield [event, fold];
    fold.apply(event);
    if (fold.unsupported) throw unsupported(event);
  }
}
