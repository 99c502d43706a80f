// Translates between the jobs of members and those of their carriers.
import { isBundleName, memberId, memberOf } from '../../model/member.js';
import type { Bundle } from '../../storage/bundles.js';
import type { Instance } from '../../storage/instance.js';
import type { JobRef, QueuedJob } from '../backend.js';

/** Some of the members of one bundle. */
export interface Carried {
  bundle: Bundle;
  carrier: JobRef;
  members: number[];
}

export function splitJobs(instance: Instance, jobs: JobRef[]): { plain: JobRef[]; carried: Carried[] } {
  const plain: JobRef[] = [];
  const carried = new Map<string, Carried>();
  for (const job of jobs) {
    const member = memberOf(job.id);
    if (!member) plain.push(job);
    else if (!carried.get(member.bundle)?.members.push(member.index)) {
      const carrier = { unit: member.bundle, id: member.carrier, call: job.call };
      carried.set(member.bundle, { bundle: instance.bundles.get(member.bundle), carrier, members: [member.index] });
    }
  }
  return { plain, carried: [...carried.values()] };
}

/** Replaces each carrier by those of its members, or of the `wanted` ones, that it may still run. */
export function membersIn(instance: Instance, jobs: QueuedJob[], wanted?: Carried[]): QueuedJob[] {
  const indexes = new Map(wanted?.map(({ bundle, members }) => [bundle.name, members]));
  return jobs.flatMap((job) => {
    if (!isBundleName(job.unit) || (wanted && !indexes.has(job.unit))) return job;
    const bundle = instance.bundles.get(job.unit).refresh();
    const left = (indexes.get(job.unit) ?? [...bundle.units.keys()]).filter((index) => !bundle.log.isOver(index));
    // A carrier with nothing left to run belongs to no unit, and is removed like any such job.
    return left.length === 0 && !wanted ? job : left.map((index) => asMember(job, bundle, index));
  });
}

function asMember({ id, call, state, hold, end }: QueuedJob, bundle: Bundle, index: number): QueuedJob {
  const { log, carrier, units, name } = bundle;
  const job = { id: memberId({ carrier: id, bundle: name, index }), unit: units[index] ?? '', call };
  if (end) return { ...job, state, end: log.endWithCarrier(index, end) };
  const { executingSince, isStranded } = log.logOf(index, carrier);
  if (state === 'running') return { ...job, state: executingSince === undefined ? 'idle' : state };
  return state === 'held' && isStranded ? { ...job, state: 'idle' } : { ...job, state, hold };
}
