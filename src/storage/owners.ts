// An owner is a process at work in an instance. Its directory holds its heartbeat and all its temporary files, so
// that whoever finds it dead can clean up after it.

import fs from 'node:fs';
import os from 'node:os';
import { nonce, sha256 } from '../support/crypto.js';
import { exactStat, listDir, lstat, makeDir, openToRead, stat, unlink } from '../support/files.js';
import { isRunning, pidOf, processId, readProc } from '../support/processes.js';
import { removeTree } from '../support/trees.js';
import { Heartbeat } from './heartbeat.js';
import type { InstancePaths } from './paths.js';

const EXPIRY_MS = 60_000;
const ALIVE = 'alive';
const TOKEN = 'token.';

/** `stalled` is a process of this machine that exists but has missed its heartbeats: stopped, or busy. */
export type Liveness = 'alive' | 'stalled' | 'dead';

// Pids can be compared only within one boot of one host, and within one container.
function machineId(): string {
  const parts = [os.hostname(), readProc('sys/kernel/random/boot_id'), stat('/proc/self/ns/pid')?.ino];
  return sha256().update(parts.join()).digest('hex').slice(0, 8);
}

export class Owners {
  readonly #root: string;
  #machineId: string | undefined;
  #id: string | undefined;
  #heartbeat: Heartbeat | undefined;
  #inode: string | undefined;
  #temporaries = 0;
  readonly #tokens = new Set<string>();

  constructor(private readonly paths: InstancePaths) {
    this.#root = paths.file('owners');
  }

  /** This process's id. If others took it for dead, it goes on under a new one, and its old claims stay void. */
  get self(): string {
    if (this.#id && fs.existsSync(this.heartbeatFile(this.#id))) return this.#id;
    this.leave();
    makeDir(this.#root);
    const id = `${this.#machine}_${processId(process.pid)}_${nonce()}i${this.#instanceInode}`;
    makeDir(this.dirOf(id));
    try {
      fs.writeFileSync(this.heartbeatFile(id), id);
    } catch (error) {
      fs.rmSync(this.dirOf(id), { recursive: true, force: true });
      throw error;
    }
    this.#heartbeat = new Heartbeat(this.heartbeatFile(id));
    this.#id = id;
    return id;
  }

  /** Unlike `self`, this writes nothing. */
  hasMade(call: string | undefined): boolean {
    return call?.startsWith(`${this.#id}.`) ?? false;
  }

  get #machine(): string {
    this.#machineId ??= machineId();
    return this.#machineId;
  }

  get #instanceInode(): string {
    this.#inode ??= exactStat(this.paths.dir)?.ino.toString(36);
    return this.#inode ?? '';
  }

  /** Call it before running the user's code. */
  surviveBlocking(): void {
    if (this.self) this.#heartbeat?.beatInThread();
  }

  /** Says which process an owner is, for a person who may have to end it. */
  describe(id: string): string {
    return `process ${pidOf(id.split('_')[1] ?? '')} on ${this.isHere(id) ? 'this' : 'another'} host`;
  }

  /** The ids of format 1 do not say which directory they belong to. */
  isLiveOldVersion(id: string): boolean {
    return /_[0-9a-f]+$/.test(id) && this.liveness(id) !== 'dead';
  }

  all(): string[] {
    return listDir(this.#root);
  }

  dirOf(id: string): string {
    return `${this.#root}/${id}`;
  }

  heartbeatFile(id: string): string {
    return `${this.#root}/${id}/${ALIVE}`;
  }

  /** A file in `dir` that holds this process's id, so that a hard link to it is a claim that appears whole. */
  token(dir: string): string {
    const file = `${dir}/${TOKEN}${this.self}`;
    if (!this.#tokens.has(file)) fs.writeFileSync(file, this.self);
    this.#tokens.add(file);
    return file;
  }

  async removeFilesOf(id: string): Promise<void> {
    const hosts = listDir(this.paths.file('local')).map((host) => `${this.paths.file('local')}/${host}`);
    for (const dir of [this.paths.file('leases'), ...hosts]) unlink(`${dir}/${TOKEN}${id}`);
    await removeTree(this.dirOf(id));
  }

  temporary(): string {
    this.#temporaries += 1;
    return `${this.dirOf(this.self)}/${this.#temporaries}.tmp`;
  }

  isHere(id: string): boolean {
    return id.startsWith(`${this.#machine}_`) && !this.#isOfTheOriginal(id);
  }

  /** A copy of an instance has the files of the processes that work in the original. */
  #isOfTheOriginal(id: string): boolean {
    const inode = /_[0-9a-f]+i(\w+)$/.exec(id)?.[1];
    return id.startsWith(`${this.#machine}_`) && inode !== undefined && inode !== this.#instanceInode;
  }

  liveness(id: string): Liveness {
    if (!/^\w+_[\d-]+_\w+$/.test(id) || this.#isOfTheOriginal(id)) return 'dead';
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
    this.#heartbeat?.stop();
    if (!this.#id) return;
    const id = this.#id;
    this.#id = undefined;
    try {
      for (const token of this.#tokens) if (this.#tokens.delete(token)) unlink(token);
      unlink(this.heartbeatFile(id));
      fs.rmdirSync(this.dirOf(id));
    } catch {
      // Not empty, gone already, or read-only.
    }
  }
}
