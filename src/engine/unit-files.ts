// Changes which files an existing unit runs with.
import type { UnitRecord } from '../catalog/unit-record.js';
import { clientSettings } from '../config/client-settings.js';
import type { Config } from '../config/config.js';
import type { Log } from '../config/logger.js';
import { DcapiError, messageOf } from '../errors.js';
import type { UnitFile } from '../model/schema.js';
import { quoted, refuse } from '../model/spec.js';
import { canonicalJson } from '../model/work.js';
import { type Inspected, Inspector } from '../storage/dependencies.js';
import type { Digests } from '../storage/digests.js';
import { oldCopiesOf } from '../storage/migrations/format-1.js';
import type { InstancePaths } from '../storage/paths.js';
import { type SnapshotSource, sourceFromConfig, sourceFromPath } from '../storage/snapshot-sources.js';
import type { Snapshots } from '../storage/snapshots.js';
import { readText, stat } from '../support/files.js';
import { now } from '../support/time.js';
import type { JournalWriter } from './journal-writer.js';

const SHARE_READS_MS = 1000;

export class UnitFiles {
  #shared: { inspector: Inspector; users: number; since: number } | undefined;

  constructor(
    private readonly paths: InstancePaths,
    private readonly config: Config,
    private readonly digests: Digests,
    private readonly snapshots: Snapshots,
    private readonly writer: JournalWriter,
    private readonly log: Log,
  ) {}

  /** Reads the unit's files from their sources again, for its next attempt. Moved inputs and texts stay as they are. */
  refresh(unit: UnitRecord): Promise<void> {
    const { spec } = unit;
    return this.#replace(unit, async (inspector) => {
      const moved = spec.inputs.flatMap(({ name, mode }) => (mode === 'move' ? name : []));
      const dependencies = inspector.dependenciesOf(spec).filter(({ name }) => !moved.includes(name));
      const renew = async (file: UnitFile): Promise<Inspected> => {
        if (file.use === 'config') return this.#currentConfig(unit, file);
        const dependency = dependencies.find(({ use, name }) => use === file.use && name === file.name);
        if (!dependency) return { file };
        if (file.use === 'argument' || stat(dependency.source))
          return inspector.inspect(dependency, spec.key !== undefined);
        this.log('warning', `${dependency.source} is gone, so ${unit.name} is retried with the files that it has`);
        return { file };
      };
      const renewed: Inspected[] = [];
      for (const file of unit.history.files) renewed.push(await renew(file).catch(refuseUnreadable(file)));
      return renewed;
    });
  }

  /** Takes the files of a spec that has been given again. The source of a moved input may be gone by now. */
  adopt(unit: UnitRecord, files: UnitFile[], sources: SnapshotSource[]): Promise<void> {
    const kept = (file: UnitFile): UnitFile => unit.history.files.find(({ name }) => name === file.name) ?? file;
    return this.#replace(unit, async () =>
      files.map((file) =>
        file.use === 'copy' && !file.snapshot
          ? { file: kept(file) }
          : { file, source: sources.find(({ id }) => id === file.snapshot) },
      ),
    );
  }

  /** Whether `complete` has anything to do. */
  isIncomplete({ history, spec }: UnitRecord, transfer: boolean): boolean {
    return history.files.some(({ use, name, snapshot }) => {
      if (snapshot || use !== 'link') return !snapshot && (use === 'copy' || use === 'config');
      return transfer && stat(this.#sourceOf(spec, name))?.isDirectory();
    });
  }

  /**
   * Takes the snapshots that the next job needs and the unit lacks: an imported unit has none, and HTCondor cannot
   * transfer every linked directory. Returns the linked directories that are no longer as they were submitted.
   */
  async complete(unit: UnitRecord, transfer: boolean): Promise<string[]> {
    const changed: string[] = [];
    await this.#replace(unit, async (inspector) => {
      const completed: Inspected[] = [];
      for (const file of unit.history.files) {
        const { use, name, digest } = file;
        const source = this.#sourceOf(unit.spec, name);
        if (file.snapshot || use === 'program' || use === 'argument') completed.push({ file });
        else if (use !== 'link') completed.push(...(await this.#fromOldCopy(unit, file, source)));
        else if (!transfer || !stat(source)?.isDirectory()) completed.push({ file });
        else {
          const copy = await inspector.inspect({ use: 'copy', name, source }, true).catch(refuseUnreadable(file));
          if (digest && (await inspector.inspect({ use, name, source }, true)).file.digest !== digest)
            changed.push(name);
          completed.push(
            changed.includes(name)
              ? { file }
              : { file: { ...file, snapshot: copy.file.snapshot }, source: copy.source },
          );
        }
      }
      return completed;
    });
    return changed;
  }

  #sourceOf({ inputs, executable }: UnitRecord['spec'], name: string): string {
    return this.paths.source(
      (name === executable.name ? executable : inputs.find((input) => input.name === name))?.source ?? name,
    );
  }

  async #fromOldCopy(unit: UnitRecord, file: UnitFile, original: string): Promise<Inspected[]> {
    const { spec, paths } = unit;
    const isProgram = file.name === spec.executable.name;
    const copy = [...oldCopiesOf(paths, file.name), ...(isProgram ? [original] : [])].find((each) => stat(each));
    if (!copy && isProgram) {
      const message = `The unit's directory lacks its executable ${file.name}, and ${original} does not exist either.`;
      throw new DcapiError('BAD_CONFIG', message, { unit: unit.name });
    }
    if (!copy && file.use === 'copy') return [];
    const source =
      file.use === 'config' || !copy
        ? sourceFromConfig(readText(copy ?? '') ?? '', spec.umask)
        : await sourceFromPath(this.digests, copy).catch(refuseUnreadable(file));
    return [{ file: { ...file, digest: file.digest ?? source.digest, snapshot: source.id }, source }];
  }

  // The unit's boxes keep their names, so a config that renames them cannot apply.
  #currentConfig({ spec }: UnitRecord, file: UnitFile): Inspected {
    const { configText, renamed } = clientSettings(this.config, spec.client);
    if (spec.adopted || canonicalJson(renamed) !== canonicalJson(spec.layout)) return { file };
    const source = sourceFromConfig(configText, spec.umask);
    return { file: { ...file, digest: source.digest, snapshot: source.id }, source };
  }

  /** Calls that overlap, as those of `retry --failed` do, read each file once. */
  async #replace(unit: UnitRecord, read: (inspector: Inspector) => Promise<Inspected[]>): Promise<void> {
    if (!this.#shared || now() - this.#shared.since > SHARE_READS_MS)
      this.#shared = { inspector: new Inspector(this.paths, this.digests), users: 0, since: now() };
    const shared = this.#shared;
    shared.users += 1;
    try {
      await this.snapshots.whileAdding(async () => {
        const inspected = await read(shared.inspector);
        for (const { source } of inspected) if (source) await this.snapshots.add(source);
        const files = inspected.map(({ file }) => file);
        const isNews = (): boolean => canonicalJson(files) !== canonicalJson(unit.history.files);
        this.writer.update(unit, () => !unit.attempt?.job && isNews() && { type: 'files', files });
      });
    } finally {
      shared.users -= 1;
      if (shared.users === 0 && this.#shared === shared) this.#shared = undefined;
    }
  }
}

function refuseUnreadable({ name }: UnitFile): (cause: unknown) => never {
  return (cause) => {
    if (cause instanceof DcapiError) throw cause;
    return refuse(`Cannot read ${quoted(name)}: ${messageOf(cause)}`, cause);
  };
}
