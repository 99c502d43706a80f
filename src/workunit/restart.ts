// Readies a unit's directory for an attempt that is not its first. Every step can be repeated after a crash.
import fs from 'node:fs';
import { checkpointName, PROGRESS, STDERR, STDOUT } from '../box/names.js';
import { listDir, lstat, makeDir, makeDirs, rename, stat, unlink } from '../support/files.js';
import { copyTree, removeTree } from '../support/trees.js';
import type { Digests } from './digest.js';
import { claim } from './inbox.js';
import { resetCommands } from './outbox.js';
import { nonce } from './owner.js';
import { ATTEMPTS, CARRY, RETURNED, UnitPaths } from './paths.js';
import type { UnitRecord } from './record.js';
import { keepOriginal, markUntouched } from './stage.js';
import type { Store } from './store.js';

/** `stillOurs` tells whether the attempt is still this process's to start; if not, its job may be running by now. */
export async function prepareAttempt(record: UnitRecord, stillOurs: () => boolean): Promise<void> {
  const { paths, history, spec } = record;
  const ran = history.attempts.findLast(({ job }) => job);
  if (!ran && history.refreshes.length === 0) return;
  // A resumed client carries on with its checkpoint and outputs. Any other attempt starts from nothing.
  const since = history.attempts.slice(ran ? ran.number - 1 : 0, -1);
  const resuming = ran !== undefined && since.every(({ verdict }) => verdict?.state === 'suspended');
  const scrap = record.instance.owners.temporary();
  const drop = (file: string): boolean => rename(file, `${scrap}/${nonce()}`);
  fs.mkdirSync(scrap);
  try {
    const restored = ran && !resuming ? listDir(paths.own('original')) : [];
    for (const name of restored) await copyTree(`${paths.own('original')}/${name}`, `${scrap}/${name}`);
    if (!stillOurs()) return;
    if (ran) {
      claim(paths);
      archive(paths, ran.number, resuming ? [] : spec.outputs, resuming);
      resetCommands(record, resuming);
      drop(paths.file(RETURNED));
      // After an eviction, the relay's copy is newer than what is in the directory.
      if (!resuming || ran.verdict?.state !== 'suspended' || !ran.verdict.evicted) drop(paths.file(CARRY));
    }
    const replace = (from: string, to: string): void => {
      if (lstat(from)?.isDirectory() || (lstat(from) && lstat(to)?.isDirectory())) drop(to);
      rename(from, to);
    };
    for (const name of restored) {
      if (spec.outputs.includes(name)) markUntouched(`${scrap}/${name}`);
      replace(`${scrap}/${name}`, paths.file(name));
    }
    for (const refresh of history.refreshes) {
      const fresh = new UnitPaths(paths.fresh(refresh.nonce));
      for (const name of listDir(fresh.own('original')))
        replace(`${fresh.own('original')}/${name}`, `${paths.own('original')}/${name}`);
      for (const [name] of refresh.digests) replace(fresh.file(name), paths.file(name));
      drop(fresh.dir);
    }
  } finally {
    await removeTree(scrap);
  }
}

function archive(paths: UnitPaths, attempt: number, outputs: string[], resuming: boolean): void {
  const { layout } = paths;
  const checkpoints = resuming ? [] : [checkpointName(layout, 'creating'), checkpointName(layout, 'finished')];
  makeDir(paths.file(ATTEMPTS));
  makeDir(paths.attempt(attempt));
  for (const name of [STDOUT, STDERR, layout.SavedOutputs, layout.SubmitFile, ...checkpoints, ...outputs]) {
    const kept = `${paths.attempt(attempt)}/${name}`;
    if (!lstat(kept)) rename(paths.file(name), kept);
  }
  const box = paths.named('SystemMessageBox');
  if (!resuming && lstat(box)?.isDirectory()) unlink(`${box}/${PROGRESS}`);
}

/**
 * Copies the executable and the copied inputs from their sources again, for the next attempt to use. Returns the
 * sources that are gone, whose snapshots stay.
 */
export async function refreshSnapshot(record: UnitRecord, store: Store, digests: Digests): Promise<string[]> {
  const { spec, paths, instance } = record;
  const copies = spec.inputs.filter(({ mode }) => mode === 'copy');
  const { name: program, source } = spec.executable;
  if (!program && copies.length === 0) return [];
  const fresh = new UnitPaths(instance.owners.temporary());
  const taken: [string, string][] = [];
  const gone: string[] = [];
  makeDirs(fresh.ours);
  try {
    if (program && stat(source)?.isFile()) {
      const digest = await digests.of(source);
      await store.link(source, digest, fresh.file(program));
      taken.push([program, digest]);
    } else if (program) gone.push(source);
    for (const input of copies) {
      if (input.source && stat(input.source)) {
        await copyTree(input.source, fresh.file(input.name));
        taken.push([input.name, await digests.of(fresh.file(input.name))]);
        await keepOriginal(spec, input, fresh);
      } else gone.push(input.source ?? input.name);
    }
    const id = nonce();
    fs.renameSync(fresh.dir, paths.fresh(id));
    const journaled = record.update(() =>
      record.attempt?.job ? undefined : { type: 'refreshed', nonce: id, digests: taken },
    );
    if (!journaled) await removeTree(paths.fresh(id));
    return gone;
  } finally {
    await removeTree(fresh.dir);
  }
}
