/** An overwritten item. Each links to the next, so only snapshots keep old ones alive. */
interface Undo<T> {
  readonly index: number;
  readonly item?: T;
  next?: Undo<T>;
}

/** A list that changes in O(1), and of which an immutable snapshot is also taken in O(1). */
export class VersionedList<T> {
  readonly items: T[] = [];
  #undo: Undo<T> = { index: -1 };
  #snapshot: (() => readonly T[]) | undefined;
  #watched = false;

  push(item: T): void {
    this.items.push(item);
    this.#snapshot = undefined;
  }

  set(index: number, item: T): void {
    if (this.#watched) this.#undo = this.#undo.next = { index, item: this.items[index] };
    this.items[index] = item;
    this.#snapshot = undefined;
  }

  /** A function that gives the list as it is now, however much later it is called. */
  snapshot(): () => readonly T[] {
    if (this.#snapshot) return this.#snapshot;
    this.#watched = true;
    const { length } = this.items;
    let since: Undo<T> | undefined = this.#undo;
    let copy: T[] | undefined;
    return (this.#snapshot = () => {
      if (copy) return copy;
      copy = this.items.slice(0, length);
      const later: Undo<T>[] = [];
      for (let undo = since?.next; undo; undo = undo.next) later.push(undo);
      for (const { index, item } of later.reverse()) if (index < length) copy[index] = item!;
      since = undefined;
      return Object.freeze(copy);
    });
  }
}
