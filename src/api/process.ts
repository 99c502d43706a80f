// The two halves of `Master.process`.
import type { Engine } from '../engine/engine.js';
import { callHandler, checkHandlers } from '../engine/events/handlers.js';
import { DcapiError } from '../errors.js';
import { checkOptions } from '../model/filter.js';
import type { Handlers, ProcessOptions } from './types.js';
import { WorkUnit } from './work-unit.js';

export function checkProcessing(handlers: Handlers, options: ProcessOptions): void {
  checkHandlers(handlers);
  checkOptions('option', options, ['tag', 'concurrency', 'signal']);
  const { concurrency = 1 } = options;
  if (!(concurrency >= 1)) throw new DcapiError('BAD_ARGUMENT', `concurrency must be 1 or more, not ${concurrency}.`);
}

export function deliverTo(
  engine: Engine,
  handlers: Handlers,
  { tag, signal, concurrency = 1 }: ProcessOptions,
): Promise<void> {
  return engine.deliver({
    tag,
    concurrency,
    signal,
    wants: (type) => Boolean(handlers[type]),
    handle: (unit, event) => callHandler(handlers, new WorkUnit(engine, unit), event),
  });
}
