// All output of a command. Unit names and JSON go to stdout. Progress and messages go to stderr.
import { once } from 'node:events';
import { styleText } from 'node:util';
import type { Status } from '../../index.js';
import { chunks } from '../../support/collections.js';
import type { CliErrorCode } from '../exit.js';
import { safe, safeLine, shortId } from './text.js';

const STATUSES_A_WRITE = 50;

type Stream = NodeJS.WriteStream;

export interface Failure {
  code: CliErrorCode;
  message: string;
  stderr?: string | undefined;
}

const COLOURS: Record<string, 'green' | 'red' | 'yellow' | 'cyan'> = {
  ok: 'green',
  failed: 'red',
  aborted: 'red',
  unknown: 'red',
  held: 'yellow',
  suspended: 'yellow',
  executing: 'cyan',
};

export class Output {
  #wrap: ((text: string, columns: number, options: object) => string) | undefined;
  #live: { (text: string): void; clear(): void; done(): void } | undefined;

  private constructor(readonly json: boolean) {}

  static async open(json: boolean): Promise<Output> {
    const output = new Output(json);
    if (!json && (process.stdout.isTTY || process.stderr.isTTY)) output.#wrap = (await import('wrap-ansi')).default;
    return output;
  }

  /** One line of JSON. */
  object(value: object): void {
    this.jsonText(JSON.stringify(value));
  }

  /** Lines that are JSON already. `JSON.stringify` lets the C1 control characters through. */
  jsonText(text: string): void {
    const json = text.replace(
      /[\x7f-\x9f\u2028\u2029]/g,
      (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`,
    );
    this.line(json);
  }

  /** `text` must be safe already. */
  line(text: string): void {
    if (process.stdout.isTTY) this.#live?.clear();
    process.stdout.write(`${text}\n`);
  }

  status(status: Status): void {
    this.statuses([status]);
  }

  statuses(all: readonly Status[]): void {
    for (const some of chunks(all, STATUSES_A_WRITE)) {
      if (this.json) this.jsonText(some.map((status) => JSON.stringify(status)).join('\n'));
      else this.line(some.map(({ name }) => safeLine(name)).join('\n'));
    }
  }

  /** Prose that is the command's answer, on stdout. */
  tell(text: string): void {
    this.line(this.#fold(safe(text), process.stdout));
  }

  /** A message for people, on stderr. It is left out under `--json`. */
  say(text: string): void {
    if (!this.json) this.warn(text);
  }

  warn(text: string): void {
    this.#live?.clear();
    process.stderr.write(
      `${this.json ? JSON.stringify({ warning: safe(text) }) : this.#fold(safe(text), process.stderr)}\n`,
    );
  }

  failure(error: Failure, about?: { name: string; id?: string } | { eventId: string }): void {
    if (this.json) this.object({ ...(about && ('name' in about ? { name: about.name } : about)), error });
    else this.warn(`${about && 'id' in about && about.id ? shortId({ id: about.id }) : 'dcapi'}: ${error.message}`);
  }

  /** Shows one line that later ones replace. False without a terminal. */
  async progress(text: string): Promise<boolean> {
    if (!process.stderr.isTTY || process.env.TERM === 'dumb' || this.json) return false;
    this.#live ??= (await import('log-update')).createLogUpdate(process.stderr, { showCursor: true });
    this.#live(text);
    return true;
  }

  endProgress(): void {
    this.#live?.clear();
  }

  colour(state: string, text: string = state): string {
    const wanted = process.stdout.isTTY && !process.env.NO_COLOR && process.env.TERM !== 'dumb';
    const colour = COLOURS[state];
    return wanted && colour ? styleText(colour, text, { validateStream: false }) : text;
  }

  /** Waits for a slow reader, so that output does not pile up in memory. */
  async drained(stream: Stream = process.stdout): Promise<void> {
    if (stream.writableNeedDrain && !stream.destroyed) await once(stream, 'drain').catch(() => {});
  }

  /** Wraps at the terminal's width, keeping each line's indent. A long path stays in one piece, to be copied. */
  #fold(text: string, { isTTY, columns }: Stream): string {
    const wrap = this.#wrap;
    if (!isTTY || !wrap) return text;
    return text.replace(/^( *)(.*)$/gm, (_, indent: string, rest: string) =>
      wrap(rest, Math.max(20, (columns || 80) - indent.length), {})
        .replace(/^\n/, '')
        .replace(/^/gm, indent),
    );
  }
}
