// Decides which of the units that are about to be submitted share a job.
import type { Backend, BundlePlace } from '../../backends/backend.js';
import type { Catalog } from '../../catalog/catalog.js';
import { runTimes } from '../../catalog/run-times.js';
import type { UnitRecord } from '../../catalog/unit-record.js';
import { needsOwnProcess } from '../../launcher/plan.js';
import { automaticSizes, longestSeconds } from '../../model/bundle-sizes.js';
import type { Limits } from '../../model/schema.js';
import { chunks, type Group, groupBy } from '../../support/collections.js';
import { listDir, lstat } from '../../support/files.js';

/** The local back end bundles this many units by itself. */
const MANY = 100;
const SAMPLES = 200;
/** For a pool that shows no slot, because they come on demand. */
const ASSUMED_SLOTS = 50;
const OVERHEAD_SECONDS = { local: 0.02, condor: 0.5 };
/** Run times are measured in hundredths of a second. */
const SHORTEST_SECONDS = 0.002;

export class Bundler {
  /** A bundle can hand members back, and only a supervisor is sure to submit them again. */
  constructor(
    private readonly catalog: Catalog,
    private readonly hasSupervisor: boolean,
  ) {}

  /** The units that are left out get jobs of their own. */
  async assign(backend: Backend, units: UnitRecord[], signal: AbortSignal): Promise<Map<UnitRecord, BundlePlace>> {
    const implied = backend.name === 'local' && this.hasSupervisor && units.length >= MANY ? 'auto' : 1;
    const wish = ({ history }: UnitRecord): Limits['bundle'] => history.limits.bundle ?? implied;
    const willing = units.filter((unit) => !unit.damage && wish(unit) !== 1 && mayJoin(backend, unit));
    const places = new Map<UnitRecord, BundlePlace>();
    for (const [group, alike] of groupBy(willing, kindOf)) {
      const transfer = await backend.transfers(alike[0].spec);
      const members = transfer ? alike.filter(hasNothingToSend) : alike;
      const size = wish(alike[0]);
      const longest = size === 'auto' ? longestSeconds(backend.name, alike[0].history.limits) : 0;
      const bundles =
        size === 'auto'
          ? dealt(members, await this.#sizes(backend, alike, members.length, signal))
          : chunks(members, size ?? 1);
      for (const bundle of bundles.filter(({ length }) => length > 1)) {
        const place = { group, longestSeconds: longest };
        for (const unit of bundle) places.set(unit, place);
      }
    }
    return places;
  }

  async #sizes(backend: Backend, [unit]: Group<UnitRecord>, count: number, signal: AbortSignal): Promise<number[][]> {
    const { spec, history } = unit;
    const times = runTimes(this.catalog, { tag: spec.tag, program: spec.executable.source }, SAMPLES);
    const mean = times.reduce((sum, seconds) => sum + seconds, 0) / times.length;
    return automaticSizes(count, {
      slots: await usableSlots(backend, history.limits, signal),
      seconds: times.length > 0 ? Math.max(mean, SHORTEST_SECONDS) : undefined,
      overheadSeconds: OVERHEAD_SECONDS[backend.name],
      longestSeconds: longestSeconds(backend.name, history.limits),
    });
  }
}

/** Those that are free, and those that our own jobs will free. A busy pool still gives everybody a share. */
export async function usableSlots(backend: Backend, { resources }: Limits, signal?: AbortSignal): Promise<number> {
  const { total, free } = await backend.slots(resources, signal);
  if (total === 0) return ASSUMED_SLOTS;
  return free === total ? total : Math.min(total, Math.max(ASSUMED_SLOTS, free + (await backend.count(signal))));
}

function mayJoin(backend: Backend, { spec, history }: UnitRecord): boolean {
  const continues = history.attempts.at(-2)?.verdict?.state === 'suspended';
  return !history.alone && !continues && !spec.adopted && !needsOwnProcess(spec) && !backend.cannotBundle(spec);
}

/** A carrier takes no messages or earlier log to a sandbox. */
function hasNothingToSend({ paths, spec }: UnitRecord): boolean {
  if (Object.keys(spec.layout).length > 0) return false;
  return !lstat(paths.dir) || (!lstat(paths.named('LogFile')) && listDir(paths.named('MasterMessageBox')).length === 0);
}

/** Equal for units that can share a job, and may be expected to take about as long. */
function kindOf({ spec, history: { limits } }: UnitRecord): string {
  const { tag, client, executable, inherited, condor } = spec;
  return JSON.stringify([
    tag,
    client,
    executable.source,
    inherited,
    condor,
    limits.resources,
    limits.priority,
    limits.bundle,
  ]);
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
