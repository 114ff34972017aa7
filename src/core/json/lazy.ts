const SOURCE = Symbol("source");

type Getters<Source, Lazy> = { readonly [Key in keyof Lazy]: (source: Source) => Lazy[Key] };

/**
 * Gives a function that adds properties to an object which are computed when read, and which a
 * spread copies like any other. A literal with getters does the same, but in V8 each such literal
 * has a hidden class of its own, which costs more than the rest of a step.
 */
export function lazily<Source, Lazy>(
  getters: Getters<Source, Lazy> & Record<string, (source: Source) => unknown>,
) {
  const descriptors = Object.entries<(source: Source) => unknown>(getters).map(([key, get]) => {
    function read(this: { [SOURCE]: Source }) {
      return get(this[SOURCE]);
    }
    return [key, { enumerable: true, get: read }] as const;
  });
  return <Eager extends object>(object: Eager, source: Source): Eager & Readonly<Lazy> => {
    Object.defineProperty(object, SOURCE, { value: source });
    for (const [key, descriptor] of descriptors) Object.defineProperty(object, key, descriptor);
    return object as Eager & Lazy;
  };
}
