import { DcapiError } from '../errors.js';
import { readBody } from './body.js';
import type { UserLogEvent } from './event.js';

const HEADER = /(\d{3}) \((-?\d+)\.(-?\d+)\.(-?\d+)\) ((?:\d{4}-\d\d-|\d\d\/)\d\d[ T]\d\d:\d\d):(\d\d(?:\.\d+)?)(Z?)/y;
// An event ends at a line of three dots. One that was cut short by a crash ends at the next header, and is dropped.
// As for HTCondor's own reader, the last line needs no line feed.
const BOUNDARY = /\n(?:\.\.\.[ \t\r]*(?:\n|$)|(?=\d{3} \(-?\d+\.))/g;
const BLANKS = /[\s\0]*/y;
const OTHER_FORMAT = /^\s*(?:(<c>|<\?xml)|[[{]\s*["{])/;
const LONGEST_EVENT = 2 ** 22;

/** The complete events of a user log in HTCondor's text format. */
export function parseUserLog(text: string): UserLogEvent[] {
  return new UserLogParser().push(text);
}

/** Takes a user log in pieces, cut anywhere, and gives each event once it is complete. */
export class UserLogParser {
  #decoder: InstanceType<typeof TextDecoder> | undefined;
  #rest = '';
  #started = false;
  #minute = '';
  #minuteStart = 0;

  push(piece: string | Uint8Array): UserLogEvent[] {
    const text = this.#rest + (typeof piece === 'string' ? piece : this.#decode(piece));
    if (!this.#started) refuseOtherFormats(text);
    const events: UserLogEvent[] = [];
    let start = 0;
    BOUNDARY.lastIndex = 0;
    for (let boundary = BOUNDARY.exec(text); boundary; boundary = BOUNDARY.exec(text)) {
      const event = boundary[0].length > 1 && this.#read(text, start, boundary.index);
      if (event) events.push(event);
      start = BOUNDARY.lastIndex;
      this.#started = true;
    }
    this.#rest = text.length - start > LONGEST_EVENT ? '' : text.slice(start);
    return events;
  }

  #decode(bytes: Uint8Array): string {
    this.#decoder ??= new TextDecoder();
    return this.#decoder.decode(bytes, { stream: true });
  }

  #read(text: string, start: number, end: number): UserLogEvent | undefined {
    BLANKS.lastIndex = start;
    BLANKS.test(text);
    HEADER.lastIndex = BLANKS.lastIndex;
    const header = HEADER.exec(text);
    if (!header) return undefined;
    const minute = `${header[5]}${header[7]}`;
    if (minute !== this.#minute) [this.#minute, this.#minuteStart] = [minute, startOfMinute(minute)];
    const event: UserLogEvent = {
      code: Number(header[1]),
      cluster: Number(header[2]),
      proc: Number(header[3]),
      subproc: Number(header[4]),
      time: new Date(this.#minuteStart + Math.round(Number(header[6]) * 1000)),
    };
    readBody(event, text.slice(HEADER.lastIndex, end));
    return event;
  }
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
