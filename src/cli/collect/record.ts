// The record of what dcapi has put into a results folder: JSON lines, appended during a collect and compacted after it.
import fs from 'node:fs';
import * as v from 'valibot';
import { DcapiError } from '../../errors.js';
import { readText, replaceFile, unlink } from '../../support/files.js';
import { STATE_DIR } from './paths.js';

/** What the record names gets deleted, so it must never point out of the folder. */
export function isInside(name: string): boolean {
  return !/(^|\/)\.{0,2}(\/|$)/.test(name);
}

const Name = v.pipe(v.string(), v.check(isInside));

const Entry = v.object({
  /** Equal for every version of a row. Null for a command that has neither a key nor a row. */
  row: v.nullable(v.string()),
  unit: v.string(),
  /** The run that the files come from. Null if they are not the whole of one. */
  run: v.nullable(v.string()),
  tag: v.nullable(v.string()),
  label: v.string(),
  /** Only where `row` is null: the command line, and the declared outputs that are globs. */
  command: v.optional(v.object({ line: v.string(), globs: v.array(v.string()) })),
  collectedAt: v.number(),
  /** Null in the flat layout. */
  folder: v.nullable(Name),
  outputs: v.array(Name),
  /** What is replaced as a whole: the row's folder, or each of its outputs. */
  places: v.array(Name),
  /** Every file and directory in those places, as a byte path and a fingerprint. */
  files: v.array(v.tuple([Name, v.string()])),
});
export type Entry = v.InferOutput<typeof Entry>;

const Swap = v.object({
  id: v.number(),
  /** Its places are staged already. */
  next: Entry,
  /** The places to vacate first. */
  vacate: v.array(Name),
});
export type Swap = v.InferOutput<typeof Swap>;

const Line = v.union([v.object({ id: v.number(), entry: v.nullable(Entry) }), v.object({ swap: Swap })]);
type Line = v.InferOutput<typeof Line>;

export class CollectRecord {
  readonly entries = new Map<number, Entry>();
  /** Begun and not finished, as after a kill. */
  pending: Swap | undefined;
  readonly #temporary: string;
  #fd: number | undefined;

  constructor(private readonly file: string) {
    this.#temporary = `${file}.new`;
    // What follows the last line feed is nothing, or a write that was cut short.
    const lines = (readText(file) ?? '').split('\n').slice(0, -1);
    for (const [index, text] of lines.entries()) this.#apply(this.#parse(text, index + 1));
  }

  begin(swap: Swap): void {
    this.#append({ swap });
  }

  /** Also ends the pending swap. */
  set(id: number, entry: Entry | null): void {
    this.#append({ id, entry });
  }

  close(): void {
    if (this.#fd === undefined) unlink(this.#temporary);
    else {
      fs.closeSync(this.#fd);
      this.#compact();
    }
  }

  #append(line: Line): void {
    if (this.#fd === undefined) {
      // A new file has no torn last line, and is ours to write.
      this.#compact();
      this.#fd = fs.openSync(this.file, 'a');
    }
    fs.writeFileSync(this.#fd, `${JSON.stringify(line)}\n`);
    this.#apply(line);
  }

  #apply(line: Line): void {
    this.pending = 'swap' in line ? line.swap : undefined;
    if ('swap' in line) return;
    if (line.entry) this.entries.set(line.id, line.entry);
    else this.entries.delete(line.id);
  }

  #compact(): void {
    const lines: Line[] = [...this.entries].map(([id, entry]) => ({ id, entry }));
    if (this.pending) lines.push({ swap: this.pending });
    unlink(this.#temporary);
    replaceFile(this.file, lines.map((line) => `${JSON.stringify(line)}\n`).join(''), this.#temporary);
  }

  #parse(text: string, number: number): Line {
    try {
      return v.parse(Line, JSON.parse(text));
    } catch (cause) {
      const message = `${this.file}:${number} is damaged. Collect into another folder, or delete ${STATE_DIR} to let dcapi replace files of the same names.`;
      throw new DcapiError('DAMAGED', message, { cause });
    }
  }
}
