import { unlink } from '../support/files.js';
import { type Kind, type Letter, letters, readLetter } from './box.js';

/** Takes the files of one kind out of a box in order. It lists the box again only when the last listing is used up. */
export class BoxReader {
  readonly #box: string;
  readonly #kind: Kind;
  /** The files of the last listing that have not been tried yet, highest number first. */
  #listed: Letter[] = [];

  constructor(box: string, kind: Kind) {
    this.#box = box;
    this.#kind = kind;
  }

  /** Deletes the file with the lowest number and returns its text. Returns undefined if the box is empty. */
  take(): string | undefined {
    const text = this.#takeListed();
    if (text !== undefined) return text;
    this.#listed = this.#list().reverse();
    return this.#takeListed();
  }

  #takeListed(): string | undefined {
    for (let letter = this.#listed.pop(); letter; letter = this.#listed.pop()) {
      const text = readLetter(letter.file);
      // If several processes read the same file, the one that deletes it delivers it.
      if (unlink(letter.file) && text !== undefined) return text;
    }
    return undefined;
  }

  #list(): Letter[] {
    // A listing may miss a file that appears during it and yet show a later one, so a second one goes only as far.
    const last = letters(this.#box, this.#kind).at(-1);
    return last ? letters(this.#box, this.#kind).filter(({ number }) => number <= last.number) : [];
  }
}
