// An event starts with a header such as `005 (123.000.000) 2026-03-04 05:06:07`. Old logs write the date as `03/04`.
// The time may have a fraction of a second, and a final `Z` for UTC.
import type { UserLogEvent } from './event.js';
import { isDigit, type Scanner } from './scanner.js';

const MINUTE = /(?:\d{4}-\d\d-|\d\d\/)\d\d[ T]\d\d:\d\d(?=:)/y;
const SPACE = 0x20;
const OPEN = 0x28;
const CLOSE = 0x29;
const DOT = 0x2e;
const COLON = 0x3a;
const LETTER_Z = 0x5a;

/** Reads event headers. Parsing a date is slow, so it remembers the minute of the last one. */
export class HeaderReader {
  #minute: Buffer | undefined;
  #utc = false;
  #startOfMinute: number | undefined;

  /** Returns an event without details and moves past its header. Returns undefined if no header comes next. */
  read(scanner: Scanner): UserLogEvent | undefined {
    const start = scanner.at;
    const code = scanner.digits();
    if (scanner.at !== start + 3 || !scanner.accept(SPACE) || !scanner.accept(OPEN)) return undefined;
    const cluster = integerBefore(scanner, DOT);
    const proc = integerBefore(scanner, DOT);
    const subproc = integerBefore(scanner, CLOSE);
    if (Number.isNaN(cluster + proc + subproc) || !scanner.accept(SPACE)) return undefined;
    const time = this.#readTime(scanner);
    return time && { code, cluster, proc, subproc, time };
  }

  #readTime(scanner: Scanner): Date | undefined {
    const minute = this.#readMinute(scanner);
    if (!minute || !scanner.accept(COLON)) return undefined;
    const start = scanner.at;
    const seconds = scanner.digits();
    if (scanner.at < start + 2) return undefined;
    const fraction = readFraction(scanner);
    const utc = scanner.accept(LETTER_Z);
    if (this.#startOfMinute === undefined || utc !== this.#utc) {
      this.#startOfMinute = startOfMinute(minute.toString('latin1') + (utc ? 'Z' : ''));
      this.#utc = utc;
    }
    return new Date(this.#startOfMinute + Math.round((seconds + fraction) * 1000));
  }

  /** Reads the stamp up to its minutes, and returns those bytes. */
  #readMinute(scanner: Scanner): Buffer | undefined {
    if (this.#minute && scanner.acceptAll(this.#minute)) return this.#minute;
    const start = scanner.at;
    if (!scanner.find(MINUTE)) return undefined;
    this.#minute = scanner.bytes.subarray(start, scanner.at);
    this.#startOfMinute = undefined;
    return this.#minute;
  }
}

function integerBefore(scanner: Scanner, separator: number): number {
  const value = scanner.integer();
  return scanner.accept(separator) ? value : Number.NaN;
}

function readFraction(scanner: Scanner): number {
  if (scanner.peek() !== DOT || !isDigit(scanner.peek(1))) return 0;
  const start = ++scanner.at;
  return scanner.digits() / 10 ** (scanner.at - start);
}

/** A stamp without a year gets the latest year that does not put it more than a day into the future. */
function startOfMinute(stamp: string): number {
  const iso = stamp.replace(' ', 'T').replace('/', '-');
  if (stamp[2] !== '/') return Date.parse(iso);
  const tomorrow = new Date(Date.now() + 86_400_000);
  let year = tomorrow.getFullYear();
  if (Date.parse(`${year}-${iso}`) > tomorrow.getTime()) year -= 1;
  if (stamp.startsWith('02/29')) year -= year % 4;
  return Date.parse(`${year}-${iso}`);
}
