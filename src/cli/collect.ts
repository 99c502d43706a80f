// `--collect DIR`: copies the outputs of the units that succeeded.
import path from 'node:path';
import { messageOf } from '../errors.js';
import { DcapiError } from '../index.js';
import { loadFsExtra } from '../support/lazy.js';
import { chosenKey, plural, rowOf, shortId } from './output/text.js';
import type { Selected } from './select.js';
import type { Session } from './session.js';

/** What is collected of a unit that declares no output. */
const STDOUT = 'stdout.txt';

export async function collect(session: Session, units: Selected[], dir: string): Promise<void> {
  const fse = await loadFsExtra();
  const folders = await foldersOf(units);
  let files = 0;
  for (const { unit, status } of units) {
    const { result } = status;
    if (!result?.ok) continue;
    const outputs = Object.entries(result.outputs);
    for (const [name, source] of outputs.length > 0 ? outputs : [[STDOUT, result.stdout] as const]) {
      const target = path.join(dir, folders.get(unit.id) ?? '', name);
      // So that a file in DIR is whole, whenever this process is killed.
      const temporary = path.join(path.dirname(target), `.dcapi-collect-${unit.id}`);
      try {
        if ((await fse.stat(source)).isDirectory()) await fse.copy(source, target, { dereference: true });
        else await fse.copy(source, temporary, { dereference: true }).then(() => fse.rename(temporary, target));
        files += 1;
      } catch (cause) {
        await fse.remove(temporary).catch(() => {});
        session.report(new DcapiError('STORAGE', `Cannot collect ${name}: ${messageOf(cause)}`, { cause }), unit);
      }
    }
  }
  session.out.say(
    `Collected ${plural(files, 'output')} in ${dir}${folders.size > 0 ? ', a folder for each unit' : ''}.`,
  );
}

/** Empty if no two outputs have the same name. It goes by all the units, so that a later run puts files in the same places. */
async function foldersOf(units: Selected[]): Promise<Map<string, string>> {
  const names: string[] = [];
  for (const { unit, status } of units) {
    const declared = status.state === 'unknown' ? [] : (await unit.details()).outputs;
    const outputs = declared.length > 0 ? declared : Object.keys(status.result?.outputs ?? {});
    names.push(...(outputs.length > 0 ? outputs : [STDOUT]).map((name) => name.toLowerCase()));
  }
  if (new Set(names).size === names.length) return new Map();
  const labels = units.map(({ status }) => {
    const label =
      chosenKey(status) ??
      rowOf(status)
        .map(([column, value]) => `${column}=${value}`)
        .join(',');
    return label.replace(/[^\p{L}\p{N}_=,+.-]+|^[.-]/gu, '_').slice(0, 60) || shortId(status);
  });
  const uses = new Map<string, number>();
  for (const label of labels) uses.set(label.toLowerCase(), (uses.get(label.toLowerCase()) ?? 0) + 1);
  return new Map(
    units.map(({ unit }, index) => {
      const label = labels[index] ?? '';
      return [unit.id, uses.get(label.toLowerCase()) === 1 ? label : `${label}-${unit.id.slice(0, 13)}`];
    }),
  );
}
