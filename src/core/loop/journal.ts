import { isLineOf, readChain, seal, type Head } from "../log/chain.js";
import type { EventLog } from "../log/event-log.js";
import { notify } from "../log/listeners.js";
import { systemClock, type Clock } from "../model/clock.js";
import { codeOf, ControlError, failureOf, ignore, messageOf } from "../model/errors.js";
import type { EventBody, LogEvent } from "../model/event.js";
import { Fold } from "../state/fold.js";
import { NO_OVERLAY, snapshot, type Overlay } from "../state/snapshot.js";
import type { SessionState } from "../state/types.js";

/** Gives the events to append to the log as it now stands. It runs again after a conflict. */
type Build = (fold: Fold, at: number) => readonly EventBody[];

const FLUSH = { flush: true };

/** The model's proposal takes the place of its draft in the same change. */
const replacesDraft = (event: LogEvent) => event.type === "proposal" && !event.host;

/** Anything that a store throws, as an error with a storage code. */
export function storageError(error: unknown): unknown {
  if (/^(storage_error|storage_full|corrupt_log|invalid_argument)$/.test(codeOf(error) ?? ""))
    return error;
  const message = `The log's store failed: ${messageOf(error)}. Once it works again, call resume().`;
  return new ControlError("storage_error", message, { cause: error });
}

/** One session's log together with its fold. The fold never holds what the store has not taken. */
export class Journal {
  fold: Fold;
  #overlay = NO_OVERLAY;
  #snapshot: SessionState | undefined;
  #stale = true;
  /** Reads and writes take turns, so that each sees the fold that the last one left. */
  #queue: Promise<unknown> = Promise.resolve();
  /** The last event that is known to be durable, and the last `seq` that is being appended. */
  #flushed: Head | undefined;
  #appending = -1;
  #syncDue = false;
  #readFailed = false;
  readonly #listeners = new Set<() => void>();
  #unwatch: (() => void) | undefined;

  constructor(
    readonly log: EventLog,
    readonly id: string,
    readonly clock: Clock = systemClock,
    /** Hears of every change first, without making the journal watch the store. */
    readonly onChange: () => void = ignore,
  ) {
    this.fold = new Fold(id);
  }

  get state(): SessionState {
    if (this.#stale) this.#snapshot = snapshot(this.fold, this.#overlay, this.#snapshot);
    this.#stale = false;
    return this.#snapshot!;
  }

  get overlay(): Overlay {
    return this.#overlay;
  }

  /** Changes the part of the state that is not logged. */
  show(change: Partial<Overlay>): void {
    const keys = Object.keys(change) as (keyof Overlay)[];
    if (keys.every((key) => change[key] === this.#overlay[key])) return;
    this.#overlay = { ...this.#overlay, ...change };
    this.#changed();
  }

  /** While there is a subscriber, the journal follows what others append. */
  subscribe(listener: () => void, options?: { synced?: boolean }): () => void {
    const entry = () => listener();
    if (!this.#unwatch) {
      this.#unwatch = this.log.subscribe(({ seq }) => {
        if (seq === undefined || (seq !== this.#appending && seq !== this.fold.head?.seq))
          this.#syncSoon();
      }, this.id);
      if (!options?.synced) this.#syncSoon();
    }
    this.#listeners.add(entry);
    return () => {
      if (!this.#listeners.delete(entry) || this.#listeners.size > 0) return;
      this.#unwatch?.();
      this.#unwatch = undefined;
    };
  }

  /** Folds what has been appended elsewhere. */
  sync(): Promise<void> {
    return this.#inTurn(() => this.#catchUp());
  }

  /** Makes all that the fold holds durable. */
  flush(): Promise<void> {
    return this.#inTurn(() => this.#flush());
  }

  /** Every stored event, checked. */
  async events(): Promise<LogEvent[]> {
    return this.#parse(await this.#read(0), undefined);
  }

  /** Appends what `build` gives, and resolves to whether that was anything. `durable` is asked after it. */
  commit(build: Build, durable: boolean | (() => boolean) = false): Promise<boolean> {
    return this.#inTurn(async () => {
      for (;;) {
        const { fold } = this;
        if (fold.unsupported) throw unsupported(fold.unsupported);
        const at = this.clock.now();
        let head = fold.head;
        const records = build(fold, at).map((body) => (head = seal(this.id, head, at, body)));
        if (records.length === 0) return false;

        const flush = typeof durable === "function" ? durable() : durable;
        this.#appending = head!.seq;
        try {
          await this.log.append(this.id, records, flush ? FLUSH : undefined);
        } catch (error) {
          if (codeOf(error) !== "conflict") throw this.#halt(error);
          const before = fold.head?.hash;
          await this.#catchUp();
          if (this.fold.head?.hash === before)
            throw this.#halt(new Error("it reported a conflict, but has no newer event"));
          continue;
        } finally {
          this.#appending = -1;
        }
        for (const record of records) fold.apply(record.event);
        if (flush) this.#flushed = fold.head;
        const draft = replacesDraft(records[0]!.event) ? "" : this.#overlay.draft;
        if (this.#overlay.fault || draft !== this.#overlay.draft)
          this.#overlay = { ...this.#overlay, draft, fault: undefined };
        this.#changed();
        return true;
      }
    });
  }

  #inTurn<T>(task: () => Promise<T>): Promise<T> {
    const result = this.#queue.then(task);
    this.#queue = result.then(ignore, ignore);
    return result;
  }

  #syncSoon(): void {
    if (this.#syncDue) return;
    this.#syncDue = true;
    // A failure shows in `state.fault`, and the next command meets it again.
    this.#inTurn(() => {
      this.#syncDue = false;
      return this.#catchUp();
    }).catch(ignore);
  }

  async #flush(): Promise<void> {
    const { head } = this.fold;
    if (head === this.#flushed) return;
    await this.log
      .flush(this.id, head)
      .catch((error: unknown) => Promise.reject(this.#halt(error)));
    this.#flushed = head;
  }

  async #catchUp(): Promise<void> {
    const { head } = this.fold;
    try {
      // From the head itself, to notice a log that was deleted or has lost its tail.
      const lines = await this.#read(head?.seq ?? 0);
      if (head && !isLineOf(head, lines.shift())) await this.#refold();
      else for (const event of this.#parse(lines, head)) this.fold.apply(event);
    } catch (error) {
      // An earlier failure to write is the one that stays on show.
      this.#readFailed ||= !this.#overlay.fault;
      throw this.#halt(error);
    }
    if (this.#readFailed) this.show({ fault: undefined });
    this.#readFailed = false;
    if (this.fold.head !== head) this.#changed();
  }

  async #refold(): Promise<void> {
    const events = await this.events();
    const flushed = this.#flushed;
    // Unflushed events may be lost in a crash. Going on without durable ones could repeat a write.
    const sameSession = events[0]?.hash === this.fold.start?.hash;
    if (flushed && sameSession && events[flushed.seq]?.hash !== flushed.hash) {
      const message = `${this.#where()} no longer holds event ${flushed.seq}, which was stored. It was cut or replaced while open.`;
      throw new ControlError("corrupt_log", message);
    }
    const fold = new Fold(this.id);
    for (const event of events) fold.apply(event);
    this.fold = fold;
    if (!sameSession) this.#flushed = undefined;
  }

  #read(from: number): Promise<string[]> {
    return this.log
      .read(this.id, { from })
      .catch((error: unknown) => Promise.reject(storageError(error)));
  }

  #parse(lines: readonly string[], head: Head | undefined): LogEvent[] {
    return lines.length > 0 ? readChain(this.id, lines, head, this.#where()) : [];
  }

  #where(): string {
    return this.log.locate?.(this.id) ?? `Session "${this.id}"`;
  }

  /** Shows a storage failure in the state, and gives the error to throw. */
  #halt(cause: unknown): unknown {
    const error = storageError(cause);
    this.show({ fault: failureOf(error, "storage_error") });
    return error;
  }

  #changed(): void {
    this.#stale = true;
    this.onChange();
    for (const listener of this.#listeners) notify(listener, undefined);
  }
}

export function unsupported({ seq, type, v, session }: LogEvent): ControlError {
  return new ControlError(
    "unsupported_log",
    `Event ${seq} of session "${session}" (type ${JSON.stringify(type)}, format ${v}) was written by a ` +
      `later release. It can be read here, but to go on with it, upgrade toolcallcontrol.`,
  );
}
