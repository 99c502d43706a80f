// What collecting needs to know about a unit.
import type { Status } from '../../index.js';
import { chosenKey, rowOf, shortId } from '../output/text.js';
import type { Selected } from '../select.js';
import type { Entry } from './record.js';

/** The name under which a unit that declares no output has its stdout collected. */
const STDOUT = 'stdout.txt';
const GLOB = /[*?[{]/;

export interface Row extends Pick<Entry, 'row' | 'unit' | 'tag' | 'label' | 'command' | 'outputs'> {
  name: string;
  createdAt: number;
  run: string;
  /** The path of each output, by name. Undefined unless the unit has succeeded. */
  sources: Map<string, string> | undefined;
}

export async function describeRow({ unit, status }: Selected): Promise<Row> {
  const sources = sourcesOf(status);
  const row = identityOf(status);
  const declared = sources && row !== null ? [] : (await unit.details()).outputs;
  const globs = declared.filter((name) => GLOB.test(name));
  const expected = declared.length > 0 ? declared.filter((name) => !GLOB.test(name)) : [STDOUT];
  const values = rowOf(status).map(([column, value]) => `${column}=${value}`);
  return {
    row,
    unit: status.id,
    name: status.name,
    tag: status.tag,
    label: folderName(chosenKey(status) ?? values.join(',')) || shortId(status),
    command: row === null ? { line: JSON.stringify(status.command), globs } : undefined,
    outputs: sources ? [...sources.keys()] : expected,
    createdAt: Date.parse(status.createdAt ?? ''),
    run: `${status.id} ${status.createdAt} ${status.attempt}`,
    sources,
  };
}

/** Safe in a shell, never hidden, and short enough to take a suffix within the 255 bytes of a file name. */
export function folderName(text: string, length: number = 60): string {
  const kept = [...text.replace(/[^\p{L}\p{N}_=,+.-]+|^[.-]/gu, '_')].slice(0, length);
  while (Buffer.byteLength(kept.join('')) > 3 * length) kept.pop();
  return kept.join('');
}

/** For `a/b/c`: `a` and `a/b`. */
export function ancestorsOf(name: string): string[] {
  return [...name.matchAll(/\//g)].map(({ index }) => name.slice(0, index));
}

function sourcesOf({ result }: Status): Map<string, string> | undefined {
  if (!result?.ok) return undefined;
  const outputs = Object.entries(result.outputs);
  if (outputs.length === 0) return new Map([[STDOUT, result.stdout]]);
  // An output inside another one is copied with it.
  return new Map(outputs.filter(([name]) => !ancestorsOf(name).some((dir) => Object.hasOwn(result.outputs, dir))));
}

function identityOf(status: Status): string | null {
  const key = chosenKey(status);
  if (key !== undefined) return JSON.stringify(key);
  const values = rowOf(status).sort(([a], [b]) => (a < b ? -1 : 1));
  if (status.key === null && values.length === 0) return null;
  // An automatic key ends in a number that tells equal rows of one table apart.
  return JSON.stringify([status.tag, values, status.key?.split('-').at(-1) ?? '1']);
}
