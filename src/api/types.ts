// What the methods of `Master` take and return.
import type { ConfigOptions } from '../config/config.js';
import type { Log } from '../config/logger.js';
import type { HandlersFor } from '../engine/events/handlers.js';
import type { Filter } from '../model/filter.js';
import type { Spec } from '../model/spec.js';
import type { Status } from '../model/status.js';
import type { Waiting, WorkUnit } from './work-unit.js';

export interface MasterOptions extends ConfigOptions {
  /** Gets warnings, and all else that `LogLevel` lets through. */
  onLog?: Log | undefined;
}

export type Handlers = HandlersFor<WorkUnit>;

export interface ProcessOptions extends Waiting {
  tag?: Filter['tag'];
  /** How many units' handlers may run at once. Default: 1. */
  concurrency?: number | undefined;
}

export interface NotifyOptions extends Waiting {
  /** A shell command that runs once for each tag, when its units have ended or need a person. Default: `Notify`. */
  notify?: string | undefined;
}

export interface SweepOptions extends NotifyOptions {
  /** Runs every row again, whatever results it has. */
  rerun?: boolean | undefined;
}

export interface SubmitFileOptions extends Waiting {
  /** Macros, as `name=value` sets them on condor_submit's command line. */
  variables?: Readonly<Record<string, string>> | undefined;
}

export interface TableOptions extends Waiting, Omit<Filter, 'limit' | 'cursor'> {
  /** The outputs whose fields become columns. A name may be a glob, hold `{column}` placeholders, or be `stdout`. */
  read?: string | readonly string[] | undefined;
  /** Only these units, in this order, even if they are superseded. */
  units?: readonly WorkUnit[] | undefined;
}

export interface Sweep {
  /** One for each spec, in order. */
  units: WorkUnit[];
  /** How many of them existed, and were left as they are. */
  reused: number;
  /** How many of those have failed or were cancelled, and need a retry. */
  failed: number;
  started: number;
  /** How many superseded units are still queued or executing. */
  outdatedJobs: number;
  /** The files whose new content made earlier results outdated. */
  changed: string[];
  /** The units that depended on the earlier results. They are superseded, and have to be submitted again. */
  dependents: WorkUnit[];
}

/** `index` is the place of `spec` among those that were given. */
export type Mapped<S extends Spec = Spec> = Status & { index: number; spec: S; unit: WorkUnit };
