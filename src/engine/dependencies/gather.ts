// Packs the results of upstream units into one archive, with a folder for each unit and an index.
import fs from 'node:fs';
import path from 'node:path';
import { STDOUT } from '../../box/names.js';
import type { UnitRecord } from '../../catalog/unit-record.js';
import { treeSnapshotId } from '../../model/snapshot-id.js';
import { refuse } from '../../model/spec.js';
import { writeArchive } from '../../storage/archive.js';
import type { Digests } from '../../storage/digests.js';
import { listTree, type TreeEntry } from '../../storage/file-tree.js';
import type { SnapshotSource } from '../../storage/snapshot-sources.js';
import { hashOf } from '../../support/crypto.js';
import { exactStat } from '../../support/files.js';
import { paced } from '../../support/time.js';

const INDEX = 'index.json';
const FEWEST_DIGITS = 4;

/** The index is written to `scratch`, which must stay until the snapshot is. Throws `BAD_SPEC` if a result is gone. */
export async function sourceFromResults(
  digests: Digests,
  units: UnitRecord[],
  scratch: string,
): Promise<SnapshotSource> {
  const digits = Math.max(FEWEST_DIGITS, String(units.length).length);
  const folderOf = (index: number): string => String(index + 1).padStart(digits, '0');
  const index = units.map(({ name, spec }, at) =>
    JSON.stringify({ folder: folderOf(at), name, tag: spec.tag, parameters: parametersOf(spec.meta), args: spec.args }),
  );
  fs.writeFileSync(scratch, `[\n${index.join(',\n')}\n]\n`);

  const entries = new Map<string, TreeEntry>();
  const add = (name: string, source: string): TreeEntry => {
    const stats = exactStat(source) ?? refuse(`${source}, a result that it gathers, has been deleted`);
    const entry = { name, source, stats, cached: false };
    entries.set(name, entry);
    return entry;
  };
  const root = add('.', path.dirname(scratch));
  add(`./${INDEX}`, scratch);
  const addFolder = (name: string): void => {
    if (entries.has(name)) return;
    addFolder(path.dirname(name));
    entries.set(name, { ...root, name });
  };
  await paced(units.entries(), async ([at, unit]) => {
    const folder = `./${folderOf(at)}`;
    const result = unit.status().result ?? refuse(`${unit.name} no longer has a result`);
    addFolder(folder);
    if (exactStat(result.stdout)?.isFile()) add(`${folder}/${STDOUT}`, result.stdout);
    for (const [output, source] of Object.entries(result.outputs)) {
      const name = `${folder}/${output}`;
      addFolder(path.dirname(name));
      if (!add(name, source).stats.isDirectory()) continue;
      for (const inner of await listTree(source, 'copy')) {
        const innerName = name + inner.name.slice(1);
        entries.set(innerName, { ...inner, name: innerName });
      }
    }
  });

  const all = [...entries.values()];
  const contents = await digests.ofFiles(all);
  const digest = hashOf(all.map(({ name, link }) => `${name}\0${link ?? contents.get(name)}`).join('\0'));
  const write = async (target: string): Promise<void> => {
    const changed = await writeArchive(target, all, contents);
    if (changed) refuse(`${changed} changed while it was being gathered`);
  };
  return { id: treeSnapshotId(digest), digest, write };
}

/** The values of a sweep's row, or else the unit's `meta`. */
function parametersOf(meta: unknown): unknown {
  return typeof meta === 'object' && meta !== null && 'sweepRow' in meta ? meta.sweepRow : (meta ?? {});
}
