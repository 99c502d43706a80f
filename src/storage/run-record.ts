// Reads what launcher.sh recorded about the last execution.
import { RUN_RECORD } from '../model/names.js';
import type { ArgumentUse, UnitFile } from '../model/schema.js';
import { readEnd } from '../support/files.js';
import type { UnitPaths } from './paths.js';

export interface RunRecord {
  /** With the matches in place of each glob. */
  outputs: string[];
  missing: string[];
  /** The outputs that were written for a URL, and do not come back. */
  away: string[];
  changed: string[];
  arguments: ArgumentUse[];
  fault: string | undefined;
  /** Names the folder in which a file transfer has brought the outputs. */
  returned: string | undefined;
  /** From the start of the execution to the end of the program. */
  seconds?: number;
  /** The job has left no box, so there is no need to look for messages or progress. */
  boxless?: boolean;
}

const CHANGES = ['none', 'created', 'appended', 'rewritten'] as const;

const UNUSABLE: Record<string, string> = {
  loop: 'links there form a loop, or cannot be followed',
  outside: "a link there leads out of the job's directory",
  dangling: 'it is a link to nothing',
  special: 'it is a FIFO, a socket or a device',
  name: 'HTCondor refuses a name with ".." beside a backslash',
  directory: 'it is a directory, and only a file can go to a URL',
  newline: 'its name has a line break',
};

export function runRecordFile(paths: UnitPaths, transfer: boolean | undefined): string {
  return transfer ? paths.file(RUN_RECORD) : paths.runRecord;
}

/** Undefined unless the launcher got as far as writing all of it. `files` are those that its plan was made from. */
export function readRunRecord(file: string, files: UnitFile[]): RunRecord | undefined {
  const text = readEnd(file, 2 ** 22);
  if (!text?.endsWith('\nend\n')) return undefined;
  const record = emptyRecord();
  for (const line of text.split('\n')) {
    const [word = '', first = '', digest = '', what, after = ''] = line.split(' ');
    const rest = line.slice(word.length + 1);
    const name = files[Number(first)]?.name ?? '';
    const change = CHANGES.find((each) => each === what);
    if (word === 'missing') record.missing.push(rest);
    else if (word === 'output') record.outputs.push(rest);
    else if (word === 'away') record.away.push(rest);
    else if (word === 'ran') record.seconds = Math.round(100 * (Number(digest) - Number(first))) / 100 || 0;
    else if (word === 'boxless') record.boxless = true;
    else if (word === 'changed') record.changed.push(name);
    else if (word === 'argument' && change) record.arguments.push({ name, digest, change, after });
    else if (word === 'returned' && /^[\d-]+$/.test(first)) record.returned = first;
    else record.fault ??= faultOf(word, rest);
  }
  return record;
}

/** What the record of a bundle's member would say, if it ended with nothing to note. */
export function routineRecord(seconds: number): RunRecord {
  return Object.assign(emptyRecord(), { seconds, boxless: true });
}

function emptyRecord(): RunRecord {
  return { outputs: [], missing: [], away: [], changed: [], arguments: [], fault: undefined, returned: undefined };
}

function faultOf(word: string, detail: string): string | undefined {
  if (word === 'layout') return 'its files could not be laid out, so the program did not run';
  if (word === 'full') return 'its output could not be written whole. The disk or quota may be full';
  if (word === 'filter')
    return 'a process that it left reading from a pipe had not ended a minute later, so its output may be cut short. Make the program wait for that process, or end it';
  if (word === 'unsaved')
    return 'its checkpoint files were missing or unchanged, so starting it again would get nowhere';
  if (word !== 'unusable') return undefined;
  const [, kind = '', name] = /^(\w+) (?:\.\/)?(.*)$/s.exec(detail) ?? [];
  return `the output ${name} cannot be handed back, because ${UNUSABLE[kind]}`;
}
