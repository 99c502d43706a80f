import { StringDecoder } from 'node:string_decoder';
import { DcapiError } from '../errors.js';
import { readBody } from './body.js';
import type { UserLogEvent } from './event.js';

const HEADER = /\d{3} \(-?\d+\.-?\d+\.-?\d+\) (?:\d{4}-\d\d-|\d\d\/)\d\d[ T]\d\d:\d\d:\d\d(?:\.\d+)?Z?/y;
// As for HTCondor's own reader, the last line of a log needs no line feed.
const DOTS = /\.\.\.[ \t\r]*(?:\n|$)/y;
const NEXT_HEADER = /\d{3} \(-?\d+\./y;
const OTHER_FORMAT = /^\s*(?:(<c>|<\?xml)|[[{]\s*["{])/;
const SPACE = 0x20;
const MINUS = 0x2d;
const DOT = 0x2e;
const ZERO = 0x30;
const BOM = 0xfeff;
const LONGEST_EVENT = 2 ** 22;

/** The complete events of a user log in HTCondor's text format. */
export function parseUserLog(text: string): UserLogEvent[] {
  return new UserLogParser().push(text);
}

/** Takes a user log in pieces, cut anywhere, and gives each event once it is complete. */
export class UserLogParser {
  #decoder: StringDecoder | undefined;
  #rest = '';
  #started = false;
  #at = 0;
  #minute = { stamp: 'none', zone: '', start: 0 };

  push(piece: string | Uint8Array): UserLogEvent[] {
    // `join` makes one flat string, which is faster to walk than the rope that `+` makes.
    const text = [this.#rest, typeof piece === 'string' ? piece : this.#decode(piece)].join('');
    if (!this.#started) refuseOtherFormats(text);
    const events: UserLogEvent[] = [];
    let start = 0;
    for (let end = text.indexOf('\n'); end >= 0; end = text.indexOf('\n', Math.max(end + 1, start))) {
      const first = text.charCodeAt(end + 1);
      if (first === DOT && isAt(DOTS, text, end + 1)) {
        const event = this.#read(text, start, end);
        if (event) events.push(event);
        start = DOTS.lastIndex;
        this.#started = true;
      } else if (first >= ZERO && first <= ZERO + 9 && isAt(NEXT_HEADER, text, end + 1)) {
        // A crash cut the last event short, and it is dropped.
        start = end + 1;
      }
    }
    this.#rest = text.length - start > LONGEST_EVENT ? '' : text.slice(start);
    return events;
  }

  #decode(bytes: Uint8Array): string {
    this.#decoder ??= new StringDecoder();
    return this.#decoder.write(bytes);
  }

  #read(text: string, start: number, end: number): UserLogEvent | undefined {
    this.#at = start;
    while (text.charCodeAt(this.#at) <= SPACE || text.charCodeAt(this.#at) === BOM) this.#at += 1;
    if (this.#at >= end || !isAt(HEADER, text, this.#at)) return undefined;
    const bodyStart = HEADER.lastIndex;
    const code = this.#integer(text, ' (');
    const cluster = this.#integer(text, '.');
    const proc = this.#integer(text, '.');
    const subproc = this.#integer(text, ') ');
    const event: UserLogEvent = { code, cluster, proc, subproc, time: this.#time(text, bodyStart) };
    readBody(event, text.slice(bodyStart, end));
    return event;
  }

  /** Reads a number that `HEADER` has vouched for, and steps over what follows it. */
  #integer(text: string, follower: string): number {
    const sign = text.charCodeAt(this.#at) === MINUS ? -1 : 1;
    let at = this.#at + Number(sign < 0);
    let value = 0;
    for (let digit = text.charCodeAt(at) - ZERO; digit >= 0 && digit <= 9; digit = text.charCodeAt(++at) - ZERO)
      value = value * 10 + digit;
    this.#at = at + follower.length;
    return value && sign * value;
  }

  #time(text: string, end: number): Date {
    const zone = text[end - 1] === 'Z' ? 'Z' : '';
    if (zone !== this.#minute.zone || !text.startsWith(this.#minute.stamp, this.#at)) {
      const stamp = text.slice(this.#at, this.#at + (text[this.#at + 2] === '/' ? 11 : 16));
      this.#minute = { stamp, zone, start: startOfMinute(stamp + zone) };
    }
    this.#at += this.#minute.stamp.length + 1;
    const seconds = this.#integer(text, '');
    const fraction = text.charCodeAt(this.#at) === DOT ? Number(text.slice(this.#at, end - zone.length)) : 0;
    return new Date(this.#minute.start + Math.round((seconds + fraction) * 1000));
  }
}

// Tests and hand-read digits, because making match arrays and strings took most of the time.
function isAt(pattern: RegExp, text: string, at: number): boolean {
  pattern.lastIndex = at;
  return pattern.test(text);
}

function startOfMinute(stamp: string): number {
  const iso = stamp.replace(' ', 'T').replace('/', '-');
  if (stamp[2] !== '/') return Date.parse(iso);
  const tomorrow = new Date(Date.now() + 86_400_000);
  let year = tomorrow.getFullYear();
  if (Date.parse(`${year}-${iso}`) > tomorrow.getTime()) year -= 1;
  if (stamp.startsWith('02/29')) year -= year % 4;
  return Date.parse(`${year}-${iso}`);
}

function refuseOtherFormats(text: string): void {
  const match = OTHER_FORMAT.exec(text);
  if (!match) return;
  const format = match[1] ? 'XML' : 'JSON';
  throw new DcapiError('BAD_LOG', `This user log is in ${format}; only HTCondor's text format can be read.`);
}
