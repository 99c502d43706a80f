import { hasErrno } from '../../errors.js';
import { loadExeca } from '../../support/lazy.js';
import { signalGroup } from '../../support/processes.js';
import { onAbort, throwIfAborted } from '../../support/time.js';
import { SchedulerError } from '../backend.js';
import { errorOf } from './failures.js';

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

/** Which schedd the tools talk to: one by its name, this host's own, or for `pool` whichever they choose. */
export type Route = { name: string } | 'own' | 'pool';

const SCHEDD_TOOLS = /^condor_(submit|q|qedit|rm|hold|release|history)$/;
/** Starts each line of values, which tells it from the banners of a site's wrappers. */
const ROW = 'dcapi-row';

/** Runs HTCondor's command-line tools, each under a timeout: with the schedd stopped, `condor_submit` waits for ever. */
export class Tools {
  constructor(
    private readonly timeoutSeconds: number,
    private readonly route: Route = 'pool',
  ) {}

  to(route: Route): Tools {
    return new Tools(this.timeoutSeconds, route);
  }

  async run(
    tool: string,
    args: string[],
    { signal, input = '', cwd, env, onSpawn }: ToolOptions = {},
  ): Promise<ToolOutput> {
    const { execa } = await loadExeca();
    throwIfAborted(signal);
    const route = SCHEDD_TOOLS.test(tool) ? this.route : 'pool';
    // In a group of its own, because sites wrap the tools in scripts, whose children must end with them.
    const child = execa(tool, typeof route === 'object' ? ['-name', route.name, ...args] : args, {
      input,
      cwd,
      env: route === 'own' ? { ...env, _CONDOR_SCHEDD_HOST: '', _condor_SCHEDD_HOST: undefined } : env,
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
    const output = await this.run(tool, args, { signal });
    if (!output.ok) throw errorOf(tool, output);
    return output.stdout;
  }

  /** The values of these attributes or expressions, for each ad that the tool finds. */
  async rows(tool: string, args: string[], attributes: string[], signal?: AbortSignal): Promise<string[][]> {
    const lines = (await this.ask(tool, [...args, '-af:t', `"${ROW}"`, ...attributes], signal)).split('\n');
    return lines.flatMap((line) => (line.startsWith(`${ROW}\t`) ? [line.split('\t').slice(1)] : []));
  }

  /** Those of HTCondor's settings that have a value. The tool exits with 1 if one has none, and prints the others. */
  async knobs<K extends string>(
    names: readonly K[],
    signal?: AbortSignal,
  ): Promise<{ values: Partial<Record<K, string>>; stderr: string }> {
    const { stdout, stderr } = await this.run('condor_config_val', ['-verbose', ...names], { signal });
    const pairs = names.map((name) => [name, new RegExp(`^${name} = *(\\S.*)$`, 'im').exec(stdout)?.[1]?.trim()]);
    return { values: Object.fromEntries(pairs), stderr };
  }
}
