// Reads the file that one name stands for in each unit.
import path from 'node:path';
import { hasErrno, messageOf } from '../errors.js';
import { isGlob } from '../model/paths.js';
import type { Result, Status } from '../model/status.js';
import { fillName, namesMatching, pathOf } from './output-names.js';
import { placeholdersOf } from './parameters.js';
import { recordReader } from './records.js';
import type { Fields } from './value.js';

export interface Reading {
  records: Fields[];
  /** Why there are no records. */
  problem?: string;
  /** Whether the unit has, or has had, a file of that name. */
  isKnown: boolean;
}

export class OutputReader {
  readonly #read: ReturnType<typeof recordReader>;
  readonly #isLiteral: boolean;

  constructor(readonly name: string) {
    this.#read = recordReader(name);
    this.#isLiteral = !name.includes('{') && !isGlob(name);
  }

  read(status: Status, result: Result, parameters: Fields): Reading {
    if (this.#isLiteral) return this.#readFile(this.name, result);
    const filled = path.posix.normalize(fillName(this.name, placeholdersOf(status, parameters)));
    const [first = filled, ...others] = namesMatching(filled, result);
    if (others.length === 0) return this.#readFile(first, result);
    const problem = `${this.name} matches ${others.length + 1} files, such as ${first} and ${others[0]}`;
    return { records: [], problem, isKnown: true };
  }

  #readFile(name: string, result: Result): Reading {
    const file = pathOf(name, result);
    try {
      if (file !== undefined) return { records: this.#read(file, name), isKnown: true };
    } catch (error) {
      if (!hasErrno(error, 'ENOENT', 'ENOTDIR')) {
        const cause = hasErrno(error, 'EISDIR') ? 'it is a directory' : messageOf(error);
        return { records: [], problem: `Cannot read ${name}: ${cause}`, isKnown: true };
      }
    }
    // An output that has been deleted since was still the right name to ask for.
    return { records: [], problem: `${name} is missing`, isKnown: Object.hasOwn(result.outputs, name) };
  }
}
