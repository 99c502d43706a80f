// Creates and submits the units of one `master.submit`, building each batch while the last is with the scheduler.
import { DcapiError, hasCode } from '../../errors.js';
import { Pace, paced, throwIfAborted } from '../../support/time.js';
import { checkSameWork } from '../../workunit/keys.js';
import type { Plan } from '../../workunit/plan.js';
import { UnitRecord } from '../../workunit/record.js';
import type { Spec } from '../../workunit/spec.js';
import type { StoredSpec } from '../../workunit/stored.js';
import { Creator, movedSources } from '../creator.js';
import type { Services } from '../services.js';
import { WorkUnit } from '../unit.js';
import { BATCH, MAX_ACTIVE } from './submitter.js';

export type Specs = Iterable<Spec> | AsyncIterable<Spec>;

// A slow source of specs must not keep the first ones from running.
const GATHER_MS = 1000;
// Of many units, a few go ahead, so that jobs run while the rest are being made.
const FIRST_BATCH = 200;
// The calls under way advance only between turns.
const TURN_MS = 5;

export async function submitMany(
  services: Services,
  specs: Specs,
  signal: AbortSignal | undefined,
): Promise<WorkUnit[]> {
  if (typeof specs !== 'object' || specs === null || !(Symbol.iterator in specs || Symbol.asyncIterator in specs)) {
    throw new DcapiError(
      'BAD_ARGUMENT',
      'submit takes an array or another iterable of specs. For one unit, write submit([spec]).',
    );
  }
  const { context, submitter, scope } = services;
  const creator = new Creator(context);
  const stopped = new AbortController();
  const check = (): void => [stopped.signal, signal, context.closing].forEach(throwIfAborted);
  const units: WorkUnit[] = [];
  const sent: Promise<unknown>[] = [];
  const gathered: UnitRecord[] = [];
  let failure: unknown;
  let timer: NodeJS.Timeout | undefined;

  const start = (record: UnitRecord): Promise<void> =>
    submitter.start(record, Math.max(record.history.attempts.length, 1), 'submit', signal).catch((error: unknown) => {
      // A rejected unit has ended aborted, with the reason.
      if (!hasCode(error, 'SUBMIT_REJECTED', 'NOT_FOUND', 'DAMAGED')) throw error;
    });
  const fail = (error: unknown): void => {
    failure ??= error;
    stopped.abort();
  };
  const send = (): void => {
    clearTimeout(timer);
    timer = undefined;
    const records = gathered.splice(0);
    const startAll = (): Promise<unknown> => Promise.all(records.map((record) => start(record).catch(fail)));
    sent.push(creator.finishMoves().then(startAll, fail));
  };

  const plans = Array.isArray(specs) ? await planAll(creator, specs, check) : undefined;
  // One spec may copy the file that another moves, so then all are created before any source is removed.
  const atOnce = plans?.some(({ spec }) => movedSources(spec).length > 0);
  const pace = new Pace(TURN_MS);
  let size = plans && plans.length <= BATCH ? BATCH : FIRST_BATCH;
  try {
    for await (const plan of plans ? drain(plans) : planEach(creator, specs)) {
      check();
      const created = await creator.create(plan);
      units.push(new WorkUnit(services, created));
      scope.add(created.id);
      if (created instanceof UnitRecord) gathered.push(created);
      if (!plans) timer ??= setTimeout(send, GATHER_MS);
      if (pace.due) await pace.turn();
      if (gathered.length < size || atOnce) continue;
      send();
      size = BATCH;
      while (sent.length >= MAX_ACTIVE) await sent.shift();
    }
  } catch (error) {
    failure ??= error;
  }
  // The units before a bad spec in a stream are started, as those of its earlier batches are.
  if (stopped.signal.aborted) gathered.length = 0;
  send();
  await Promise.all(sent);
  if (failure) throw failure;
  return units;
}

function* drain<T>(items: T[]): Generator<T> {
  items.reverse();
  for (let item = items.pop(); item; item = items.pop()) yield item;
}

async function* planEach(creator: Creator, specs: Specs): AsyncGenerator<Plan> {
  let index = 0;
  for await (const spec of specs) yield await planOne(creator, spec, index++);
}

export async function planAll(creator: Creator, specs: unknown[], check: () => void): Promise<Plan[]> {
  const plans: Plan[] = [];
  const byId = new Map<string, StoredSpec>();
  await paced(specs.entries(), async ([index, spec]) => {
    check();
    const plan = await planOne(creator, spec, specs.length > 1 ? index : undefined);
    const earlier = byId.get(plan.spec.id);
    if (earlier) checkSameWork(plan.spec, earlier);
    else if (plan.spec.key !== undefined) byId.set(plan.spec.id, plan.spec);
    plans.push(plan);
  });
  return plans;
}

async function planOne(creator: Creator, spec: unknown, index: number | undefined): Promise<Plan> {
  try {
    return await creator.plan(spec);
  } catch (error) {
    if (index === undefined || !hasCode(error, 'BAD_SPEC', 'KEY_CONFLICT')) throw error;
    throw new DcapiError(error.code, `Spec ${index + 1}: ${error.message}`, {
      cause: error.cause,
      unit: error.unit,
      index,
    });
  }
}
