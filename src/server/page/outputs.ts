// Lists the output files that the route for files would serve, with those in output directories.
import fs from 'node:fs/promises';
import type { Master, Status, WorkUnit } from '../../index.js';
import { Refusal } from '../errors.js';
import { locate, servableIn } from '../files/locate.js';
import { openInside } from '../files/open-inside.js';
import type { Contents } from './schemas.js';

const MOST_ENTRIES = 500;

export async function listOutputs(master: Master, unit: WorkUnit, status: Status): Promise<Omit<Contents, 'row'>> {
  if (status.state === 'unknown' || status.attempt === 0) return { files: [], more: false };
  const details = await unit.details();
  const mayServe = servableIn(master.dir, status, master.config);
  const names = status.result ? Object.keys(status.result.outputs) : [...details.outputs];
  const files: Contents['files'] = [];
  for (const [index, name] of names.entries()) {
    if (index === MOST_ENTRIES) break;
    try {
      const file = await locate(unit, details, name);
      // A name that a swapped link gives away is never listed, because it does not open inside the unit.
      const entries = await entriesOf(file, MOST_ENTRIES + 1 - names.length);
      names.push(...entries.map((entry) => `${name.replace(/\/$/, '')}/${entry}`));
      const handle = await openInside(master.dir, file, mayServe);
      const { size } = await handle.stat().finally(() => handle.close());
      files.push({ name, bytes: size });
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
    }
  }
  files.sort((a, b) => a.name.localeCompare(b.name, 'en', { numeric: true }));
  return { files, more: names.length > MOST_ENTRIES };
}

/** A file, a link and a directory that is gone have none. */
async function entriesOf(dir: string, most: number): Promise<string[]> {
  const isDirectory = (await fs.lstat(dir).catch(() => undefined))?.isDirectory();
  const opened = isDirectory && most > 0 ? await fs.opendir(dir).catch(() => undefined) : undefined;
  const names: string[] = [];
  for await (const { name } of opened ?? []) if (names.push(name) === most) break;
  return names;
}
