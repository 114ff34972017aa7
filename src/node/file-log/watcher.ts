import { readdirSync, statSync, watch, type FSWatcher } from "node:fs";
import { basename, join } from "node:path";
import type { LogChange } from "../../core/log/event-log.js";
import { Listeners } from "../../core/log/listeners.js";
import { EXTENSION, ifPresent, sessionOf } from "./disk.js";

const POLL_MS = 200;

/**
 * Tells subscribers of changes to a directory's sessions. It polls while the directory cannot be
 * watched: before it exists, or when the system has no watches left. It keeps no process alive.
 */
export class Watcher {
  readonly #listeners = new Listeners();
  #watcher: FSWatcher | undefined;
  #timer: NodeJS.Timeout | undefined;

  /** `isOwn` says whether a session's file is just as an append that was announced left it. */
  constructor(
    private readonly directory: string,
    private readonly isOwn: (session: string) => boolean,
  ) {}

  subscribe(listener: (change: LogChange) => void, session: string | undefined): () => void {
    const remove = this.#listeners.add(listener, session);
    if (!this.#watcher && !this.#timer && !this.#watch()) this.#poll(this.#survey());
    return () => {
      remove();
      if (this.#listeners.empty) this.#stop();
    };
  }

  announce(change: LogChange): void {
    this.#listeners.emit(change);
  }

  #watch(): boolean {
    try {
      this.#watcher = watch(this.directory, { persistent: false }, (_, name) => {
        // The directory's own name means that it was removed or moved, which ends the watch.
        if (name === null || name === basename(this.directory)) this.#restart();
        else this.#changed(sessionOf(name));
      }).on("error", () => this.#restart());
      return true;
    } catch {
      return false;
    }
  }

  #restart(): void {
    this.#stop();
    this.#poll(new Map());
    // A directory that was moved away took its sessions along, with no event for any of them.
    for (const session of this.#listeners.sessions) this.#changed(session);
  }

  #stop(): void {
    this.#watcher?.close();
    clearTimeout(this.#timer);
    this.#watcher = this.#timer = undefined;
  }

  #changed(session: string | undefined): void {
    if (session !== undefined && !this.isOwn(session)) this.announce({ session });
  }

  #poll(before: Map<string, string>): void {
    this.#timer = setTimeout(() => {
      this.#timer = undefined;
      const watching = this.#watch();
      const now = this.#survey();
      if (!watching) this.#poll(now);
      for (const session of new Set([...before.keys(), ...now.keys()])) {
        if (before.get(session) !== now.get(session)) this.#changed(session);
      }
    }, POLL_MS).unref();
  }

  /** A stamp for each session, which changes when its file does. */
  #survey(): Map<string, string> {
    const stamps = new Map<string, string>();
    try {
      for (const session of readdirSync(this.directory).map(sessionOf)) {
        const stat =
          session && ifPresent(() => statSync(join(this.directory, session + EXTENSION)));
        if (stat) stamps.set(session, `${stat.ino} ${stat.size} ${stat.mtimeMs}`);
      }
    } catch {
      // A directory that cannot be read has nothing to announce; reads and appends report why.
    }
    return stamps;
  }
}
