import { closeSync, fstatSync, statSync, type Stats } from "node:fs";

/**
 * An open file that closes when its last user is done. A lease holder keeps one between appends,
 * which saves system calls, and makes the kernel keep any write error for the next sync.
 */
export class Descriptor {
  #users = 1;
  /** The file as it was when this was opened or last reused. */
  stat: Stats;

  constructor(readonly fd: number) {
    try {
      this.stat = fstatSync(fd);
    } catch (error) {
      closeSync(fd);
      throw error;
    }
  }

  /** Adds a user, unless `path` no longer names this file. */
  reuse(path: string): this | undefined {
    const stat = statSync(path, { throwIfNoEntry: false });
    if (stat?.ino !== this.stat.ino) return undefined;
    this.stat = stat;
    this.#users++;
    return this;
  }

  done(): void {
    if (--this.#users === 0) closeSync(this.fd);
  }
}
