import fs from 'node:fs';
import path from 'node:path';
import { checkMessage, letters, lettersSaying, openBox, post, postFile, readLetter } from '../box/box.js';
import { checkpointName, type Layout, PROGRESS, plainNameFault } from '../box/names.js';
import { DcapiError } from '../errors.js';
import { randomUUID } from '../support/crypto.js';
import { readText, replaceFile, stat, syncFile, unlink } from '../support/files.js';
import { LOG_LEVELS, type LogLevel, logLine, parseLogLevel, reaches } from '../support/log-format.js';
import { ClientConfig } from './settings.js';

export interface ClientOptions {
  /** Saves the program's state when the master has asked it to suspend. The process then exits. */
  onSuspend?: (() => unknown) | undefined;
  /** Where the job started. Default: the current directory. */
  dir?: string | undefined;
}

// In the management box: the last number used, so that no process of this job uses it again.
const COUNTER = 'counter';

/** The job's side of a work unit. Calls are synchronous, so what has been sent is on disk when they return. */
export class Client {
  readonly dir: string;
  readonly config: ClientConfig;
  readonly #onSuspend: (() => unknown) | undefined;
  #suspending: Promise<never> | undefined;

  private constructor({ dir = '.', onSuspend }: ClientOptions) {
    this.dir = path.resolve(dir);
    this.config = new ClientConfig(this.dir);
    this.#onSuspend = onSuspend;
    for (const { file } of lettersSaying(this.#named('SystemMessageBox'), 'command', 'resume')) unlink(file);
  }

  static open(options: ClientOptions = {}): Client {
    return new Client(options);
  }

  /** The path of an input or output. */
  resolve(name: string): string {
    return `${this.dir}/${checkName('a file', name)}`;
  }

  log(level: LogLevel, text: string): void {
    if (!LOG_LEVELS.includes(level))
      throw new DcapiError('BAD_ARGUMENT', `There is no log level ${level}. There are: ${LOG_LEVELS.join(', ')}.`);
    const threshold = parseLogLevel(this.config.get('LogLevel') ?? '') ?? 'notice';
    if (reaches(level, threshold)) fs.appendFileSync(this.#named('LogFile'), logLine(level, text));
  }

  /** Sends the master a message of up to 16 KiB. */
  send(text: string): void {
    checkMessage(text);
    this.#count((after) =>
      post(this.#named('ClientMessageBox'), 'message', text, { temporary: this.#temporary(), after }),
    );
  }

  /** Sends the master a copy of a file. A label may be used again. */
  sendSubresult(label: string, file: string): void {
    checkName('a subresult', label);
    const [box, temporary] = [this.#named('SubresultBox'), this.#temporary()];
    try {
      fs.copyFileSync(file, temporary, fs.constants.COPYFILE_FICLONE);
      const unread = letters(box, 'logical_name').at(-1)?.number ?? 0;
      const number = this.#count((after) => postFile(box, 'data', temporary, Math.max(after, unread)));
      unlink(temporary);
      post(box, 'logical_name', label, { temporary, after: number - 1 });
    } finally {
      unlink(temporary);
    }
  }

  /** The master's next message, if there is one. Otherwise it honours a request to suspend, and then never resolves. */
  async receive(): Promise<string | undefined> {
    const text = this.nextMessage();
    if (text !== undefined || !this.suspendRequested()) return text;
    this.#suspending ??= (async () => {
      await this.#onSuspend?.();
      this.acknowledgeSuspend();
      return this.finish(0);
    })();
    return this.#suspending;
  }

  /** As `receive`, for a program that deals with suspending by itself. */
  nextMessage(): string | undefined {
    for (const { file } of letters(this.#named('MasterMessageBox'), 'message')) {
      const text = readLetter(file);
      if (unlink(file) && text !== undefined) return text;
    }
    return undefined;
  }

  suspendRequested(): boolean {
    return lettersSaying(this.#named('SystemMessageBox'), 'command', 'suspend').length > 0;
  }

  /** Makes the exit that follows count as a suspension, not as a result. */
  acknowledgeSuspend(): void {
    const box = this.#named('SystemMessageBox');
    post(box, 'acknowledge', 'suspending', { temporary: this.#temporary() });
    for (const { file } of lettersSaying(box, 'command', 'suspend')) unlink(file);
  }

  /** The path of the last complete checkpoint, if there is one. */
  lastCheckpoint(): string | undefined {
    const file = this.#checkpoint('finished');
    return stat(file) && file;
  }

  /** Replaces the checkpoint in one step, with `data` or with what the function writes to the path it is given. */
  checkpoint(data: string | Uint8Array | ((file: string) => void)): void {
    const file = this.#checkpoint('creating');
    if (typeof data !== 'function') fs.writeFileSync(file, data);
    else if ((data(file) as unknown) instanceof Promise) {
      throw new DcapiError(
        'BAD_ARGUMENT',
        'A checkpoint cannot be written by an async function. Write a file, then call commitCheckpoint.',
      );
    }
    this.commitCheckpoint(file);
  }

  /** Moves a file that is complete, and is in the job's directory, into the checkpoint's place. */
  commitCheckpoint(file: string): void {
    syncFile(file);
    fs.renameSync(file, this.#checkpoint('finished'));
  }

  /** Reports the fraction done, from 0 to 1. The master sees it as `status.progress`. */
  progress(fraction: number): void {
    if (!(fraction >= 0 && fraction <= 1))
      throw new DcapiError('BAD_ARGUMENT', `Progress is a fraction from 0 to 1, not ${fraction}.`);
    this.#note(PROGRESS, String(fraction));
  }

  finish(exitCode = 0): never {
    return process.exit(exitCode);
  }

  #named(key: keyof Layout): string {
    return path.resolve(this.dir, this.config.layout[key]);
  }

  #checkpoint(stage: 'creating' | 'finished'): string {
    return path.resolve(this.dir, checkpointName(this.config.layout, stage));
  }

  #temporary(): string {
    return `${this.dir}/_dcapi_creating.${randomUUID()}`;
  }

  #note(name: string, text: string): void {
    const box = this.#named('SystemMessageBox');
    openBox(box);
    replaceFile(`${box}/${name}`, text, this.#temporary());
  }

  #count(send: (after: number) => number): number {
    const number = send(Number(readText(`${this.#named('SystemMessageBox')}/${COUNTER}`)) || 0);
    this.#note(COUNTER, String(number));
    return number;
  }
}

function checkName(what: string, name: string): string {
  const fault = plainNameFault(name);
  if (fault) throw new DcapiError('BAD_ARGUMENT', `${JSON.stringify(name)} cannot name ${what}: ${fault}.`);
  return name;
}
