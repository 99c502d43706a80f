import type { Backends } from '../../backends/backends.js';
import type { Catalog } from '../../catalog/catalog.js';
import { ID_LENGTH, UNIT_ID } from '../../model/names.js';
import type { CallRecord } from '../../storage/submit-calls.js';
import { type Group, groupBy } from '../../support/collections.js';
import { listDir } from '../../support/files.js';
import { removeTree } from '../../support/trees.js';
import type { Directories } from '../actions/directories.js';
import type { Lifetime } from '../lifetime.js';
import type { Strays } from './strays.js';

/** Finishes or undoes what dead processes left half done: submit calls, temporary files and deletions. */
export class Recovery {
  #running: Promise<void> | undefined;
  #first = true;

  constructor(
    private readonly catalog: Catalog,
    private readonly backends: Backends,
    private readonly strays: Strays,
    private readonly directories: Directories,
    private readonly lifetime: Lifetime,
  ) {}

  /** Never rejects: what cannot be cleaned up now stays on record. It calls no scheduler unless a call was left. */
  run(): Promise<void> {
    this.#running ??= this.lifetime.background('Cannot clean up after an earlier process', this.#recover()).then(() => {
      this.#running = undefined;
    });
    return this.#running;
  }

  async #recover(): Promise<void> {
    const { owners, calls, paths } = this.catalog.instance;
    const gone = owners.all().filter((owner) => owners.isGone(owner));
    const unfinished = owners.all().flatMap((owner) => [...calls.unfinished(owner)]);
    for (const [call] of unfinished) calls.endTool(call);
    if (gone.length > 0) await this.#finishDeletions();
    if (gone.length > 0 || this.#first)
      for (const name of listDir(paths.file('trash'))) await removeTree(`${paths.file('trash')}/${name}`);
    this.#first = false;
    try {
      for (const group of groupBy(unfinished, ([, { backend, place }]) => `${backend} ${place}`).values())
        await this.#finish(group);
    } finally {
      for (const owner of gone) if (calls.unfinished(owner).size === 0) await owners.removeFilesOf(owner);
    }
  }

  // A process takes a unit's lease before it journals the destruction.
  async #finishDeletions(): Promise<void> {
    const names = listDir(this.catalog.instance.paths.file('leases')).filter((name) => name.includes('.destroy.'));
    for (const id of new Set(names.map((name) => name.slice(0, ID_LENGTH)))) {
      const unit = UNIT_ID.test(id) ? this.catalog.find(id) : undefined;
      if (unit?.isDestroyed && !unit.leavesFiles) await this.directories.freeId(unit, this.lifetime.closing);
    }
  }

  async #finish(group: Group<[string, CallRecord]>): Promise<void> {
    const [first, calls] = [group[0][1], new Map(group)];
    const backend = await this.backends.locate(first);
    if (!backend) return;
    const { closed } = this.lifetime;
    const backends = new Set([backend]);
    // A site's condor_submit may have sent the jobs to another schedd.
    for (const call of calls.keys()) {
      const place = await backend.placeOf(call, closed);
      backends.add((place && (await this.backends.locate({ ...first, place }))) || backend);
    }
    for (const each of backends) {
      const jobs = await each.queue('all', closed);
      await this.strays.handle(
        each,
        jobs.filter(({ call = '', state }) => state === 'staged' && calls.has(call)),
      );
    }
    for (const call of calls.keys()) this.catalog.instance.calls.finish(call);
  }
}
