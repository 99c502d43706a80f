// A bundle's directory: the list of its members, its events, its carrier's user log, and the requests to stop members.
import fs from 'node:fs';
import { DEFAULT_LAYOUT } from '../box/names.js';
import { BundleLog, type StopRequest } from '../model/bundle-log.js';
import { applyEvent, emptyJobLog, type JobLog } from '../model/job-log.js';
import { isBundleName } from '../model/member.js';
import { createExclusive, listDir, openToRead, readText, syncFile } from '../support/files.js';
import { shellWord } from '../support/shell.js';
import { now } from '../support/time.js';
import { jobIdOf } from '../userlog/event.js';
import { UserLogReader } from '../userlog/reader.js';
import type { InstancePaths } from './paths.js';

export const MEMBERS = '_dcapi_members';
/** The members of a bundle are often looked at one after the other. */
export const FRESH_MS = 20;
const EVENTS = '_dcapi_events';
const STOP = '_dcapi_stop.';
const STOPPED = '_dcapi_stopped.';

export interface MemberEntry {
  id: string;
  timeLimit: number | undefined;
  plan: string;
  args: string[];
}

export class Bundle {
  readonly log = new BundleLog();
  carrier: JobLog = emptyJobLog();
  /** How old the news may be for a look at one member. */
  freshMs = FRESH_MS;
  readonly #userLog: UserLogReader;
  readonly #confirmed = new Set<string>();
  /** With file transfer, the events come in numbered pieces. */
  #piece = 0;
  #offset = 0;
  #readAt = Number.NEGATIVE_INFINITY;
  #units: string[] | undefined;

  constructor(
    readonly name: string,
    readonly dir: string,
  ) {
    this.#userLog = new UserLogReader(`${dir}/${DEFAULT_LAYOUT.CondorLog}`);
  }

  get eventsFile(): string {
    return `${this.dir}/${EVENTS}${this.#piece > 0 ? `.${this.#piece}` : ''}`;
  }

  /** The members' ids, in order. */
  get units(): string[] {
    const ids = (): string[] => readText(`${this.dir}/${MEMBERS}`)?.match(/(?<=(?:^|\n)dc_member \d+ ..\/)\S+/g) ?? [];
    this.#units ??= ids();
    return this.#units;
  }

  /** The worker runs this file. */
  writeMembers(members: MemberEntry[]): void {
    const plans = new Map<string, string>();
    const lines = members.map(({ id, timeLimit = 0, plan, args }, index) => {
      if (!plans.has(plan)) plans.set(plan, shellWord(plan));
      const words = [plans.get(plan), ...args.map(shellWord)].join(' ');
      return `dc_member ${index} ${id.slice(0, 2)}/${id} ${Math.ceil(timeLimit)} ${words}\n`;
    });
    fs.writeFileSync(`${this.dir}/${MEMBERS}`, lines.join(''));
    this.#units = members.map(({ id }) => id);
  }

  /** Reads the news, unless that was done in the last `ms`. Each file is read before those that it may refer to. */
  refresh(ms = 0): this {
    if (now() - this.#readAt < ms) return this;
    const { log } = this;
    for (const event of this.#userLog.read(() => (this.carrier = emptyJobLog())))
      applyEvent(this.carrier, jobIdOf(event), event);
    const names = new Set(listDir(this.dir));
    const confirmed = [...names].filter((name) => name.startsWith(STOPPED) && !this.#confirmed.has(name));
    let lines = this.#newLines();
    while (names.has(`${EVENTS}.${this.#piece + 1}`)) {
      [this.#piece, this.#offset] = [this.#piece + 1, 0];
      lines = lines.concat(this.#newLines());
    }
    this.#readRequests();
    for (const line of lines) log.applyLine(line);
    for (const name of confirmed) {
      this.#confirmed.add(name);
      log.confirm(Number(name.slice(STOPPED.length)), false);
    }
    this.#readAt = now();
    return this;
  }

  /** Returns the request's number. It survives a power cut, or else a member might run here and elsewhere. */
  requestStop({ which, members, reason }: StopRequest): number {
    const text = `${which} ${members.join(' ')}\n${reason}\n`;
    const isSame = (other: StopRequest): boolean =>
      other.which === which && other.reason === reason && other.members.join() === members.join();
    for (;;) {
      const { requests } = this.refresh().log;
      const number = requests.findIndex(isSame) + 1 || requests.length + 1;
      const file = `${this.dir}/${STOP}${number}`;
      if (number > requests.length && !createExclusive(file, text)) continue;
      for (const entry of [file, this.dir]) syncFile(entry);
      return number;
    }
  }

  /** For a request that was made before the carrier was seen not to be running. A carrier reads all at its start. */
  confirmStop(number: number): void {
    fs.writeFileSync(`${this.dir}/${STOPPED}${number}`, '');
    this.refresh();
  }

  #readRequests(): void {
    for (;;) {
      const file = `${this.dir}/${STOP}${this.log.requests.length + 1}`;
      const text = fs.existsSync(file) ? readText(file) : undefined;
      if (text === undefined) return;
      const [head = '', reason = ''] = text.split('\n');
      const [which, ...members] = head.split(' ');
      this.log.addRequest({ which: which === 'all' ? which : 'waiting', members: members.map(Number), reason });
    }
  }

  // The relay replaces the file with a longer one that starts the same, so its inode says nothing.
  #newLines(): string[] {
    const fd = openToRead(this.eventsFile);
    if (fd === undefined) return [];
    try {
      const buffer = Buffer.allocUnsafe(Math.max(0, fs.fstatSync(fd).size - this.#offset));
      const text = buffer.toString('latin1', 0, fs.readSync(fd, buffer, 0, buffer.length, this.#offset));
      const end = text.lastIndexOf('\n') + 1;
      this.#offset += end;
      return text.slice(0, end).split('\n');
    } finally {
      fs.closeSync(fd);
    }
  }
}

/** Keeps each bundle in memory for as long as something refers to it. */
export class Bundles {
  readonly #open = new Map<string, WeakRef<Bundle>>();

  constructor(private readonly paths: InstancePaths) {}

  get(name: string): Bundle {
    let bundle = this.#open.get(name)?.deref();
    if (!bundle) {
      bundle = new Bundle(name, this.paths.unit(name));
      this.#open.set(name, new WeakRef(bundle));
    }
    return bundle;
  }

  names(): string[] {
    return listDir(this.paths.file('bundles')).filter((name) => isBundleName(name) && !name.includes('.'));
  }

  forget(name: string): void {
    this.#open.delete(name);
  }
}
