import fs from 'node:fs';
import { openToRead } from '../support/files.js';

export interface FilePosition {
  inode: number;
  offset: number;
}

const CHUNK = 2 ** 16;

/** Reads what was appended to a file since the last read. A file that was replaced or cut is read from its start. */
export class AppendedBytes {
  readonly #file: string;
  #position: FilePosition;

  constructor(file: string, from: FilePosition = { inode: 0, offset: 0 }) {
    this.#file = file;
    this.#position = { ...from };
  }

  read(onBytes: (bytes: Buffer) => void, onRestart: () => void): void {
    const fd = openToRead(this.#file);
    if (fd === undefined) return;
    try {
      const { ino, size } = fs.fstatSync(fd);
      if (ino !== this.#position.inode || size < this.#position.offset) {
        this.#position = { inode: ino, offset: 0 };
        onRestart();
      }
      while (this.#position.offset < size) {
        const buffer = Buffer.allocUnsafe(Math.min(CHUNK, size - this.#position.offset));
        const length = fs.readSync(fd, buffer, 0, buffer.length, this.#position.offset);
        if (length === 0) break;
        this.#position.offset += length;
        onBytes(buffer.subarray(0, length));
      }
    } finally {
      fs.closeSync(fd);
    }
  }
}
