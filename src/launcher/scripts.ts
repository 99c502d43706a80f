// HTCondor reads a job's executable at each start. So the scripts are installed beside the units, under names made
// from their content, where they outlast an upgrade of this package.
import fs from 'node:fs';
import { PLAN } from '../model/names.js';
import type { Instance } from '../storage/instance.js';
import type { UnitPaths } from '../storage/paths.js';
import { hashOf } from '../support/crypto.js';
import { lstat, makeDir, replaceFile, syncFile } from '../support/files.js';
import { packageFile } from '../support/package-file.js';

/** An environment variable can have 128 KiB, and the schedd keeps every job's in memory. */
const LONGEST_INLINE_PLAN = 16_384;

export class Script {
  #loaded: { text: string; name: string } | undefined;

  constructor(
    private readonly instance: Instance,
    private readonly kind: 'launcher' | 'relay' | 'bundle' | 'bundle-relay',
  ) {}

  get name(): string {
    return this.#load().name;
  }

  get file(): string {
    return `${this.instance.paths.file('scripts')}/${this.name}`;
  }

  install(): void {
    if (lstat(this.file)) return;
    makeDir(this.instance.paths.file('scripts'));
    const temporary = this.instance.owners.temporary();
    fs.writeFileSync(temporary, this.#load().text, { mode: 0o755 });
    syncFile(temporary);
    fs.renameSync(temporary, this.file);
  }

  #load(): { text: string; name: string } {
    if (this.#loaded) return this.#loaded;
    const text = fs.readFileSync(packageFile(`dist/launcher/${this.kind}.sh`), 'utf8');
    this.#loaded = { text, name: `_dcapi_${this.kind}_${hashOf(text).slice(0, 8)}.sh` };
    return this.#loaded;
  }
}

export function isLongPlan(plan: string): boolean {
  return plan.length > LONGEST_INLINE_PLAN;
}

/** The value of `_DCAPI_PLAN`. A long plan is in a file, which `storeLongPlan` writes. */
export function planVariable(plan: string): string {
  return isLongPlan(plan) ? `. ./${PLAN}` : plan;
}

export function storeLongPlan(instance: Instance, paths: UnitPaths, plan: string): void {
  if (isLongPlan(plan)) replaceFile(paths.file(PLAN), plan, instance.owners.temporary());
}
