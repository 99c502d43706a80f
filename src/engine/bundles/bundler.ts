// Decides which of the units that are about to be submitted share a job.
import type { Backend, BundlePlace, Slots } from '../../backends/backend.js';
import type { Catalog } from '../../catalog/catalog.js';
import { jobOverhead } from '../../catalog/delays.js';
import { recentExecutions } from '../../catalog/executions.js';
import type { UnitRecord } from '../../catalog/unit-record.js';
import { needsOwnProcess } from '../../launcher/plan.js';
import { automaticSizes, longestSeconds, MANY_LOCAL, meanRunTime } from '../../model/bundle-sizes.js';
import { ASSUMED } from '../../model/forecast/figures.js';
import { runTimesOf } from '../../model/forecast/measure.js';
import type { Limits, StoredSpec } from '../../model/schema.js';
import { chunks, type Group, groupBy } from '../../support/collections.js';
import { listDir, lstat } from '../../support/files.js';

const ASSUMED_SLOTS = ASSUMED.condor.slots;

export class Bundler {
  /** A bundle can hand members back, and only a supervisor is sure to submit them again. */
  constructor(
    private readonly catalog: Catalog,
    private readonly hasSupervisor: boolean,
  ) {}

  /** The units that are left out get jobs of their own. */
  async assign(backend: Backend, units: UnitRecord[], signal: AbortSignal): Promise<Map<UnitRecord, BundlePlace>> {
    const implied = backend.name === 'local' && this.hasSupervisor && units.length >= MANY_LOCAL ? 'auto' : 1;
    const wish = ({ history }: UnitRecord): Limits['bundle'] => history.limits.bundle ?? implied;
    const willing = units.filter((unit) => !unit.damage && wish(unit) !== 1 && mayJoin(backend, unit));
    const places = new Map<UnitRecord, BundlePlace>();
    for (const [group, alike] of groupBy(willing, kindFinder())) {
      const transfer = await backend.transfers(alike[0].spec);
      const members = transfer ? alike.filter(hasNothingToSend) : alike;
      const size = wish(alike[0]);
      const longest = size === 'auto' ? longestSeconds(backend.name, alike[0].history.limits) : 0;
      const bundles =
        size === 'auto'
          ? dealt(members, await this.#sizes(backend, alike, members.length, signal))
          : chunks(members, size ?? 1);
      for (const bundle of bundles.filter(({ length }) => length > 1)) {
        const place = { group, transfer, longestSeconds: longest };
        for (const unit of bundle) places.set(unit, place);
      }
    }
    return places;
  }

  async #sizes(backend: Backend, [unit]: Group<UnitRecord>, count: number, signal: AbortSignal): Promise<number[][]> {
    const { spec, history } = unit;
    const slots = await usableSlots(backend, history.limits, signal);
    const executions = recentExecutions(this.catalog, { tag: spec.tag, program: spec.executable.source });
    const seconds = meanRunTime(runTimesOf(executions));
    return automaticSizes(count, {
      slots,
      seconds,
      // Without a run time, the overhead has no say in the sizes.
      overheadSeconds: seconds === undefined ? 0 : jobOverhead(this.catalog, backend.name, slots, executions),
      longestSeconds: longestSeconds(backend.name, history.limits),
    });
  }
}

export async function usableSlots(backend: Backend, { resources }: Limits, signal?: AbortSignal): Promise<number> {
  const slots = await backend.slots(resources, signal);
  return shareOf(slots, slots.free === slots.total ? 0 : await backend.count(signal));
}

/** Those that are free, and those that our own jobs will free. A busy pool still gives everybody a share. */
export function shareOf({ total, free }: Slots, ownJobs: number): number {
  return total === 0 ? ASSUMED_SLOTS : Math.min(total, Math.max(ASSUMED_SLOTS, free + ownJobs));
}

export function canBundle(backend: Backend, spec: StoredSpec): boolean {
  return !spec.adopted && !needsOwnProcess(spec) && !backend.cannotBundle(spec);
}

function mayJoin(backend: Backend, { spec, history }: UnitRecord): boolean {
  const continues = history.attempts.findLast(({ verdict }) => verdict)?.verdict?.state === 'suspended';
  return !history.alone && !continues && canBundle(backend, spec);
}

/** A carrier takes no messages or earlier log to a sandbox. */
function hasNothingToSend({ paths, spec }: UnitRecord): boolean {
  if (Object.keys(spec.layout).length > 0) return false;
  return !lstat(paths.dir) || (!lstat(paths.named('LogFile')) && listDir(paths.named('MasterMessageBox')).length === 0);
}

/** A kind is equal for units that can share a job, and may be expected to take about as long. */
function kindFinder(): (unit: UnitRecord) => string {
  let last = { traits: [] as unknown[], kind: '' };
  return ({ spec, history: { limits } }) => {
    const { tag, client, executable, inherited, condor, container } = spec;
    const { resources, priority, bundle } = limits;
    const traits = [tag, client, executable.source, inherited, condor, container, resources, priority, bundle];
    if (traits.some((trait, n) => trait !== last.traits[n])) last = { traits, kind: JSON.stringify(traits) };
    return last.kind;
  };
}

/** Like cards, so that units start in about their order, and a sweep from short to long is shared out evenly. */
function dealt(units: UnitRecord[], rounds: number[][]): UnitRecord[][] {
  let next = 0;
  return rounds.flatMap((sizes) => {
    const first = next;
    next += sizes.reduce((sum, size) => sum + size, 0);
    return sizes.map((size, n) =>
      Array.from({ length: size }, (_, k) => units[first + n + k * sizes.length] as UnitRecord),
    );
  });
}
