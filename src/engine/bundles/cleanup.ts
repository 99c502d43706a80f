import type { Catalog } from '../../catalog/catalog.js';
import { memberOf } from '../../model/member.js';
import type { Bundle } from '../../storage/bundles.js';
import { lstat, unlink } from '../../support/files.js';
import { paced } from '../../support/time.js';

/** A bundle that was never submitted has no end in its log, and neither has one whose carrier vanished. */
const ABANDONED_MS = 86_400_000;

/** Deletes the directories of the bundles that have ended, once no journal depends on them. */
export async function removeEndedBundles(catalog: Catalog): Promise<void> {
  const { instance } = catalog;
  const hasEnded = ({ carrier, dir }: Bundle): boolean =>
    carrier.end !== undefined || Date.now() - (lstat(dir)?.mtimeMs ?? Date.now()) > ABANDONED_MS;
  const ended = instance.bundles
    .names()
    .map((name) => instance.bundles.get(name).refresh())
    .filter(hasEnded);
  if (ended.length === 0) return;
  const needed = new Set<string | undefined>();
  let isKnown = true;
  await paced(catalog.batchesFor({}), ({ number, summary }) => {
    if (!summary.groups.some(({ outcome }) => outcome === 'running' || outcome === 'unknown')) return;
    const batch = catalog.batch(number);
    isKnown &&= !batch.damage;
    for (const unit of batch.present()) if (!unit.damage) needed.add(memberOf(unit.attempt?.job?.id)?.bundle);
  });
  for (const { name, dir } of isKnown ? ended.filter(({ name }) => !needed.has(name)) : []) {
    unlink(`${dir}.run`);
    await instance.discard(`${dir}.attempts`);
    await instance.discard(dir);
    instance.bundles.forget(name);
  }
}
