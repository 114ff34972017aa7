import { sameJson } from "../json/canonical.js";
import type { Lease } from "../log/event-log.js";
import { ControlError } from "../model/errors.js";
import type { EventBody } from "../model/event.js";
import { toolRef } from "../model/manifest.js";
import type { Fold } from "../state/fold.js";
import { callResultOf } from "./call-result.js";
import { resultOf } from "../state/snapshot.js";
import type { RunResult, SessionState } from "../state/types.js";
import {
  approvalEvent,
  assertAsking,
  assertInDoubt,
  notFound,
  readContent,
  readKey,
  readWord,
  repeatOf,
  settlementEvent,
} from "./commands.js";
import { Driver } from "./driver.js";
import { unsupported, type Journal } from "./journal.js";
import { Loop } from "./loop.js";
import type { Setup } from "./options.js";
import { needsClassifying, nextPolicy } from "./pin.js";
import { nameCalls, readCall } from "./proposed-call.js";
import type { ApproveOptions, Session } from "./session.js";

const ignore = () => {};

/** A session that is driven in this process. Each command appends its event, then drives to rest. */
export class LocalSession implements Session {
  readonly loop: Loop;
  readonly journal: Journal;
  readonly #driver: Driver;
  /** Commands are admitted one at a time, in the order in which they were given. */
  #admissions: Promise<unknown> = Promise.resolve();

  constructor(
    readonly id: string,
    readonly setup: Setup,
  ) {
    this.loop = new Loop(
      setup,
      id,
      (holding) => void (holding ? setup.kept.add(this) : setup.kept.delete(this)),
    );
    this.journal = this.loop.journal;
    this.#driver = new Driver(this.loop);
  }

  get state(): SessionState {
    return this.journal.state;
  }

  subscribe: Session["subscribe"] = (listener) => this.journal.subscribe(listener);

  events: Session["events"] = () => this.journal.events();

  send: Session["send"] = async (given, options) => {
    const message = {
      type: "message",
      key: readKey(options?.key),
      content: readContent(given),
    } as const;
    if (!this.setup.proposer)
      throw new ControlError(
        "invalid_argument",
        "Give the runner a proposer before you send messages.",
      );
    const { turn, rest } = await this.#admit(async (fold) => {
      const earlier = repeatOf(fold, message);
      if (earlier !== undefined) return { turn: earlier, rest: this.#driver.rest() };
      if (this.#driver.current && this.loop.hasWork) throw busy();
      await this.#driver.current?.catch(ignore);

      const policy = needsClassifying(this.setup, fold)
        ? undefined
        : await nextPolicy(this.setup, fold);
      const lease = await this.#driver.lease();
      const appended = await this.#append(lease, message, (current) => {
        // With the lease in hand, a run that looks live has lost its driver, and is superseded.
        if (!lease && current.status === "running") throw busy();
        const index = current.turns.items.length;
        if (policy && policy.digest === current.policy?.digest)
          return [{ ...message, policy: policy.digest }];
        return policy ? [message, { type: "policy", turn: index, ...policy }] : [message];
      });
      return { turn: appended, rest: this.#driver.rest(lease) };
    });
    await rest;
    return this.#result(turn);
  };

  resume: Session["resume"] = async () => {
    const { rest } = await this.#admit(({ modelTurn }) => {
      const failed = modelTurn?.end?.status === "failed";
      this.loop.retry = failed ? modelTurn.end : undefined;
      this.journal.show({ retrying: failed, fault: undefined });
      return { rest: this.#driver.rest() };
    });
    await rest.finally(() => {
      this.loop.retry = undefined;
      this.journal.show({ retrying: false });
    });
    return this.#result();
  };

  approve: Session["approve"] = (id, options) => this.#answer(id, true, options);

  deny: Session["deny"] = (id, options) => this.#answer(id, false, options);

  cancel: Session["cancel"] = async (options = {}) => {
    const { key, by } = readWord(options);
    const event = { type: "end", key, status: "cancelled", reason: "cancelled", by } as const;
    const turn = await this.#admit(() =>
      this.#append(undefined, event, (fold) =>
        fold.open.size > 0 || fold.modelTurn?.end?.status === "failed" ? [event] : [],
      ),
    );
    if (!this.loop.hasWork) await this.#driver.current?.catch(ignore);
    await this.journal.flush();
    return this.#result(turn);
  };

  settle: Session["settle"] = async (id, options) => {
    await this.#admit((fold) => {
      const event = settlementEvent(fold, id, options);
      return this.#append(undefined, event, (current) => (assertInDoubt(current, id), [event]));
    });
    await this.#driver.rest();
    return this.#result();
  };

  provide: Session["provide"] = (tool) => {
    const { registry } = this.setup;
    if (typeof tool?.run !== "function")
      throw new ControlError("invalid_tool", "Provide a tool with a handler: tool.implement(run).");
    const ref = toolRef(tool.manifest);
    const contract = registry.lookup(tool.manifest);
    if (!contract)
      throw new ControlError(
        "unknown_tool",
        `${ref} is not installed. Put its contract in the registry first.`,
      );
    if (!sameJson(contract.manifest, tool.manifest)) {
      throw new ControlError(
        "invalid_tool",
        `${ref} differs from the registered one. Implement the same contract.`,
      );
    }
    const remove = this.loop.handlers.add(tool);
    const wake = () => {
      const { fold, overlay } = this.journal;
      if (
        this.#driver.current ||
        overlay.fault ||
        fold.unsupported ||
        fold.status !== "waiting" ||
        !this.loop.hasWork
      )
        return;
      // A failure shows in `state.fault`.
      this.#driver.rest().catch(ignore);
    };
    const unsubscribe = this.journal.subscribe(wake);
    wake();
    return () => {
      remove();
      unsubscribe();
    };
  };

  call: Session["call"] = async (tool, args, options) => {
    const key = readKey(options?.key);
    const { turn, rest } = await this.#admit(async (fold) => {
      const policy = await nextPolicy(this.setup, fold);
      const call = readCall(tool, args, policy.profile.maxInputBytes);
      const event = { type: "proposal", key, host: true, calls: [{ id: "", ...call }] } as const;
      const appended = await this.#append(undefined, event, (current) => {
        const proposal = { ...event, calls: nameCalls([call], current, this.setup.ids) };
        return policy.digest === current.policy?.digest
          ? [proposal]
          : [{ type: "policy", ...policy }, proposal];
      });
      return { turn: appended, rest: this.#driver.rest() };
    });
    await this.#untilOver(turn, rest);
    return callResultOf(this.journal.fold, turn);
  };

  async #answer(id: string, approved: boolean, options: ApproveOptions = {}): Promise<RunResult> {
    const { turn, rest } = await this.#admit(async (fold) => {
      const event = approvalEvent(fold, id, approved, options);
      const appended = await this.#append(
        undefined,
        event,
        (current) => (assertAsking(current, id), [event]),
      );
      return { turn: appended, rest: this.#driver.rest() };
    });
    await rest;
    return this.#result(turn);
  }

  #result(turn?: number): RunResult {
    if (!this.journal.fold.start) throw notFound(this.id);
    return resultOf(this.journal.fold, turn);
  }

  /** Runs a command's first part against the log as it now stands. */
  #admit<T>(command: (fold: Fold) => T | Promise<T>): Promise<T> {
    const result = this.#admissions.then(async () => {
      await this.journal.sync();
      const { start, unsupported: event } = this.journal.fold;
      if (event) throw unsupported(event);
      if (!start) throw notFound(this.id);
      if (this.loop.executions.holding) await this.loop.executions.deliver();
      return command(this.journal.fold);
    });
    this.#admissions = result.then(ignore, ignore);
    return result;
  }

  /** Appends a command unless its key is in the log, and gives the index of its turn. */
  async #append(
    lease: Lease | undefined,
    event: EventBody,
    build: (fold: Fold) => EventBody[],
  ): Promise<number> {
    let turn: number | undefined;
    try {
      await this.journal.commit((fold) => {
        if (!fold.start) throw notFound(this.id);
        turn = repeatOf(fold, event);
        return turn === undefined ? build(fold) : [];
      });
    } catch (error) {
      await lease?.release();
      throw error;
    }
    return turn ?? this.journal.fold.latestTurn?.index ?? -1;
  }

  /** Waits for one turn only, so that a steady stream of calls cannot hold up the first. */
  async #untilOver(turn: number, rest: Promise<void>): Promise<void> {
    let unsubscribe = ignore;
    const over = new Promise<void>((resolve) => {
      const check = () => {
        const { fold } = this.journal;
        const call = fold.due(turn)[0];
        const parked =
          fold.isWaiting(turn) &&
          (call?.status === "awaiting_approval" || !this.loop.canRun(call!));
        if ((!fold.open.has(turn) || parked) && this.loop.hasWork) resolve();
      };
      unsubscribe = this.journal.subscribe(check, { synced: true });
      check();
    });
    await Promise.race([rest, over]).finally(unsubscribe);
    await this.journal.flush();
  }
}

const busy = () =>
  new ControlError(
    "busy",
    "A run is going in this session. Wait for it with resume(), or cancel() it.",
  );
