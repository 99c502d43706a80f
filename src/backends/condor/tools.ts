import { hasErrno } from '../../errors.js';
import { loadExeca } from '../../support/lazy.js';
import { signalGroup } from '../../support/processes.js';
import { onAbort, throwIfAborted } from '../../support/time.js';
import { SchedulerError } from '../backend.js';

export interface ToolOptions {
  signal?: AbortSignal | undefined;
  input?: string;
  cwd?: string;
  env?: Record<string, string>;
  onSpawn?: (pid: number) => void;
}

export interface ToolOutput {
  ok: boolean;
  stdout: string;
  stderr: string;
}

/** Runs HTCondor's command-line tools, each under a timeout: with the schedd stopped, `condor_submit` waits for ever. */
export class Tools {
  constructor(private readonly timeoutSeconds: number) {}

  async run(
    tool: string,
    args: string[],
    { signal, input = '', cwd, env, onSpawn }: ToolOptions = {},
  ): Promise<ToolOutput> {
    const { execa } = await loadExeca();
    throwIfAborted(signal);
    // In a group of its own, because sites wrap the tools in scripts, whose children must end with them.
    const child = execa(tool, args, {
      input,
      cwd,
      env,
      reject: false,
      detached: true,
      cleanup: false,
      maxBuffer: 2 ** 28,
    });
    const kill = (): unknown => child.pid && signalGroup(child.pid, 'SIGKILL');
    let timedOut = false;
    const timer = setTimeout(
      () => {
        timedOut = true;
        kill();
      },
      Math.min(this.timeoutSeconds * 1000, 2 ** 31 - 1),
    );
    const off = onAbort(signal, kill);
    try {
      if (child.pid) onSpawn?.(child.pid);
    } catch (error) {
      kill();
      throw error;
    } finally {
      await child;
      clearTimeout(timer);
      off();
    }
    const result = await child;
    const stderr = (result.stderr ?? '').replace(/\n\s*Extra Info:[\s\S]*/, '').trim();
    if (!result.failed) return { ok: true, stdout: result.stdout, stderr };
    throwIfAborted(signal);
    if (timedOut)
      throw new SchedulerError(
        'unknown',
        `${tool} did not answer within ${this.timeoutSeconds} s (SchedulerTimeout).`,
        { stderr },
      );
    if (hasErrno(result.cause, 'ENOENT', 'EACCES')) {
      const advice =
        'This instance uses HTCondor: put its tools on PATH, or set Backend = local to run on this machine.';
      throw new SchedulerError('fatal', `${tool} is not on PATH. ${advice}`, { cause: result.cause });
    }
    return { ok: false, stdout: result.stdout ?? '', stderr: stderr || (result.shortMessage ?? '') };
  }

  /** The tool's standard output, if it succeeds. */
  async ask(tool: string, args: string[], signal?: AbortSignal): Promise<string> {
    const { ok, stdout, stderr } = await this.run(tool, args, { signal });
    if (!ok) throw new SchedulerError('transient', `${tool} failed.`, { stderr });
    return stdout;
  }
}
