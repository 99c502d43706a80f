// Finds out whose paths cannot share a folder.
import { ancestorsOf } from './rows.js';

/** A results folder may be on, or be copied to, a file system that ignores letter case and Unicode form. */
export function fold(name: string): string {
  return name.normalize().toLowerCase();
}

/** Two paths clash if they are equal, or if one is inside the other. */
export class NameIndex<Owner> {
  readonly #exact = new Map<string, Owner[]>();
  readonly #below = new Map<string, Owner[]>();

  add(owner: Owner, names: string[]): void {
    for (const name of names.map(fold)) {
      note(this.#exact, name, owner);
      for (const dir of ancestorsOf(name)) note(this.#below, dir, owner);
    }
  }

  clashes(self: Owner, names: string[]): boolean {
    return this.rivalOf(self, names) !== undefined;
  }

  /** An owner other than `self` of a path that clashes with one of these. */
  rivalOf(self: Owner | undefined, names: string[]): Owner | undefined {
    for (const name of names.map(fold)) {
      const owners = [this.#below.get(name), ...[name, ...ancestorsOf(name)].map((each) => this.#exact.get(each))];
      const rival = owners.flatMap((some) => some ?? []).find((owner) => owner !== self);
      if (rival !== undefined) return rival;
    }
    return undefined;
  }
}

/** Two owners are enough to name a rival for anyone, and keep the index linear. */
function note<Owner>(index: Map<string, Owner[]>, name: string, owner: Owner): void {
  const owners = index.get(name);
  if (!owners) index.set(name, [owner]);
  else if (owners.length === 1 && owners[0] !== owner) owners.push(owner);
}
