// Lets one process at a time change a results folder.
import fs from 'node:fs';
import os from 'node:os';
import { sha256 } from '../../support/crypto.js';
import { listDir, stat, unlink } from '../../support/files.js';
import { isRunning, processId, readProc } from '../../support/processes.js';
import { sleep } from '../../support/time.js';

const HEARTBEAT_MS = 5000;
/** A process on another machine cannot be looked up, so it counts as dead after this long without a heartbeat. */
const SILENCE_MS = 60_000;
const NOTICE_MS = 2000;

/**
 * Each contender writes a file of its own, and withdraws it if it sees another's. So a dead process's file can be
 * deleted without a race. Returns the function that releases the lock.
 */
export async function lock(dir: string, signal: AbortSignal, onWait: () => void): Promise<() => void> {
  const machine = machineId();
  const own = `lock.${machine}.${processId(process.pid)}`;
  const notice = setTimeout(onWait, NOTICE_MS);
  try {
    for (;;) {
      fs.writeFileSync(`${dir}/${own}`, '');
      const others = listDir(dir).filter((name) => name.startsWith('lock.') && name !== own);
      // The file system's clock, since those of two machines may differ.
      const now = fs.statSync(`${dir}/${own}`).mtimeMs;
      const dead = others.filter((name) => {
        const [, where, id = ''] = name.split('.');
        return where === machine ? !isRunning(id) : now - (stat(`${dir}/${name}`)?.mtimeMs ?? 0) > SILENCE_MS;
      });
      for (const name of dead) unlink(`${dir}/${name}`);
      if (dead.length === others.length) break;
      unlink(`${dir}/${own}`);
      await sleep(20 + Math.random() * 200, signal);
    }
  } finally {
    clearTimeout(notice);
  }
  const heartbeat = setInterval(() => {
    try {
      fs.writeFileSync(`${dir}/${own}`, '');
    } catch {
      // The collect itself reports a disk that cannot be written.
    }
  }, HEARTBEAT_MS);
  return () => {
    clearInterval(heartbeat);
    unlink(`${dir}/${own}`);
  };
}

/** Equal for processes that see the same process ids. */
function machineId(): string {
  const boot = readProc('sys/kernel/random/boot_id') ?? os.hostname();
  const namespace = stat('/proc/self/ns/pid')?.ino;
  return sha256().update(`${boot} ${namespace}`).digest('hex').slice(0, 16);
}
