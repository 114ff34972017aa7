import { cleanJson, exactJson } from "../../json/bounded.js";
import { readContent, readJson } from "../../loop/commands.js";
import type { ApproveOptions, Session } from "../../loop/session.js";
import { systemClock } from "../../model/clock.js";
import { codeOf, failureOf } from "../../model/errors.js";
import { randomId } from "../../model/ids.js";
import { resultOf } from "../../state/snapshot.js";
import type { RunResult, SessionState } from "../../state/types.js";
import type { Reply, SessionCommand } from "../protocol.js";
import type { Follow, Follower } from "./follower.js";
import { PageTools } from "./page-tools.js";
import { Replica } from "./replica.js";
import { isPassing, persistently, refused, type Transport } from "./transport.js";

/** What all the sessions of one client share. */
export interface Link {
  readonly transport: Transport;
  readonly follower: Follower;
  readonly retryForMs: number;
}

/** After this long without news of a run, the server is asked to make sure that it has a driver. */
const NUDGE_MS = 3000;

const ignore = () => {};
const json = (value: unknown, what: string, read = exactJson) =>
  value === undefined ? undefined : readJson(value, what, Infinity, read);

/** A session that a server drives. Every command carries a key, so it can be sent until it lands. */
export class RemoteSession implements Session, Follow {
  readonly replica: Replica;
  /** Whether a cache has been attached. */
  cached = false;
  readonly #link: Link;
  readonly #tools: PageTools;
  /** Commands that wait for rest: each looks at the state, or is told to nudge the server. */
  readonly #waiters = new Set<{ check(): void; nudge(): void }>();
  #followers = 0;

  constructor(
    readonly id: string,
    link: Link,
  ) {
    this.#link = link;
    this.replica = new Replica(id);
    const check = () => this.#waiters.forEach((waiter) => waiter.check());
    this.#tools = new PageTools(
      this.replica,
      (command, patienceMs) => this.request(command, patienceMs),
      check,
    );
    this.replica.listeners.add(() => (this.#tools.tend(), check()));
  }

  get state(): SessionState {
    return this.replica.state;
  }

  subscribe: Session["subscribe"] = (listener) => {
    const entry = () => listener();
    const unfollow = this.#follow();
    this.replica.listeners.add(entry);
    return () => {
      if (this.replica.listeners.delete(entry)) unfollow();
    };
  };

  events: Session["events"] = async () => {
    await this.request({ type: "read" });
    return [...this.replica.events];
  };

  send: Session["send"] = async (content, { key = randomId() } = {}) =>
    this.#run({ type: "send", key, content: readContent(content) });

  resume: Session["resume"] = async () => {
    await this.request({ type: "read" });
    this.#tools.forgive();
    return this.#run({ type: "resume", retryAt: this.replica.serverHead });
  };

  approve: Session["approve"] = async (
    call,
    { key = randomId(), note, args }: ApproveOptions = {},
  ) =>
    this.#run({
      type: "approve",
      key,
      call,
      note,
      args: json(args, "The value of the edited arguments"),
    });

  deny: Session["deny"] = async (call, { key = randomId(), note } = {}) =>
    this.#run({ type: "deny", key, call, note });

  cancel: Session["cancel"] = async ({ key = randomId() } = {}) => {
    const { turn } = await this.request({ type: "cancel", key });
    return resultOf(this.replica.fold, turn);
  };

  settle: Session["settle"] = async (call, options) =>
    this.#run({
      type: "settle",
      call,
      key: options?.key ?? randomId(),
      ran: options?.ran,
      note: options?.note,
      output: json(options?.output, "The output", cleanJson),
    });

  call: Session["call"] = async (tool, args, { key = randomId() } = {}) => {
    const command = {
      type: "call",
      key,
      tool,
      args: json(args, "The value of the arguments"),
    } as const;
    const { turn } = await this.request(command);
    await this.#untilRest(turn);
    // Asked again by its key, since the events may not show the answer.
    return (await this.request(command)).result!;
  };

  provide: Session["provide"] = (tool) => {
    const remove = this.#tools.handlers.add(tool);
    const unsubscribe = this.subscribe(ignore);
    this.#tools.tend();
    return () => (remove(), unsubscribe());
  };

  /** Sends a command, and reads on until the replica has all that the server had when it answered. */
  async request(command: SessionCommand, patienceMs = this.#link.retryForMs): Promise<Reply> {
    const { replica, id: session } = this;
    const ask = async (body: SessionCommand) => {
      const reply = await persistently(
        this.#link.transport,
        () => ({ ...body, session, cursor: replica.cursor }),
        patienceMs,
      );
      const update = reply.update!;
      // A stream's draft is newer than any that a reply brings.
      const followsOn = replica.receive(
        update,
        body.type === "read" && patienceMs === 0 ? (update.draft?.text ?? "") : undefined,
      );
      return { reply, done: followsOn && replica.events.length > update.head };
    };
    const first = await ask(command);
    for (let { done } = first; !done;) ({ done } = await ask({ type: "read" }));
    return first.reply;
  }

  async poll(): Promise<void> {
    await this.request({ type: "read" }, 0);
  }

  reconnected(): void {
    for (const waiter of this.#waiters) waiter.nudge();
  }

  async #run(command: SessionCommand): Promise<RunResult> {
    const { turn } = await this.request(command);
    await this.#untilRest(turn, command.type === "resume" ? command.retryAt : undefined);
    return resultOf(this.replica.fold, turn);
  }

  /** Waits until the run, or this turn of it, is over or waits for something that this page lacks. */
  #untilRest(turn: number | undefined, retryAt?: number): Promise<void> {
    const { replica } = this;
    const atRest = () => {
      const { fold, caughtUp } = replica;
      // A retry logs nothing until the model has answered.
      if (!caughtUp || (replica.serverHead === retryAt && fold.modelTurn?.end?.status === "failed"))
        return false;
      return (
        (turn !== undefined && !fold.open.has(turn)) ||
        (fold.status !== "running" && !this.#tools.busy)
      );
    };
    this.#tools.tend();
    if (atRest()) return Promise.resolve();

    return new Promise((resolve, reject) => {
      const unfollow = this.#follow();
      let stopTimer = ignore;
      let nudging = false;
      const settle = (error?: unknown) => {
        if (!this.#waiters.delete(waiter)) return;
        stopTimer();
        unfollow();
        if (error) reject(error);
        else resolve();
      };
      const waiter = {
        check: () => {
          const { fault } = replica.overlay;
          if (fault && !isPassing(fault)) return settle(refused(fault));
          if (atRest()) return settle();
          stopTimer();
          stopTimer = systemClock.after(NUDGE_MS, waiter.nudge);
        },
        nudge: () => {
          if (nudging) return;
          nudging = true;
          this.request({ type: "resume", retryAt }).then(() => {
            nudging = false;
            if (this.#waiters.has(waiter)) waiter.check();
          }, settle);
        },
      };
      this.#waiters.add(waiter);
      waiter.check();
    });
  }

  #follow(): () => void {
    if (this.#followers++ === 0) this.#link.follower.add(this);
    return () => {
      if (--this.#followers === 0) this.#link.follower.remove(this);
    };
  }

  /** After opening from a cache: the server has the last word, and may say that there is no copy to keep. */
  confirm(command: SessionCommand): void {
    this.request(command).catch((error: unknown) => {
      if (codeOf(error) === "forbidden" || codeOf(error) === "session_not_found")
        this.replica.clear();
      this.replica.fail(failureOf(error, "unreachable"));
    });
  }
}
