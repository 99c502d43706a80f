// How long the programs of recent units have run.
import { isOk } from '../model/verdict.js';
import type { Catalog } from './catalog.js';

const BATCHES_SEARCHED = 400;
const BATCHES_READ = 6;

export interface Kind {
  tag: string | undefined;
  /** The source of the executable. */
  program: string;
}

/** The seconds of up to `most` successful units of this kind, the newest first. */
export function runTimes(catalog: Catalog, { tag, program }: Kind, most: number): number[] {
  const found: number[] = [];
  const size = catalog.size();
  for (let number = size, read = 0; number > Math.max(0, size - BATCHES_SEARCHED) && read < BATCHES_READ; number -= 1) {
    if (!catalog.summary(number).groups.some((group) => group.tag === (tag ?? null) && group.outcome === 'ok'))
      continue;
    read += 1;
    for (const unit of catalog.batch(number).present().reverse()) {
      if (unit.damage || unit.spec.tag !== tag || unit.spec.executable.source !== program) continue;
      const last = unit.history.attempts.at(-1);
      const seconds = isOk(last?.verdict) ? (last?.seconds ?? last?.usage?.wallSeconds) : undefined;
      if (seconds !== undefined && found.push(seconds) === most) return found;
    }
  }
  return found;
}
