import type { Lease } from "../log/event-log.js";
import { MAX_TIMEOUT_MS } from "../model/clock.js";
import { failureOf } from "../model/errors.js";
import type { EventBody } from "../model/event.js";
import { decideFinish } from "../policy/decide.js";
import { loneCall, nextAction, type Action, type Local } from "../policy/next.js";
import { loadExpressions } from "../profile/expressions.js";
import { unknownEvent } from "../state/call.js";
import type { Fold } from "../state/fold.js";
import type { Call, Turn } from "../state/types.js";
import type { AnyTool, ToolHandler } from "../tools/define.js";
import { decisionEvents, prepare, prepareAtOnce } from "./decision.js";
import { Executions } from "./executions.js";
import { Handlers } from "./handlers.js";
import { installedTool, type Gathered } from "./inputs.js";
import { Journal } from "./journal.js";
import type { Setup } from "./options.js";
import { classify, needsClassifying, nextPolicy } from "./pin.js";
import { nameCalls } from "./proposed-call.js";
import { sample } from "./sample.js";

/** Gives the events to append. `decide` gives a call's decision, and its dispatch if it can start. */
type Plan = (
  fold: Fold,
  at: number,
  decide: (call: Call, gathered: Gathered) => EventBody[],
) => readonly EventBody[];

/** The one loop: ask what is next, do it, append the result, and ask again. */
export class Loop implements Local {
  readonly journal: Journal;
  readonly executions: Executions;
  readonly handlers = new Handlers();
  retry: Turn["end"];

  /** Calls that are dispatched and start after the next flush, by id. */
  readonly #starting = new Map<string, () => void>();
  /** Tells whatever the loop is waiting for that the log has changed. */
  #wake: (() => void) | undefined;
  #failure: { readonly error: unknown } | undefined;

  constructor(
    readonly setup: Setup,
    id: string,
    onHolding: (holding: boolean) => void,
  ) {
    this.journal = new Journal(setup.log, id, setup.clock, () => {
      this.executions.sweep();
      this.#wake?.();
    });
    this.executions = new Executions(
      this.journal,
      (error) => {
        this.#failure = { error };
        this.#wake?.();
      },
      onHolding,
    );
  }

  /** Whether there is anything for a driver to do. */
  get hasWork(): boolean {
    return nextAction(this.journal.fold, this) !== undefined;
  }

  awaitedUntil(call: Call): number | undefined {
    if (this.#starting.has(call.id) || this.executions.has(call)) return Infinity;
    const deadline = call.dispatch?.deadline;
    return deadline !== undefined && this.setup.clock.now() < deadline ? deadline : undefined;
  }

  canRun(call: Call): boolean {
    // A tool that has changed will never get a handler, so its call goes on, to be refused.
    const tool = installedTool(this.setup, call);
    return !tool || Boolean(tool.run ?? this.handlers.find(call));
  }

  /** Runs until the session is at rest or the lease is lost. Throws only if storage fails. */
  async run(lease: Lease): Promise<void> {
    this.#failure = undefined;
    try {
      if (this.executions.holding) await this.executions.deliver();
      for (;;) {
        const action = nextAction(this.journal.fold, this);
        // Dispatched calls are seen to before anything else ends the run.
        if (this.#starting.size > 0 && (action?.type !== "decide" || lease.lost))
          await this.#start();
        else if (!action || lease.lost) return;
        else await this.#perform(action, lease);
        if (this.#failure) throw (this.#failure as { error: unknown }).error;
      }
    } finally {
      this.#starting.clear();
    }
  }

  #perform(action: Action, lease: Lease): Promise<unknown> {
    switch (action.type) {
      case "pin":
        return this.#pin(action.turn);
      case "propose":
        return this.#propose(action.turn, lease);
      case "finish":
        return this.#finish(action);
      case "decide":
        return this.#decide(action, lease);
      case "reconcile":
        return this.#reconcile(action);
      case "end":
        return this.journal.commit(
          (fold) => (fold.turns.items[action.turn.index] === action.turn ? [action.event] : []),
          true,
        );
      case "wait":
        return this.#changed(action.until);
    }
  }

  #pin(turn: Turn): Promise<void> {
    const { setup, journal } = this;
    return this.#forTurn(turn, async (abort) => {
      if (needsClassifying(setup, journal.fold)) {
        const event = await classify(setup, journal.fold, turn, abort);
        return (fold) => (fold.classification ? [] : [event]);
      }
      const policy = await nextPolicy(setup, journal.fold);
      return () => [{ type: "policy", turn: turn.index, ...policy }];
    });
  }

  #propose(turn: Turn, lease: Lease): Promise<void> {
    const { setup, journal } = this;
    const policy = turn.policy!;
    return this.#forTurn(turn, async (abort) => {
      const started = setup.clock.now();
      const reply = await sample(setup, journal, policy, abort);
      return (fold, at, decide) => {
        const calls = nameCalls(reply.calls, fold, setup.ids);
        const proposal: EventBody = { type: "proposal", ...reply, calls, elapsedMs: at - started };
        // Deciding now saves an append.
        const call = loneCall(fold, turn, calls);
        const gathered = call && !lease.lost && prepareAtOnce(setup, policy, call);
        return gathered ? [proposal, ...decide(call, gathered)] : [proposal];
      };
    });
  }

  #finish({ turn, step }: Extract<Action, { type: "finish" }>): Promise<void> {
    const policy = turn.policy!;
    return this.#forTurn(turn, async () => {
      await loadExpressions(policy.profile);
      return (fold, at) =>
        fold.steps.items[step.index] === step
          ? [{ type: "decision", call: null, ...decideFinish(fold, policy, step, at) }]
          : [];
    });
  }

  async #decide(
    { turn, call, more }: Extract<Action, { type: "decide" }>,
    lease: Lease,
  ): Promise<void> {
    const { setup, journal } = this;
    const policy = turn.policy!;
    const { revision } = journal.fold.ledger;
    const open = () => journal.fold.calls.items[call.index] === call;
    // What the constraints said holds for as long as no call starts, ends or is settled.
    const unchanged = () => open() && journal.fold.ledger.revision === revision;
    const prepared = await this.#while(open, (abort) =>
      prepare(setup, journal, policy, call, abort),
    );
    if (!prepared) return;

    await this.#commit(
      turn,
      (_fold, _at, decide) => (unchanged() && !lease.lost ? decide(call, prepared) : []),
      more,
    );
  }

  /** Appends a plan's events. A call that they dispatch starts after the next flush. */
  async #commit(turn: Turn, plan: Plan, more = false): Promise<void> {
    const { setup, journal } = this;
    const policy = turn.policy!;
    let dispatched: { id: string; tool?: AnyTool; handler: ToolHandler<never> } | undefined;
    await journal.commit(
      (fold, at) => {
        dispatched = undefined;
        return plan(fold, at, (call, gathered) => {
          const tool = installedTool(setup, call);
          const handler = this.handlers.find(call)?.run ?? tool?.run;
          const events = decisionEvents(
            fold,
            policy,
            call,
            gathered,
            at,
            handler && setup.executor,
          );
          if (events.at(-1)?.type === "dispatch")
            dispatched = { id: call.id, tool, handler: handler! };
          return events;
        });
      },
      // The last dispatch of a batch carries the flush, which saves the store a round trip.
      () => dispatched !== undefined && !more,
    );
    if (!dispatched) return;
    const { id, tool, handler } = dispatched;
    const { dispatch } = journal.fold.call(id)!;
    this.#starting.set(id, () => {
      const current = journal.fold.call(id);
      if (!current || current.dispatch !== dispatch) return;
      if (current.status === "running") this.executions.start(current, policy, tool, handler);
      else if (current.answer) this.executions.neverStarted(current);
    });
  }

  /** The only place where a handler is started, and it follows a flush. */
  async #start(): Promise<void> {
    await this.journal.flush();
    for (const [id, start] of this.#starting) {
      this.#starting.delete(id);
      start();
    }
  }

  async #reconcile({ turn, call }: Extract<Action, { type: "reconcile" }>): Promise<void> {
    const tool = installedTool(this.setup, call);
    if (tool?.reconcile) this.executions.start(call, turn.policy!, tool, tool.reconcile, true);
    else
      await this.journal.commit((fold) =>
        fold.calls.items[call.index] === call ? [unknownEvent(call)] : [],
      );
  }

  /** Does slow work for a turn. Its events count only if nobody has moved the turn on meanwhile. */
  async #forTurn(turn: Turn, work: (abort: AbortController) => Promise<Plan>): Promise<void> {
    const { journal } = this;
    const wanted = () => journal.fold.modelTurn === turn;
    const failed = (thrown: unknown): Plan => {
      const error = failureOf(thrown, "model_error");
      return (): EventBody[] => [
        { type: "end", turn: turn.index, status: "failed", reason: error.code, error },
      ];
    };
    try {
      const plan = await this.#while(wanted, (abort) => work(abort).catch(failed));
      if (plan)
        await this.#commit(turn, (fold, at, decide) => (wanted() ? plan(fold, at, decide) : []));
    } finally {
      if (journal.overlay.draft) journal.show({ draft: "" });
    }
  }

  /** Waits for work while it is wanted. After that it is aborted and left behind, not waited for. */
  #while<T>(
    wanted: () => boolean,
    work: (abort: AbortController) => Promise<T>,
  ): Promise<T | undefined> {
    const abort = new AbortController();
    return new Promise((resolve, reject) => {
      const wake = () => {
        if (wanted() && !this.#failure) return;
        this.#wake = undefined;
        abort.abort();
        resolve(undefined);
      };
      this.#wake = wake;
      work(abort).then((value) => {
        if (this.#wake === wake) this.#wake = undefined;
        resolve(value);
      }, reject);
    });
  }

  #changed(until: number): Promise<void> {
    const changed = new Promise<void>((resolve) => (this.#wake = resolve));
    if (until === Infinity) return changed;
    const { clock } = this.setup;
    return changed.finally(clock.after(Math.min(until - clock.now(), MAX_TIMEOUT_MS), this.#wake!));
  }
}
