// What `Master.submit` and `Master.sweep` have in common.
import type { UnitRecord } from '../catalog/unit-record.js';
import type { Specs, SubmitOptions, Submitted } from '../engine/create/submit-specs.js';
import type { Engine } from '../engine/engine.js';
import { withLostFiles } from '../engine/placing/lost-files.js';
import { placeAgain } from '../engine/placing/reuse.js';
import { DcapiError } from '../errors.js';
import type { Spec } from '../model/spec.js';
import type { NotifyOptions } from './types.js';

export type Submitting = Omit<SubmitOptions, 'onUnit' | 'onMoving'> & NotifyOptions;

export async function submitSpecs(
  engine: Engine,
  given: Specs,
  { notify, ...options }: Submitting,
): Promise<Submitted & { units: UnitRecord[] }> {
  if (notify !== undefined && (typeof notify !== 'string' || notify.includes('\0')))
    throw new DcapiError('BAD_ARGUMENT', `notify must be a shell command, not ${JSON.stringify(notify)}.`);
  const since = Date.now();
  const units: UnitRecord[] = [];
  const onUnit = (unit: UnitRecord): void => {
    units.push(unit);
    engine.scope.add(unit.id);
    engine.handover.note(unit.batch.number);
  };
  const moving = new Set<string | null>();
  const onMoving = ({ tag }: UnitRecord): void => void moving.add(tag ?? null);
  engine.scope.submits += 1;
  try {
    const specs = options.automaticKeys ? await listed(given) : given;
    const submitted = await engine.specs.submit(specs, { ...options, onUnit, onMoving });
    const lost = Array.isArray(specs) && options.automaticKeys && (await withLostFiles(units, since, engine));
    if (lost && lost.size > 0) {
      const again = units.flatMap((unit, index) => (lost.has(unit) ? { ...specs[index], key: unit.spec.key } : []));
      const rerun = { signal: options.signal, rerun: true, onUnit: () => {}, onMoving };
      const { started, dependents } = await engine.specs.submit(again, rerun);
      submitted.started += started;
      for (const unit of dependents) submitted.dependents.add(unit);
    }
    await placeAgain(units, engine);
    return { units, ...submitted };
  } finally {
    engine.scope.submits -= 1;
    engine.handover.afterSubmit();
    engine.notifier.afterSubmit(notify, new Set(units.map(({ tag }) => tag ?? null)), moving);
  }
}

/** What is not iterable passes, for the engine to refuse. */
async function listed(specs: Specs): Promise<Specs> {
  if (Array.isArray(specs) || typeof specs !== 'object' || !specs) return specs;
  if (!(Symbol.iterator in specs || Symbol.asyncIterator in specs)) return specs;
  const all: Spec[] = [];
  for await (const spec of specs) all.push(spec);
  return all;
}
