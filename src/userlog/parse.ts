import { DcapiError } from '../errors.js';
import { readBody } from './body.js';
import type { UserLogEvent } from './event.js';
import { HeaderReader } from './header.js';
import { isDigit, Scanner } from './scanner.js';

const START_OF_HEADER = /\d{3} \(-?\d+\./y;
const OTHER_FORMAT = /^\s*(?:(<c>|<\?xml)|[[{]\s*["{])/;
const HALF_A_CHARACTER = /[\ud800-\udbff]/;
const BOM = Buffer.from('\ufeff');
const DOTS = Buffer.from('...');
const NO_BYTES = new Uint8Array();
const TAB = 0x09;
const LINE_FEED = 0x0a;
const RETURN = 0x0d;
const SPACE = 0x20;
const DOT = 0x2e;
const LONGEST_EVENT = 2 ** 22;

/** Returns the complete events of a user log in HTCondor's text format. */
export function parseUserLog(text: string): UserLogEvent[] {
  return new UserLogParser().push(text);
}

/** Takes a user log in pieces, which may be cut anywhere, and returns each event once it is complete. */
export class UserLogParser {
  readonly #headers = new HeaderReader();
  /** The start of an event that is not complete yet. */
  #rest: Uint8Array = NO_BYTES;
  /** The first half of a surrogate pair, if the last string ended with one. */
  #surrogate = '';
  #started = false;

  push(piece: string | Uint8Array): UserLogEvent[] {
    // This copies the piece, so the caller may reuse its buffer.
    const scanner = new Scanner(Buffer.concat([this.#rest, typeof piece === 'string' ? this.#encode(piece) : piece]));
    const { bytes, text } = scanner;
    if (!this.#started) refuseOtherFormats(bytes);
    const events: UserLogEvent[] = [];
    let start = 0;
    for (let end = text.indexOf('\n'); end >= 0; end = text.indexOf('\n', Math.max(end + 1, start))) {
      scanner.at = end + 1;
      const first = scanner.peek();
      if (first === DOT && acceptClosingLine(scanner)) {
        const next = scanner.at;
        const event = this.#readEvent(scanner, start, end);
        if (event) events.push(event);
        start = next;
        this.#started = true;
      } else if (isDigit(first) && startsHeader(text, end + 1)) {
        // A header before the closing dots means that a crash cut the previous event short. That event is dropped.
        start = end + 1;
      }
    }
    this.#rest = bytes.length - start > LONGEST_EVENT ? NO_BYTES : bytes.subarray(start);
    return events;
  }

  #encode(piece: string): Buffer {
    const text = this.#surrogate + piece;
    this.#surrogate = HALF_A_CHARACTER.test(text.slice(-1)) ? text.slice(-1) : '';
    return Buffer.from(text.slice(0, text.length - this.#surrogate.length));
  }

  #readEvent(scanner: Scanner, start: number, end: number): UserLogEvent | undefined {
    scanner.at = start;
    scanner.end = end;
    while (scanner.at < end && !isDigit(scanner.peek())) {
      if (scanner.peek() <= SPACE) scanner.at += 1;
      else if (!scanner.acceptAll(BOM)) return undefined;
    }
    const event = this.#headers.read(scanner);
    if (event) readBody(event, scanner);
    return event;
  }
}

/** Moves past the line `...` that closes an event. HTCondor's own reader also accepts it without a line feed. */
function acceptClosingLine(scanner: Scanner): boolean {
  if (!scanner.acceptAll(DOTS)) return false;
  while (!scanner.accept(LINE_FEED) && scanner.at < scanner.bytes.length) {
    if (!scanner.accept(RETURN) && !scanner.accept(SPACE) && !scanner.accept(TAB)) return false;
  }
  return true;
}

function startsHeader(text: string, at: number): boolean {
  START_OF_HEADER.lastIndex = at;
  return START_OF_HEADER.test(text);
}

function refuseOtherFormats(bytes: Buffer): void {
  if (isDigit(bytes[0] ?? -1)) return;
  const match = OTHER_FORMAT.exec(bytes.toString());
  if (!match) return;
  const format = match[1] ? 'XML' : 'JSON';
  throw new DcapiError('BAD_LOG', `This user log is in ${format}; only HTCondor's text format can be read.`);
}
