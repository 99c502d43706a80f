// A work unit's spec as users write it.

/** A string is a path to copy, or a URL. A path may be a file or a directory. */
export type Input =
  string | { path: string; mode?: 'copy' | 'link' | 'move'; alsoAt?: string } | { text: string } | { url: string };

/** One limit, or a list of rising ones, as an array or with commas. A unit that outgrows one gets the next. */
export type Steps = number | string | readonly (number | string)[];

export interface Resources {
  cpus?: number;
  /** `'2GB'`, or a number of MB as in HTCondor. */
  memory?: Steps;
  /** `'10GB'`, or a number of KB as in HTCondor. */
  disk?: number | string;
  gpus?: number;
}

/** For a program that saves its state in files of its own. */
export interface Checkpoint {
  /** Files, directories or globs that survive an eviction, a suspend and a retry after the time limit. */
  files: readonly string[];
  /** The exit code that means "saved, start me again". */
  exitCode?: number;
  /** The signal that asks the program to save, such as `'SIGUSR1'`. */
  signal?: string | number;
}

/** Puts a job's files where condor_submit would. All are paths on the submit host. */
export interface Placement {
  /** The job runs in this directory of a shared file system, and not in one of its own. */
  directory?: string;
  /** Files that it may read there, besides those that its arguments name. */
  reads?: readonly string[];
  stdout?: string;
  stderr?: string;
  /** Every file that the job adds or changes at the top of its own directory is an output, and is copied here. */
  newFiles?: string;
  /** Copies the outputs of a failed job too. Its stdout and stderr are always copied. */
  evenIfFailed?: boolean;
  /** Set by `readSubmitFile`. A sweep supersedes the earlier rows with this `id` that it does not contain. */
  submitFile?: { path: string; id: string };
}

export interface Spec {
  /** Found as a shell would find it. A relative path is snapshotted; any other runs in place. */
  executable?: string;
  /** Takes its settings, and without `executable` its program, from the config's [Client-name] group. */
  client?: string;
  args?: readonly string[];
  env?: Readonly<Record<string, string>>;
  /** A directory of which each job gets its own copy, and starts in that. It honours .gitignore, and leaves out the paths in `exclude`, which start from it. */
  project?: string | { path: string; exclude?: readonly string[] };
  checkpoint?: Checkpoint;
  /** An image to run in: a .sif file, or a docker:// or osdf:// URL. */
  container?: string;
  /** The name of one of the inputs, or an input of its own. */
  stdin?: Input;
  inputs?: Readonly<Record<string, Input>>;
  /** Files, directories or globs. */
  outputs?: readonly string[];
  /** Outputs by name, each with a URL that the execute host uploads it to, or a path that it is copied to. */
  destinations?: Readonly<Record<string, string>>;
  placement?: Placement;
  /** It starts once all units that have one of these tags now, and are not superseded, are ok. */
  after?: string | readonly string[];
  /** A directory in which the job finds the outputs and stdout of those units, in a folder for each. */
  gather?: string;
  tag?: string;
  /** With false, an output that is a link out of the job's directory fails the unit. Otherwise it gets that file's content. */
  outsideLinks?: boolean;
  /** The portal's user whose unit it is. Each owner has keys and tags of their own. */
  owner?: string;
  /** The same key again gives the same unit. */
  key?: string;
  /** The caller's own JSON. */
  meta?: unknown;
  priority?: number;
  resources?: Resources;
  /** How many new attempts may follow a failure. */
  retries?: number;
  /** For one execution: seconds, or text such as `'2h'`. */
  timeLimit?: Steps;
  /** How many units may run in one job, one after the other. `'auto'` goes by their run times and the free slots. */
  bundle?: number | 'auto';
  /** Further submit commands, in HTCondor's own language. */
  condor?: Readonly<Record<string, string | number | boolean>>;
}
