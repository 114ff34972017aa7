import { sameJson } from "../json/canonical.js";
import { ControlError, ignore } from "../model/errors.js";
import { resultOf } from "../state/snapshot.js";
import type { RunResult, SessionState } from "../state/types.js";
import { Admissions, type Admitted } from "./admissions.js";
import { callResultOf } from "./call-result.js";
import { checked, notFound } from "./commands.js";
import { Driver } from "./driver.js";
import type { Journal } from "./journal.js";
import { Loop } from "./loop.js";
import type { Setup } from "./options.js";
import type { Session, SettleOptions } from "./session.js";

/** A session that is driven in this process. Each command is admitted, then waits for rest. */
export class LocalSession implements Session {
  readonly loop: Loop;
  readonly journal: Journal;
  readonly driver: Driver;
  /** A server answers as soon as a command is admitted, so it uses these directly. */
  readonly begin: Admissions;

  constructor(
    readonly id: string,
    readonly setup: Setup,
  ) {
    this.loop = new Loop(setup, id, (holding) => setup.kept[holding ? "add" : "delete"](this));
    this.journal = this.loop.journal;
    this.driver = new Driver(this.loop);
    this.begin = new Admissions(this.driver);
  }

  get state(): SessionState {
    return this.journal.state;
  }

  subscribe: Session["subscribe"] = (listener) => this.journal.subscribe(listener);
  events: Session["events"] = () => this.journal.events();
  send: Session["send"] = async (content, options) =>
    this.#finish(this.begin.send(content, checked("send", options)));
  resume: Session["resume"] = (options) =>
    this.#finish(this.begin.resume(() => options?.retry !== false));
  approve: Session["approve"] = async (id, options) =>
    this.#finish(this.begin.answer(id, true, checked("approve", options)));
  deny: Session["deny"] = (id, options) => this.#finish(this.begin.answer(id, false, options));
  cancel: Session["cancel"] = (options) => this.#finish(this.begin.cancel(options));
  settle: Session["settle"] = async (id, options) =>
    this.#finish(this.begin.settle(id, checked("settle", options) as SettleOptions));

  call: Session["call"] = async (tool, args, options) => {
    const { turn, rest } = await this.begin.call(tool, args, checked("call", options));
    await this.#untilOver(turn, rest);
    return callResultOf(this.journal.fold, turn);
  };

  provide: Session["provide"] = (tool) => {
    const { registry } = this.setup;
    const remove = this.loop.handlers.add(tool, (ref) => {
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
    });
    const wake = () => {
      const { fold, overlay } = this.journal;
      if (
        this.driver.current ||
        overlay.fault ||
        fold.unsupported ||
        fold.status !== "waiting" ||
        !this.loop.hasWork
      )
        return;
      // A failure shows in `state.fault`.
      this.driver.rest().catch(ignore);
    };
    const unsubscribe = this.journal.subscribe(wake);
    wake();
    return () => {
      remove();
      unsubscribe();
    };
  };

  async #finish(admitted: Promise<Admitted>): Promise<RunResult> {
    const { turn, rest } = await admitted;
    await rest;
    if (!this.journal.fold.start) throw notFound(this.id);
    return resultOf(this.journal.fold, turn);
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
