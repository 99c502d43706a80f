import { linkExclusive, readText, unlink } from '../support/files.js';
import type { Owners } from './owner.js';

export interface Lease {
  release(): void;
}

/**
 * Takes the lease named `stem`, unless a live owner has it. A dead owner's file is never removed, since two processes
 * could both do that and both go on to take it. The next number is taken instead.
 */
export function takeLease(owners: Owners, stem: string): Lease | undefined {
  const self = owners.self;
  for (let number = 1; ; ) {
    const file = `${stem}.${number}`;
    const holder = readText(file);
    if (holder === undefined) {
      if (linkExclusive(owners.heartbeatFile(self), file))
        return { release: () => readText(file) === self && unlink(file) };
    } else if (owners.liveness(holder) !== 'dead') return undefined;
    // The holder may have released it and left, in which case someone else may hold this number by now.
    else if (readText(file) === holder) number += 1;
  }
}

export function isLeased(owners: Owners, stem: string): boolean {
  for (let number = 1; ; number += 1) {
    const holder = readText(`${stem}.${number}`);
    if (holder === undefined) return false;
    if (owners.liveness(holder) !== 'dead') return true;
  }
}
