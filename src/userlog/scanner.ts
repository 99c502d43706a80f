import { isAscii } from 'node:buffer';

const MINUS = 0x2d;
const ZERO = 0x30;

export function isDigit(byte: number): boolean {
  return byte >= ZERO && byte <= ZERO + 9;
}

/**
 * A position in a piece of a log. Numbers are read straight from the bytes, because match arrays and their strings
 * cost more than the matching does. Searches use a Latin-1 copy, which has the same offsets as the bytes.
 */
export class Scanner {
  readonly bytes: Buffer;
  readonly text: string;
  readonly #ascii: boolean;
  at = 0;
  /** Where the current event ends. `find` and `decodeRest` stop there. */
  end = 0;

  constructor(bytes: Buffer) {
    this.bytes = bytes;
    this.text = bytes.toString('latin1');
    this.#ascii = isAscii(bytes);
  }

  /** Returns the next byte, or one further ahead. Returns -1 past the end of the piece. */
  peek(ahead = 0): number {
    return this.bytes[this.at + ahead] ?? -1;
  }

  /** Moves past `byte` if it comes next. */
  accept(byte: number): boolean {
    if (this.peek() !== byte) return false;
    this.at += 1;
    return true;
  }

  /** Moves past `expected` if those bytes come next. */
  acceptAll(expected: Uint8Array): boolean {
    const { bytes, at } = this;
    const { length } = expected;
    for (let index = 0; index < length; index += 1) if (bytes[at + index] !== expected[index]) return false;
    this.at += length;
    return true;
  }

  /** Reads the digits that come next. Returns NaN if there are none. */
  digits(): number {
    const { bytes, at: start } = this;
    let at = start;
    let value = 0;
    for (let byte = bytes[at] ?? -1; isDigit(byte); byte = bytes[++at] ?? -1) value = value * 10 + (byte - ZERO);
    this.at = at;
    return at > start ? value : Number.NaN;
  }

  /** Reads digits that may have a minus sign before them. */
  integer(): number {
    return this.accept(MINUS) ? 0 - this.digits() : this.digits();
  }

  /** Skips everything up to the next digit, and reads the number that starts there. */
  nextNumber(): number {
    const { bytes, end } = this;
    let { at } = this;
    while (at < end && !isDigit(bytes[at] ?? -1)) at += 1;
    this.at = at;
    return this.digits();
  }

  /** Moves to the end of the next match of a global or sticky pattern, if the event has one. */
  find(pattern: RegExp): boolean {
    pattern.lastIndex = 0;
    if (!pattern.test(this.text.slice(this.at, this.end))) return false;
    this.at += pattern.lastIndex;
    return true;
  }

  /** Returns the rest of the event as UTF-8 text. */
  decodeRest(): string {
    return this.#ascii ? this.text.slice(this.at, this.end) : this.bytes.toString('utf8', this.at, this.end);
  }
}
