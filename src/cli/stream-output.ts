// Copies what a unit's attempts write to stdout and stderr, in order, to ours.
import fs from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { isSettled, type Status, type WorkUnit } from '../index.js';
import { openToRead } from '../support/files.js';
import { safe, shortId, stateWord } from './output/text.js';
import type { Session } from './session.js';

const POLL_MS = 100;

export type StreamName = 'stdout' | 'stderr';

export interface StreamOptions {
  from: number;
  to?: number | undefined;
  streams: StreamName[];
  /** `ended` keeps following through holds and suspensions. */
  until: 'now' | 'settled' | 'ended';
}

export async function streamOutput(
  session: Session,
  unit: WorkUnit,
  { from, to = Number.POSITIVE_INFINITY, streams, until }: StreamOptions,
): Promise<void> {
  const { out, signal } = session;
  const fresh = (): Copier[] => streams.map((stream) => new Copier(session, unit, stream));
  let [number, copiers] = [from, fresh()];
  // Waiting is what starts retries, and what notices a job that has vanished.
  let waiting: Promise<unknown> | undefined;
  let told = '';
  for (;;) {
    const status = await unit.status();
    for (; number <= Math.min(status.attempt, to); [number, copiers] = [number + 1, fresh()]) {
      for (const copier of copiers) await copier.copy(number);
      if (number === Math.min(status.attempt, to)) break;
      out.say(`--- attempt ${number + 1} ---`);
    }
    if (until === 'now' || status.attempt > to || hasEnded(status) || (until === 'settled' && isSettled(status)))
      return;
    if (isSettled(status)) {
      waiting = undefined;
      const note = `${shortId(unit)} is ${stateWord(status)}; waiting for it to continue.`;
      if (told !== `${number} ${note}`) out.say(note);
      told = `${number} ${note}`;
    } else {
      waiting ??= unit.wait({ signal }).then(() => {
        waiting = undefined;
      });
      waiting.catch(() => {});
    }
    await Promise.race([sleep(POLL_MS, undefined, { signal }), ...(waiting ? [waiting] : [])]);
  }
}

function hasEnded({ state }: Status): boolean {
  return state === 'finished' || state === 'aborted' || state === 'unknown';
}

class Copier {
  readonly #decoder = new TextDecoder();
  #offset = 0;
  /** The last bytes that were shown. */
  #tail: Buffer = Buffer.alloc(0);

  constructor(
    private readonly session: Session,
    private readonly unit: WorkUnit,
    private readonly stream: StreamName,
  ) {}

  async copy(attempt: number): Promise<void> {
    const details = (await this.unit.details()).attempts[attempt - 1];
    // A sandbox's files arrive when the job ends, and are incomplete until then.
    const live =
      details?.transfer && details.state === 'running' ? (await this.unit.liveOutput())?.[this.stream] : undefined;
    const fd = live
      ? openToRead(live)
      : details?.transfer && details.state === 'running'
        ? undefined
        : await this.#open(attempt);
    if (fd === undefined) return;
    try {
      const { size } = fs.fstatSync(fd);
      // A job that HTCondor restarts writes its files anew. One that goes on from a checkpoint repeats their start.
      if (this.#offset > 0) this.#offset = this.#shownSoFar(fd, size);
      while (this.#offset < size && !this.session.signal.aborted) {
        const buffer = Buffer.allocUnsafe(Math.min(2 ** 16, size - this.#offset));
        const length = fs.readSync(fd, buffer, 0, buffer.length, this.#offset);
        if (length === 0) break;
        this.#offset += length;
        this.#tail = buffer.subarray(Math.max(0, length - 256), length);
        await this.#write(attempt, buffer.subarray(0, length));
      }
    } finally {
      fs.closeSync(fd);
    }
  }

  #shownSoFar(fd: number, size: number): number {
    const there = Buffer.alloc(this.#tail.length);
    if (size < this.#offset || this.#offset < there.length) return 0;
    fs.readSync(fd, there, 0, there.length, this.#offset - there.length);
    return there.equals(this.#tail) ? this.#offset : 0;
  }

  /** The file moves when the next attempt starts, and that attempt's takes its place. */
  async #open(attempt: number): Promise<number | undefined> {
    const where = async (): Promise<string | null | undefined> =>
      (await this.unit.details()).attempts[attempt - 1]?.[this.stream];
    for (let file = await where(); file; file = await where()) {
      const fd = openToRead(file);
      if (file === (await where())) return fd;
      if (fd !== undefined) fs.closeSync(fd);
    }
    return undefined;
  }

  /** A pipe or file gets the exact bytes; a terminal gets no control characters. */
  async #write(attempt: number, bytes: Buffer): Promise<void> {
    const { out } = this.session;
    const target = process[out.json ? 'stdout' : this.stream];
    if (out.json)
      out.object({
        name: this.unit.name,
        attempt,
        stream: this.stream,
        text: this.#decoder.decode(bytes, { stream: true }),
      });
    else target.write(target.isTTY ? safe(this.#decoder.decode(bytes, { stream: true })) : bytes);
    await out.drained(target);
  }
}
