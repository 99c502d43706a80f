import fs from 'node:fs';
import { openToRead } from '../support/files.js';

export interface FilePosition {
  /** A bigint is compared exactly. A number may have been rounded, so it matches every inode that rounds to it. */
  inode: number | bigint;
  offset: number;
}

const CHUNK = 2 ** 16;

/** Reads what was appended to a file since the last read. A file that was replaced or truncated is read from its start. */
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
      // Lustre's inode numbers are near 2^57, where a double cannot tell neighbours apart.
      const stats = fs.fstatSync(fd, { bigint: true });
      const size = Number(stats.size);
      const { inode, offset } = this.#position;
      const continues = inode === (typeof inode === 'bigint' ? stats.ino : Number(stats.ino)) && size >= offset;
      this.#position = { inode: stats.ino, offset: continues ? offset : 0 };
      if (!continues) onRestart();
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
