import path from 'node:path';
import { linkExclusive, lstat, readText, unlink } from '../support/files.js';
import { endMoment } from '../support/moment.js';
import type { Owners } from './owners.js';

export interface Lease {
  release(): void;
}

/**
 * Takes the lease named `stem`, unless a live owner has it. A dead owner's file is never removed, since two processes
 * could both do that and both go on to take it. The next number is taken instead.
 */
export function takeLease(owners: Owners, stem: string): Lease | undefined {
  // What the last holder wrote must be read anew.
  endMoment();
  const self = owners.self;
  for (let number = 1; ; ) {
    const file = `${stem}.${number}`;
    const holder = holderOf(file);
    if (holder === undefined) {
      if (linkExclusive(owners.token(path.dirname(file)), file))
        return { release: () => readText(file) === self && unlink(file) };
    } else if (owners.liveness(holder) !== 'dead') return undefined;
    // The holder may have released it and left, in which case someone else may hold this number by now.
    else if (readText(file) === holder) number += 1;
  }
}

/** The live owner that has the lease, if any. */
export function leaseHolder(owners: Owners, stem: string): string | undefined {
  for (let number = 1; ; number += 1) {
    const holder = holderOf(`${stem}.${number}`);
    if (holder === undefined || owners.liveness(holder) !== 'dead') return holder;
  }
}

export function isLeased(owners: Owners, stem: string): boolean {
  return leaseHolder(owners, stem) !== undefined;
}

// Most leases are free, and a failed read costs an exception.
function holderOf(file: string): string | undefined {
  return lstat(file) && readText(file);
}
