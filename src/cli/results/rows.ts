// Turns a unit into the rows of a table.
import path from 'node:path';
import { parametersOf } from '../../campaigns/parameters.js';
import { type Fields, Numeral, type Value } from '../../campaigns/value.js';
import { hasErrno, messageOf } from '../../errors.js';
import type { Result, Status } from '../../index.js';
import { lastStderrLine, stateWord } from '../output/text.js';
import { fillName, namesMatching, pathOf } from './output-names.js';
import { descriptionOf, placeholdersOf } from './parameters.js';
import { recordReader } from './records.js';

/** The columns that dcapi adds. */
export interface Own {
  id: string;
  tag: string | null;
  key?: string;
  command?: string;
  state: string;
  wallSeconds: Value;
  peakMemoryMb: Value;
  note: string | null;
}

export interface Row {
  own: Own;
  parameters: Fields;
  /** A record of each file, in the order of the `--read` options. */
  records: (Fields | undefined)[];
}

interface OutputFile {
  name: string;
  read(file: string, name: string): Fields[];
}

export class RowReader {
  /** The names for which some unit has had a file. */
  readonly found: Set<string> = new Set();
  /** How many successful units had a file that was missing or unreadable. */
  incomplete: number = 0;

  readonly #files: OutputFile[];

  constructor(names: string[]) {
    this.#files = names.map((name) => ({ name, read: recordReader(name) }));
  }

  rowsOf(status: Status): Row[] {
    const { result } = status;
    const parameters = parametersOf(status);
    const placeholders = placeholdersOf(status, parameters);
    const problems: string[] = [];
    // What a failed job wrote may be cut short, and would look like a result.
    const files = result?.ok ? this.#files.map((file) => this.#read(file, placeholders, result, problems)) : [];
    if (problems.length > 0) this.incomplete += 1;
    const own = ownColumns(status, problems);
    if (parameters.size === 0) Object.assign(own, Object.fromEntries([descriptionOf(status)]));
    return combine(files).map((records) => ({ own, parameters, records }));
  }

  #read({ name, read }: OutputFile, placeholders: Fields, result: Result, problems: string[]): Fields[] {
    const [filled = name, ...others] = namesMatching(path.posix.normalize(fillName(name, placeholders)), result);
    if (others.length > 0) {
      this.found.add(name);
      problems.push(`${name} matches ${others.length + 1} files, such as ${filled} and ${others[0]}`);
      return [];
    }
    const file = pathOf(filled, result);
    try {
      if (file !== undefined) {
        const records = read(file, filled);
        this.found.add(name);
        return records;
      }
    } catch (error) {
      // An output that has been deleted since was still the right name to ask for.
      if (!hasErrno(error, 'ENOENT', 'ENOTDIR') || Object.hasOwn(result.outputs, filled)) this.found.add(name);
      if (!hasErrno(error, 'ENOENT', 'ENOTDIR')) {
        problems.push(`Cannot read ${filled}: ${hasErrno(error, 'EISDIR') ? 'it is a directory' : messageOf(error)}`);
        return [];
      }
    }
    problems.push(`${filled} is missing`);
    return [];
  }
}

function ownColumns(status: Status, problems: string[]): Own {
  const usage = status.result?.usage;
  const cause = status.reason && [status.reason, lastStderrLine(status)].filter(Boolean).join(': ');
  return {
    id: status.id.slice(0, 8),
    tag: status.tag,
    state: stateWord(status),
    wallSeconds: usage ? new Numeral(String(Math.round(usage.wallSeconds * 1000) / 1000)) : null,
    // A job that ends before its memory is first sampled reports 0.
    peakMemoryMb: usage?.peakMemoryMb ? new Numeral(String(usage.peakMemoryMb)) : null,
    note: cause || problems.join('. ') || null,
  };
}

/** A file with one record is repeated on every row. Longer files get rows of their own, since nothing pairs them. */
function combine(files: Fields[][]): Row['records'][] {
  const shared = files.map((records) => (records.length === 1 ? records[0] : undefined));
  if (files.every((records) => records.length <= 1)) return [shared];
  return files.flatMap((records, file) => (records.length > 1 ? records.map((each) => shared.with(file, each)) : []));
}
