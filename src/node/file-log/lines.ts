import { readSync } from "node:fs";

const CHUNK = 1 << 20;
const [TAB, LF, CR, SPACE] = [9, 10, 13, 32];
const BOM = Buffer.from("\ufeff");

/** Where a line is in its file, in bytes. */
export interface Span {
  readonly start: number;
  /** After its text, which excludes trailing white space. */
  readonly end: number;
  /** After its line break, or undefined if it has none. */
  readonly next: number | undefined;
}

/** The bytes from `start` to `end`, or fewer if the file is shorter. */
export function bytesAt(fd: number, start: number, end: number): Buffer {
  const buffer = Buffer.allocUnsafe(end - start);
  return buffer.subarray(0, readSync(fd, buffer, 0, buffer.length, start));
}

/**
 * Visits each line that starts between `from` and `size`. `chunk` holds the line, and begins at
 * byte `base` of the file. A BOM and a CR before the line break are no part of a line.
 */
export function eachLine(
  fd: number,
  from: number,
  size: number,
  visit: (span: Span, chunk: Buffer, base: number) => void,
): void {
  if (from >= size) return;
  let buffer = Buffer.allocUnsafe(Math.min(CHUNK, size - from));
  for (let base = from, last = false; !last;) {
    const length = readSync(fd, buffer, 0, Math.min(buffer.length, size - base), base);
    const chunk = buffer.subarray(0, length);
    last = length < buffer.length || base + length === size;
    let start = base === 0 && BOM.equals(chunk.subarray(0, BOM.length)) ? BOM.length : 0;
    const first = start;
    while (start < length) {
      const lineBreak = chunk.indexOf(LF, start);
      if (lineBreak < 0 && !last) break;
      const stop = lineBreak < 0 ? length : lineBreak;
      let end = stop;
      while (end > start && isBlank(chunk[end - 1])) end--;
      const next = lineBreak < 0 ? undefined : base + stop + 1;
      visit({ start: base + start, end: base + end, next }, chunk, base);
      start = stop + 1;
    }
    // An unfinished line is read again from its start, as a repair may be replacing it.
    if (start === first && !last) buffer = Buffer.allocUnsafe(buffer.length * 2);
    base += start;
  }
}

const isBlank = (byte: number | undefined) => byte === CR || byte === SPACE || byte === TAB;

export const textOf = (span: Span, chunk: Buffer, base: number) =>
  chunk.toString("utf8", span.start - base, span.end - base);
