import { type Group, groupBy } from '../../support/collections.js';
import { listDir } from '../../support/files.js';
import { removeTree } from '../../support/trees.js';
import type { CallRecord } from '../../workunit/calls.js';
import type { Context } from '../context.js';
import { sortOut } from './strays.js';

/** Finishes or undoes what dead processes left half done: submit calls, temporary files and deletions. */
export class Recovery {
  #running: Promise<void> | undefined;
  #first = true;

  constructor(private readonly context: Context) {}

  /** Never rejects: what cannot be cleaned up now stays on record. It calls no scheduler unless a call was left. */
  run(): Promise<void> {
    this.#running ??= this.context.background('Cannot clean up after an earlier process', this.#recover()).then(() => {
      this.#running = undefined;
    });
    return this.#running;
  }

  async #recover(): Promise<void> {
    const { owners, calls, paths } = this.context.instance;
    const gone = owners.all().filter((owner) => owners.isGone(owner));
    const unfinished = owners.all().flatMap((owner) => [...calls.unfinished(owner)]);
    for (const [call] of unfinished) calls.endTool(call);
    if (gone.length > 0 || this.#first)
      for (const name of listDir(paths.file('trash'))) await removeTree(`${paths.file('trash')}/${name}`);
    this.#first = false;
    try {
      for (const group of groupBy(unfinished, ([, { backend, place }]) => `${backend} ${place}`).values())
        await this.#finish(group);
    } finally {
      for (const owner of gone) if (calls.unfinished(owner).size === 0) await removeTree(owners.dirOf(owner));
      if (gone.length > 0) this.context.store.prune();
    }
  }

  async #finish(group: Group<[string, CallRecord]>): Promise<void> {
    const { context } = this;
    const [first, calls] = [group[0][1], new Map(group)];
    if (!(await context.backends.isHere(first))) return;
    const backend = context.backends[first.backend];
    const jobs = await backend.queue('all', context.closed);
    await sortOut(
      context,
      backend,
      jobs.filter(({ call = '', state }) => state === 'staged' && calls.has(call)),
    );
    for (const [call, { units }] of calls) {
      context.instance.calls.finish(call);
      context.changed(units);
    }
  }
}
