import { notFound } from "../../loop/commands.js";
import { systemClock } from "../../model/clock.js";
import { codeOf, type Failure } from "../../model/errors.js";
import { serverFault } from "../../remote/server/gate.js";
import { isBlocked } from "../../state/call.js";
import type { Call } from "../../state/types.js";
import { claimAll, isClaimed, type Caller } from "./answers.js";
import type { Teller } from "./teller.js";
import type { Told } from "./types.js";

const HEARTBEAT_MS = 15_000;
const EXPIRED: Failure = {
  code: "stream_expired",
  message: "This stream reached its time limit. The run goes on: reconnect to see the rest.",
};

/** Follows one turn until it is the client's move. It works only when its reader asks for more. */
export class Follower {
  #changed = false;
  #closed = false;
  #fault: Failure | undefined;
  #wake: (() => void) | undefined;
  readonly #stops: (() => void)[];

  constructor(
    readonly caller: Caller,
    readonly teller: Teller,
    onClose: () => void,
  ) {
    this.#stops = [
      onClose,
      caller.session.subscribe(() => this.#stir()),
      systemClock.after(caller.gate.limits.maxStreamMs, () => this.close()),
    ];
  }

  /** Lets a run outlive the request, and ends the stream if the run breaks down. */
  drive(run: Promise<void>): void {
    this.caller.gate.detach(this.caller.session, run);
    run.catch((error: unknown) => {
      this.#fault = serverFault(codeOf(error) ?? "server_error");
      this.#stir();
    });
  }

  close(): void {
    this.#closed = true;
    for (const stop of this.#stops.splice(0)) stop();
    this.#stir();
  }

  async *told(): AsyncGenerator<Told> {
    try {
      yield { type: "start", id: this.teller.id };
      yield* this.#follow();
    } catch (error) {
      yield* this.teller.fail(this.caller.gate.refusal(error).error);
    } finally {
      this.close();
    }
  }

  async *#follow(): AsyncGenerator<Told> {
    const { teller } = this;
    const { journal, driver, id } = this.caller.session;
    const { hash } = journal.fold.start!;
    while (!this.#closed && !this.#fault) {
      // The id may have been deleted and taken by someone else since the caller was let in.
      if (journal.fold.start?.hash !== hash) throw notFound(id);
      this.#changed = false;
      const news = teller.news();
      const claimable = this.#atRest() ? this.#claimable() : undefined;
      if (claimable?.length === 0) news.push(...teller.rest());
      // Nothing leaves the process that a power cut could take back.
      await journal.flush();
      yield* news;

      if (claimable?.length === 0) return;
      if (claimable && !this.#closed) {
        // The driver sees to the deadline, or goes on from a refusal.
        const drive = () => this.drive(driver.rest());
        const claimed = await claimAll(this.caller, claimable).finally(drive);
        if (claimed.length > 0) return yield* await this.#hand(claimed);
      }
      if (!(await this.#change())) yield { type: "heartbeat" };
    }
    yield* teller.fail(this.#fault ?? EXPIRED);
  }

  async #hand(claimed: readonly Call[]): Promise<Told[]> {
    const { teller } = this;
    // A call may have been cancelled since its claim.
    const live = claimed.filter((call) => teller.fold.call(call.id) === call);
    const told = [...teller.news(), ...teller.hand(live), ...teller.rest(live.map(({ id }) => id))];
    await this.caller.session.journal.flush();
    return told;
  }

  #atRest(): boolean {
    const { fold, turn, held } = this.teller;
    const { loop } = this.caller.session;
    if (turn.end) return turn.end !== loop.retry;
    const due = fold.due(turn.index);
    // A client cannot post the result of a call that it holds until this stream has ended.
    const holds = (call: Call) => isClaimed(call) && held.calls.get(call.id) === "handed";
    if (due.some(holds)) return due.every((call) => isBlocked(call) || isClaimed(call));
    return fold.isWaiting(turn.index) && !loop.hasWork;
  }

  #claimable(): Call[] {
    const due = this.teller.fold.due(this.teller.index);
    // Behind an approval, a result would be held back while its deadline ran.
    if (due.some(({ status }) => status !== "awaiting_handler")) return [];
    return due.filter(({ manifest }) => manifest?.venue === "client");
  }

  /** Whether anything changed before a heartbeat was due. */
  async #change(): Promise<boolean> {
    if (this.#changed || this.#closed) return true;
    let stop = () => {};
    await new Promise<void>(
      (resolve) => (stop = systemClock.after(HEARTBEAT_MS, (this.#wake = resolve))),
    );
    stop();
    return this.#changed;
  }

  #stir(): void {
    this.#changed = true;
    this.#wake?.();
  }
}
