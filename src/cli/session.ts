// What every command has: a master, an output, and a signal that Ctrl-C, `--timeout` or a closed pipe aborts.
import { hasCode, isSystemError, messageOf } from '../errors.js';
import { DcapiError, Master, type MasterOptions } from '../index.js';
import { Exit, exitCodeOf, worst } from './exit.js';
import { type Failure, Output } from './output/output.js';
import { seconds } from './values.js';

export interface CommonOptions {
  config?: string;
  backend?: string;
  json?: boolean;
  timeout?: string;
}

export class Session {
  /** The worst code so far. */
  exitCode: number = Exit.done;
  readonly #stop = new AbortController();
  #stopped: Failure | 'closed pipe' | undefined;
  #master: Master | undefined;

  private constructor(
    readonly out: Output,
    private readonly options: CommonOptions,
  ) {}

  /** Returns the exit code. */
  static async run(options: CommonOptions, command: (session: Session) => Promise<void>): Promise<number> {
    const session = new Session(await Output.open(options.json ?? false), options);
    try {
      session.#listen();
      await command(session);
    } catch (error) {
      session.out.endProgress();
      session.report(error);
    }
    await session.#master?.close();
    return session.exitCode;
  }

  get signal(): AbortSignal {
    return this.#stop.signal;
  }

  async master(): Promise<Master> {
    this.#master ??= await this.open();
    return this.#master;
  }

  open(overrides: MasterOptions = {}): Promise<Master> {
    const { config, backend } = this.options;
    return Master.open({
      config,
      backend: backend as MasterOptions['backend'],
      onLog: (_, text) => this.out.warn(`dcapi: ${text}`),
      ...overrides,
    });
  }

  exit(code: number): void {
    this.exitCode = worst(this.exitCode, code);
  }

  report(error: unknown, about?: Parameters<Output['failure']>[1]): void {
    const failure = (isAbort(error) && this.#stopped) || failureOf(error);
    if (failure === 'closed pipe') return;
    this.out.failure(failure, about);
    this.exit(exitCodeOf(failure.code));
  }

  /** For a command that only prints, and so has no reason to go on once nobody reads. */
  endWithReader(): void {
    process.stdout.once('error', () => this.#abort('closed pipe'));
  }

  #listen(): void {
    const { timeout } = this.options;
    for (const name of ['SIGINT', 'SIGTERM', 'SIGHUP'])
      process.once(name, () => this.#abort({ code: 'INTERRUPTED', message: 'Interrupted.' }));
    if (timeout === undefined) return;
    const ms = seconds('timeout', timeout) * 1000;
    if (ms < 2 ** 31)
      setTimeout(
        () => this.#abort({ code: 'TIMEOUT', message: `Stopped because --timeout ${timeout} has passed.` }),
        ms,
      ).unref();
  }

  #abort(why: Failure | 'closed pipe'): void {
    this.#stopped ??= why;
    this.#stop.abort();
  }
}

export function isAbort(error: unknown): boolean {
  return hasCode(error, 'ABORTED') || (error instanceof Error && error.name === 'AbortError');
}

function failureOf(error: unknown): Failure {
  if (error instanceof DcapiError) return { code: error.code, message: error.message, stderr: error.stderr };
  if (isSystemError(error)) return { code: 'STORAGE', message: error.message };
  return { code: 'INTERNAL', message: (error instanceof Error && error.stack) || messageOf(error) };
}
