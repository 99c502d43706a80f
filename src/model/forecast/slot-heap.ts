// The simulated slots, with the one that falls free first on top.

export interface Slot {
  freeAt: number;
  /** Undefined until it has been matched. */
  claimedAt: number | undefined;
  /** When the first member of its last job ends. From then on, members can be taken back. */
  divisibleAt: number;
}

export class SlotHeap {
  readonly slots: Slot[];

  /** There must be at least one. */
  constructor(slots: Slot[]) {
    this.slots = slots.toSorted((a, b) => a.freeAt - b.freeAt);
  }

  get first(): Slot {
    return this.slots[0] as Slot;
  }

  /** Restores the order after the first slot has been given a job. */
  sinkFirst(): void {
    const { slots, first } = this;
    let place = 0;
    for (let child = 1; child < slots.length; child = 2 * place + 1) {
      if (child + 1 < slots.length && (slots[child + 1] as Slot).freeAt < (slots[child] as Slot).freeAt) child += 1;
      if ((slots[child] as Slot).freeAt >= first.freeAt) break;
      slots[place] = slots[child] as Slot;
      place = child;
    }
    slots[place] = first;
  }
}
