// Reads what the jobs and the loops have recorded.
import fs from 'node:fs';

/** A file's whole lines, as lists of words. */
export function rowsOf(ledger, file) {
  const lines = fs.readFileSync(`${ledger}/${file}`, 'utf8').split('\n').slice(0, -1);
  return lines.filter(Boolean).map((line) => line.split(' '));
}

/**
 * Each run of a unit's program, in the order of their starts. A member has a `bundle`, and a `worker`, which is the
 * process that it shares with its siblings until the carrier is interrupted. Times are in milliseconds.
 */
export function executionsOf(jobs) {
  const executions = [];
  const latest = new Map();
  for (const [verb, key, id, ...rest] of jobs) {
    if (verb === 'start') {
      const [at, worker, bundle] = rest;
      latest.set(`${key} ${id}`, executions.length);
      executions.push({ key, id, job: id.split('/')[0], startedAt: Number(at), worker, bundle, messages: [] });
    }
    const execution = executions[latest.get(`${key} ${id}`)];
    if (verb === 'overlap') execution.overlaps = rest[0];
    else if (verb === 'sent') execution.messages.push(`${id}/${rest[0]}`);
    else if (verb === 'end') execution.endedAt = Number(rest[0]);
  }
  return executions;
}
