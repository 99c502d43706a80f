// Another process can tell us of its writes only by an event, a blocking call or a lease. So what was read from the disk
// a moment ago, with none of those in between, need not be read again.
import { now } from './time.js';

// Any blocking call that lets another process write takes longer than this.
const LONGEST_MS = 2;

let current = 0;
let isEnding = false;

/** For a lease, and for a write of this process, which its other readers must see at once. */
export function endMoment(): void {
  current += 1;
}

export class Moment {
  #number = -1;
  #at = 0;

  /** False once for each moment. */
  hasBeenSeen(): boolean {
    const at = now();
    if (this.#number === current && at - this.#at < LONGEST_MS) return true;
    this.#number = current;
    this.#at = at;
    if (!isEnding) process.nextTick(endTurn);
    isEnding = true;
    return false;
  }
}

function endTurn(): void {
  isEnding = false;
  endMoment();
}
