// A bundle runs several units, its members, in one job, its carrier. A member's job id says where to find it.

const PREFIX = 'bundle-';

export interface Member {
  /** The carrier's job id. */
  carrier: string;
  bundle: string;
  /** The member's place in the bundle. */
  index: number;
}

export function bundleName(nonce: string): string {
  return PREFIX + nonce;
}

export function isBundleName(name: string): boolean {
  return name.startsWith(PREFIX);
}

export function memberId({ carrier, bundle, index }: Member): string {
  return `${carrier}/${bundle}/${index}`;
}

/** Undefined for a job that runs one unit. */
export function memberOf(jobId: string | undefined): Member | undefined {
  const first = jobId?.indexOf('/') ?? -1;
  if (!jobId || first < 0) return undefined;
  const last = jobId.lastIndexOf('/');
  return { carrier: jobId.slice(0, first), bundle: jobId.slice(first + 1, last), index: Number(jobId.slice(last + 1)) };
}

/** The id by which the scheduler knows the job. */
export function schedulerId(jobId: string): string {
  const end = jobId.indexOf('/');
  return end < 0 ? jobId : jobId.slice(0, end);
}
