import { sha256 } from "#platform";

const HASH_LENGTH = 6;
/** The narrowest limit among providers. */
const MAX_NAME_LENGTH = 64;

/**
 * Wire names for one list of tools. A name that the provider accepts is kept. Any other has its
 * odd characters replaced, and gains a hash if it would be too long or the same as another.
 * It is not `wireName`, which must hash every odd name, since the fold undoes it with no such list.
 */
export class ToolNames {
  readonly #wire = new Map<string, string>();
  readonly #real = new Map<string, string>();
  readonly #maxLength: number;

  constructor(tools: readonly { readonly name: string }[], maxLength = MAX_NAME_LENGTH) {
    this.#maxLength = maxLength;
    const names = tools.map(({ name }) => name);
    // Names that need no alias claim theirs first, and the order of the list decides nothing.
    const odd = names.filter((name) => !this.#fits(name)).sort();
    for (const name of [...names.filter((name) => this.#fits(name)), ...odd]) {
      const wire = this.toWire(name);
      this.#wire.set(name, wire);
      this.#real.set(wire, name);
    }
  }

  /** History may name a tool that is not on offer. It never gets the name of one that is. */
  toWire(name: string): string {
    const known = this.#wire.get(name);
    if (known !== undefined) return known;
    const plain = name.replaceAll(/[^\w-]/g, "_");
    let wire = plain;
    for (let salt = 0; !this.#fits(wire) || this.#real.has(wire); salt++) {
      const hash = sha256(`${salt} ${name}`).slice(0, HASH_LENGTH);
      wire = `${plain.slice(0, this.#maxLength - HASH_LENGTH - 1)}_${hash}`;
    }
    return wire;
  }

  /** A name that was not on offer is passed on as it is, for policy to judge. */
  fromWire(wire: string): string {
    return this.#real.get(wire) ?? wire;
  }

  #fits(name: string): boolean {
    return name.length <= this.#maxLength && /^[\w-]+$/.test(name);
  }
}

/** Wire ids for one conversation. Given the same calls in order, it gives the same ids. */
export class CallIds {
  readonly #wire = new Map<string, string>();
  readonly #taken = new Set<string>();

  /**
   * An id that this provider issued is used again, since its reasoning may refer to it, unless it
   * is blank or taken. Any other is nine letters and digits, the narrowest shape that is demanded.
   */
  assign(id: string, issued: unknown): string {
    let wire = isUsableId(issued) ? issued : undefined;
    for (let salt = 0; wire === undefined || this.#taken.has(wire); salt++) {
      wire = sha256(`${salt} ${id}`).slice(0, 9);
    }
    this.#taken.add(wire);
    this.#wire.set(id, wire);
    return wire;
  }

  of(id: string): string {
    return this.#wire.get(id) ?? this.assign(id, undefined);
  }
}

export const isUsableId = (id: unknown): id is string =>
  typeof id === "string" && /^[\w.:-]{1,128}$/.test(id);
