// Makes the directories of many members in other processes, while this one prepares and submits their bundles.
import fs from 'node:fs';
import type { Catalog } from '../../catalog/catalog.js';
import type { UnitRecord } from '../../catalog/unit-record.js';
import type { Instance } from '../../storage/instance.js';
import { shardOf } from '../../storage/paths.js';
import { groupBy } from '../../support/collections.js';
import { removeIfEmpty, unlink } from '../../support/files.js';
import { loadExeca } from '../../support/lazy.js';
import { nextTurn } from '../../support/time.js';
import type { SubmitRequest } from './submit-request.js';

/** Fewer are made sooner than a process starts. */
const WORTH_A_PROCESS = 500;
const SCRIPT = 'umask 077 && mkdir -p "$@" && exec xargs -P 2 -n 1000 mkdir <"$0"';

export class MemberDirectories {
  readonly #making = new WeakMap<UnitRecord, Promise<boolean>>();

  constructor(private readonly catalog: Catalog) {}

  /** Takes on those that have never had a job, if they are many. `finish` must follow. */
  async begin(members: UnitRecord[]): Promise<void> {
    const units = members.filter((unit) => !unit.damage && !unit.isDestroyed && !hasDirectory(unit));
    if (units.length < WORTH_A_PROCESS) return;
    const made = makeDirectories(
      this.catalog.instance,
      units.map(({ id }) => id),
    );
    for (const unit of units) this.#making.set(unit, made);
    // The process starts only in a turn of its own.
    await nextTurn();
  }

  isMaking(unit: UnitRecord): boolean {
    return this.#making.has(unit);
  }

  /** A unit that has a job and no directory counts as destroyed, so this comes before its job is journaled. */
  async finish(requests: SubmitRequest[]): Promise<void> {
    for (const [made, some] of groupBy(requests, ({ unit }) => this.#making.get(unit))) {
      if (!made) continue;
      const isWhole = await made;
      for (const batch of new Set(some.map(({ unit }) => unit.batch))) batch.refresh(true);
      for (const request of some) {
        const { unit } = request;
        this.#making.delete(unit);
        if (unit.isCleared && !this.catalog.find(unit.id)) removeIfEmpty(unit.dir);
        if (!isWhole && !unit.isDestroyed) request.guard(() => this.catalog.instance.makeUnitDir(unit.id));
      }
    }
  }
}

/** The directory of an imported unit holds its inputs. */
export function isImported({ spec }: UnitRecord): boolean {
  return spec.files.some(({ use, snapshot }) => use === 'config' && !snapshot);
}

function hasDirectory(unit: UnitRecord): boolean {
  return unit.history.attempts.some(({ job, leftJob }) => job ?? leftJob) || isImported(unit);
}

/** Never rejects. False if any directory may be missing. Like `makeUnitDir`, it cannot bring back a deleted instance. */
async function makeDirectories({ paths, owners }: Instance, ids: string[]): Promise<boolean> {
  try {
    // A pipe would be filled only when this process has time for it.
    const list = owners.temporary();
    fs.writeFileSync(list, ids.map((id) => `${shardOf(id)}/${id}\n`).join(''));
    const { execa } = await loadExeca();
    const args = ['-c', SCRIPT, list, ...new Set(ids.map(shardOf))];
    await execa('/bin/sh', args, { cwd: paths.dir, stdio: 'ignore' }).finally(() => unlink(list));
    return true;
  } catch {
    return false;
  }
}
