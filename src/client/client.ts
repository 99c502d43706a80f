import fs from 'node:fs';
import path from 'node:path';
import { checkMessage, lettersSaying, openBox, post, postSubresult, temporaryIn } from '../box/box.js';
import { checkpointName, type Layout, PROGRESS, plainNameFault } from '../box/names.js';
import { BoxReader } from '../box/reader.js';
import { DcapiError } from '../errors.js';
import { readText, replaceFile, stat, syncFile, unlink } from '../support/files.js';
import { LOG_LEVELS, type LogLevel, logLine, parseLogLevel, reaches } from '../support/log-format.js';
import { ClientConfig } from './settings.js';

export interface ClientOptions {
  /** Saves the program's state when the master has asked it to suspend. The process then exits. */
  onSuspend?: (() => unknown) | undefined;
  /** The directory where the job started. The default is the current directory. */
  dir?: string | undefined;
}

// These files in the system message box hold the last number used, so that no process of the job uses it again.
// Each box has its own counter, because a gap in the numbers could hide an unread file from `probeHighest`.
const MESSAGE_COUNTER = 'counter';
const SUBRESULT_COUNTER = 'subresult_counter';

/** The job's side of a work unit. Calls are synchronous, so what has been sent is on disk when they return. */
export class Client {
  readonly dir: string;
  readonly config: ClientConfig;
  readonly #onSuspend: (() => unknown) | undefined;
  readonly #inbox: BoxReader;
  #suspending: Promise<never> | undefined;

  private constructor({ dir = '.', onSuspend }: ClientOptions) {
    this.dir = path.resolve(dir);
    this.config = new ClientConfig(this.dir);
    this.#onSuspend = onSuspend;
    this.#inbox = new BoxReader(this.#named('MasterMessageBox'), 'message');
    for (const { file } of lettersSaying(this.#named('SystemMessageBox'), 'command', 'resume')) unlink(file);
  }

  static open(options: ClientOptions = {}): Client {
    return new Client(options);
  }

  /** Returns the path of an input or output. */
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
    this.#count(MESSAGE_COUNTER, (after) => post(this.#named('ClientMessageBox'), 'message', text, { after }));
  }

  /** Sends the master a copy of a file. A label may be used again. */
  sendSubresult(label: string, file: string): void {
    checkName('a subresult', label);
    this.#count(SUBRESULT_COUNTER, (after) => postSubresult(this.#named('SubresultBox'), label, file, after));
  }

  /**
   * Returns the master's next message, if there is one. If there is none and the master has asked the job to suspend,
   * it calls `onSuspend` and ends the process.
   */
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

  /** Returns the master's next message, if there is one. Unlike `receive`, it ignores a request to suspend. */
  nextMessage(): string | undefined {
    return this.#inbox.take();
  }

  suspendRequested(): boolean {
    return lettersSaying(this.#named('SystemMessageBox'), 'command', 'suspend').length > 0;
  }

  /** Makes the exit that follows count as a suspension, not as a result. */
  acknowledgeSuspend(): void {
    const box = this.#named('SystemMessageBox');
    post(box, 'acknowledge', 'suspending');
    for (const { file } of lettersSaying(box, 'command', 'suspend')) unlink(file);
  }

  /** Returns the path of the last complete checkpoint, if there is one. */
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

  /** Renames a complete file in the job's directory, so that it becomes the checkpoint. */
  commitCheckpoint(file: string): void {
    syncFile(file);
    fs.renameSync(file, this.#checkpoint('finished'));
  }

  /** Reports the fraction done, from 0 to 1. The master sees it as `status.progress`. */
  progress(fraction: number): void {
    if (!(fraction >= 0 && fraction <= 1))
      throw new DcapiError('BAD_ARGUMENT', `Progress is a fraction from 0 to 1, not ${fraction}.`);
    this.#writeSystemFile(PROGRESS, String(fraction));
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

  #writeSystemFile(name: string, text: string): void {
    const box = this.#named('SystemMessageBox');
    openBox(box);
    replaceFile(`${box}/${name}`, text, temporaryIn(box, name));
  }

  /** Gives `send` the counter's value, and stores the number that it used. */
  #count(counter: string, send: (after: number) => number): void {
    const number = send(Number(readText(`${this.#named('SystemMessageBox')}/${counter}`)) || 0);
    this.#writeSystemFile(counter, String(number));
  }
}

function checkName(what: string, name: string): string {
  const fault = plainNameFault(name);
  if (fault) throw new DcapiError('BAD_ARGUMENT', `${JSON.stringify(name)} cannot name ${what}: ${fault}.`);
  return name;
}
