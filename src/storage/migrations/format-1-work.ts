// Works out what a unit of format 1 ran with, so that the same work is found again. Format 1 had digests only of
// copies. For a file that was used in place, its key or the file's age shows whether it is still the same.
import fs from 'node:fs';
import { CLIENT_CONFIG } from '../../box/names.js';
import type { History } from '../../model/history.js';
import type { ArgumentUse, UnitFile } from '../../model/schema.js';
import { ABSENT, configDigest } from '../../model/work.js';
import { hashOf } from '../../support/crypto.js';
import { exactStat, readText, stat } from '../../support/files.js';
import { type Dependency, Inspector } from '../dependencies.js';
import { type Digests, sizeAndTime } from '../digests.js';
import { listTree } from '../file-tree.js';
import type { InstancePaths, UnitPaths } from '../paths.js';
import type { OldSpec } from './format-1.js';

/** Equal to no content. */
const UNKNOWN = 'unknown';

export class OldWork {
  readonly #inspector: Inspector;
  readonly #oldDigests = new Map<string, Promise<string>>();
  readonly #times = new Map<string, Promise<number>>();

  constructor(
    paths: InstancePaths,
    private readonly digests: Digests,
  ) {
    this.#inspector = new Inspector(paths, digests);
  }

  /** `stored` has the old digest of each copy. */
  async filesOf(
    spec: OldSpec,
    stored: Map<string, string>,
    paths: UnitPaths,
    history: History,
  ): Promise<{ files: UnitFile[]; uses: ArgumentUse[] }> {
    const config = configDigest(readText(paths.file(CLIENT_CONFIG)) ?? '');
    const files: UnitFile[] = [{ use: 'config', name: CLIENT_CONFIG, digest: config }];
    const uses: ArgumentUse[] = [];
    for (const { name, mode } of spec.inputs)
      if (mode === 'text') files.push({ use: 'copy', name, digest: stored.get(name) });

    const dependencies = this.#inspector.dependenciesOf(spec);
    const proven = spec.key === undefined ? undefined : await this.#provenByKey(spec, dependencies);
    // A retry used the files in place as they were then.
    const since = history.attempts.findLast(({ cause }) => cause === 'retry')?.startedAt;
    for (const dependency of dependencies) {
      const { use, name, source } = dependency;
      if (use === 'copy')
        files.push({ use, name, digest: await this.#ofCopy(stored.get(name), [source, paths.file(name)]) });
      else if (spec.key === undefined) files.push(...(use === 'link' ? [{ use, name }] : []));
      else {
        const now = await this.#inspector.inspect(dependency, true).catch(() => undefined);
        const changedAt = dependency.byPlace ? 0 : await this.#changedAt(source);
        const byKey = since === undefined ? proven?.get(source) : undefined;
        const same = byKey ?? changedAt <= (since ?? spec.createdAt);
        const file = now && same ? now.file : { use, name, digest: UNKNOWN };
        // One that changed before the job's log did was written by the job, as far as anyone can tell now.
        const endedAt = history.attempts.at(-1)?.verdict ? (stat(paths.named('CondorLog'))?.mtimeMs ?? 0) : Date.now();
        const stats = use === 'argument' && !same && changedAt <= endedAt ? exactStat(source) : undefined;
        if (stats) uses.push({ name, digest: ABSENT, change: 'created', after: sizeAndTime(stats) });
        files.push(stats ? { use, name, digest: ABSENT } : file);
      }
    }
    return { files, uses };
  }

  /** A key from a sweep or from `keyOf` covers the linked inputs, and a program that was given by its path. */
  async #provenByKey(spec: OldSpec, dependencies: Dependency[]): Promise<Map<string, boolean> | undefined> {
    const links = dependencies.flatMap(({ use, source }) => (use === 'link' ? source : []));
    const program = spec.executable.name ? [] : [spec.executable.source];
    if (!/[0-9a-f]{32}/.test(spec.key ?? '')) return undefined;
    for (const covered of [links, [...links, ...program]]) {
      const contents = await Promise.all(covered.map((source) => this.#oldDigest(source)));
      const key = hashOf(JSON.stringify([spec.fingerprint, spec.digests.toSorted(), contents.sort()]));
      if (spec.key?.includes(key)) return new Map(covered.map((source) => [source, true]));
    }
    return /^[0-9a-f]{32}-\d+$/.test(spec.key ?? '')
      ? new Map([...links, ...program].map((source) => [source, false]))
      : undefined;
  }

  /** A file's digest is as it was. A directory's is made anew from a place that still has the old content. */
  async #ofCopy(old: string | undefined, places: string[]): Promise<string | undefined> {
    for (const source of old ? places : []) {
      if (!stat(source)?.isDirectory() || (await this.#oldDigest(source)) !== old) continue;
      return (await this.#inspector.inspect({ use: 'copy', name: '', source }, true)).file.digest;
    }
    return old;
  }

  #oldDigest(source: string): Promise<string> {
    const read = async (entry: string): Promise<string> => {
      const stats = fs.statSync(entry, { bigint: true });
      if (stats.isFile()) return (await this.digests.ofFile(entry, stats)).slice(0, 32);
      const parts: string[] = [];
      for (const name of fs.readdirSync(entry).sort()) parts.push(name, await read(`${entry}/${name}`));
      return hashOf(`/${parts.join('/')}`);
    };
    return remembered(this.#oldDigests, source, () => read(source).catch(() => UNKNOWN));
  }

  #changedAt(source: string): Promise<number> {
    return remembered(this.#times, source, async () => {
      const stats = stat(source);
      const entries = stats?.isDirectory() ? await listTree(source, 'in place') : [];
      return entries.reduce((last, entry) => Math.max(last, Number(entry.stats.mtimeMs)), stats?.mtimeMs ?? 0);
    }).catch(() => Number.POSITIVE_INFINITY);
  }
}

function remembered<T>(known: Map<string, T>, key: string, make: () => T): T {
  const value = known.get(key) ?? make();
  known.set(key, value);
  return value;
}
