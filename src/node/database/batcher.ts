const MAX_ITEMS = 250;
const MAX_CHARACTERS = 4_000_000;
/** With two under way, the process prepares one batch while the database works on the other. */
const LANES = 2;

interface Job<Item, Result> {
  readonly item: Item;
  readonly size: number;
  readonly resolve: (result: Result) => void;
  readonly reject: (error: unknown) => void;
}

/** Gathers what sessions ask for at about the same time into one call. It never waits for more. */
export class Batcher<Item extends { readonly session: string }, Result> {
  #queue: Job<Item, Result>[] = [];
  #running = 0;
  #due = false;

  constructor(readonly run: (batch: Item[]) => Promise<readonly Result[]>) {}

  add(item: Item, size = 0): Promise<Result> {
    return new Promise((resolve, reject) => {
      this.#queue.push({ item, size, resolve, reject });
      this.#schedule();
    });
  }

  #schedule(): void {
    if (this.#due || this.#running === LANES || this.#queue.length === 0) return;
    this.#due = true;
    setImmediate(() => void this.#send());
  }

  async #send(): Promise<void> {
    const jobs = this.#next();
    this.#due = false;
    this.#running++;
    this.#schedule();
    try {
      const results = await this.run(jobs.map((job) => job.item));
      jobs.forEach((job, i) => job.resolve(results[i]!));
    } catch (error) {
      for (const job of jobs) job.reject(error);
    }
    this.#running--;
    this.#schedule();
  }

  /** The oldest jobs that fit, up to the first that names a session again. */
  #next(): Job<Item, Result>[] {
    const sessions = new Set<string>();
    let total = 0;
    for (const { item, size } of this.#queue) {
      total += size;
      const full = sessions.size === MAX_ITEMS || (sessions.size > 0 && total > MAX_CHARACTERS);
      if (full || sessions.has(item.session)) break;
      sessions.add(item.session);
    }
    return this.#queue.splice(0, sessions.size);
  }
}
