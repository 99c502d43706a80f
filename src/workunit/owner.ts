// An owner is a process at work in an instance. Its directory holds its heartbeat and all its temporary files, so
// that whoever finds it dead can clean up after it.

import fs from 'node:fs';
import os from 'node:os';
import { randomUUID, sha256 } from '../support/crypto.js';
import { listDir, lstat, makeDirs, openToRead, stat, unlink } from '../support/files.js';
import { isRunning, processId, readProc } from '../support/processes.js';
import type { InstancePaths } from './paths.js';

const BEAT_MS = 10_000;
const EXPIRY_MS = 60_000;
const ALIVE = 'alive';

/** `stalled` is a process of this machine that exists but has missed its heartbeats: stopped, or busy. */
export type Liveness = 'alive' | 'stalled' | 'dead';

export function nonce(): string {
  return randomUUID().slice(-10);
}

// Pids can be compared only within one boot of one host, and within one container.
function machineId(): string {
  const parts = [os.hostname(), readProc('sys/kernel/random/boot_id'), stat('/proc/self/ns/pid')?.ino];
  return sha256().update(parts.join()).digest('hex').slice(0, 8);
}

export class Owners {
  readonly #root: string;
  #machineId: string | undefined;
  #id: string | undefined;
  #heartbeat: NodeJS.Timeout | undefined;
  #temporaries = 0;

  constructor(paths: InstancePaths) {
    this.#root = paths.file('owners');
  }

  /** This process's id. If others took it for dead, it goes on under a new one, and its old claims stay void. */
  get self(): string {
    if (this.#id && lstat(this.heartbeatFile(this.#id))) return this.#id;
    this.leave();
    const id = `${this.#machine}_${processId(process.pid)}_${nonce()}`;
    makeDirs(this.dirOf(id));
    try {
      fs.writeFileSync(this.heartbeatFile(id), id);
    } catch (error) {
      fs.rmSync(this.dirOf(id), { recursive: true, force: true });
      throw error;
    }
    this.#heartbeat = setInterval(
      () => fs.utimes(this.heartbeatFile(id), new Date(), new Date(), () => {}),
      BEAT_MS,
    ).unref();
    this.#id = id;
    return id;
  }

  get #machine(): string {
    this.#machineId ??= machineId();
    return this.#machineId;
  }

  all(): string[] {
    return listDir(this.#root);
  }

  dirOf(id: string): string {
    return `${this.#root}/${id}`;
  }

  /** It holds the owner's id, so a hard link to it is a claim that appears whole. */
  heartbeatFile(id: string): string {
    return `${this.#root}/${id}/${ALIVE}`;
  }

  temporary(): string {
    this.#temporaries += 1;
    return `${this.dirOf(this.self)}/${this.#temporaries}.tmp`;
  }

  isHere(id: string): boolean {
    return id.startsWith(`${this.#machine}_`);
  }

  liveness(id: string): Liveness {
    if (!/^\w+_[\d-]+_\w+$/.test(id)) return 'dead';
    if (this.isHere(id) && !isRunning(id.split('_')[1] ?? '')) return 'dead';
    const fd = openToRead(this.heartbeatFile(id));
    if (fd === undefined) return 'dead';
    const age = Date.now() - fs.fstatSync(fd).mtimeMs;
    fs.closeSync(fd);
    if (age < EXPIRY_MS || id === this.#id) return 'alive';
    return this.isHere(id) ? 'stalled' : 'dead';
  }

  /** Whether the owner's files may go. An empty directory may belong to a process that is just arriving. */
  isGone(id: string): boolean {
    if (this.liveness(id) !== 'dead') return false;
    if (this.isHere(id) && !isRunning(id.split('_')[1] ?? '')) return true;
    const names = listDir(this.dirOf(id));
    const arriving = names.length === 0 || (names.includes(ALIVE) && this.liveness(id) !== 'dead');
    return !arriving || Date.now() - (lstat(this.dirOf(id))?.mtimeMs ?? 0) > EXPIRY_MS;
  }

  /** Files that are still in the directory stay for the next process, which finds this owner dead. */
  leave(): void {
    clearInterval(this.#heartbeat);
    if (!this.#id) return;
    const id = this.#id;
    this.#id = undefined;
    try {
      unlink(this.heartbeatFile(id));
      fs.rmdirSync(this.dirOf(id));
    } catch {
      // Not empty, gone already, or read-only.
    }
  }
}
