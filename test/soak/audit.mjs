// Compares what the jobs and the loops recorded with what the units say in the end.
import fs from 'node:fs';
import { ExecutionAudit } from './executions.mjs';
import { executionsOf, rowsOf } from './ledger.mjs';
import { exitCodeOf } from './specs.mjs';

export async function audit(master, ledger, expected, where) {
  const rows = (file) => rowsOf(ledger, file);
  const faults = rows('faults').map((words) => words.join(' '));
  const figures = {
    attempts: 0,
    suspensions: 0,
    startsAfterOthers: 0,
    events: 0,
    repeatedBeforeAck: 0,
  };
  const units = new Map();
  for (const unit of await master.list()) units.set(unit.key, { ...(await unit.status()), ...(await unit.details()) });
  if (units.size !== expected) faults.push(`there are ${units.size} units, not ${expected}`);

  const handled = new Map();
  const acknowledged = new Set();
  for (const [verb, id, key, type, text] of rows('events')) {
    if (verb === 'acknowledged') acknowledged.add(id);
    else if (acknowledged.has(id)) faults.push(`repeated after its acknowledgement: ${id}`);
    else if (handled.has(id)) figures.repeatedBeforeAck += 1;
    else handled.set(id, `${key} ${type} ${text}`);
  }
  figures.events = handled.size;
  const times = new Map();
  for (const event of handled.values()) times.set(event, (times.get(event) ?? 0) + 1);
  for (const [event, count] of times)
    if (count > 1 && !event.includes(' held ')) faults.push(`delivered under ${count} ids: ${event}`);

  const jobs = rows('jobs');
  const executions = new ExecutionAudit({
    units,
    executions: executionsOf(jobs),
    interruptions: rows('interruptions').map(([how, job, at]) => ({ how, job, at: Number(at) })),
    where,
    wasDelivered: (key, text) => times.has(`${key} message ${text}`),
  });
  faults.push(...executions.faults);
  Object.assign(figures, executions.figures);

  for (const [key, { state, result, attempts }] of units) {
    figures.attempts += attempts.length;
    figures.suspensions += attempts.filter((attempt) => attempt.state === 'suspended').length;
    if (state !== 'finished' && state !== 'aborted') faults.push(`${key} is ${state}`);
    else if (!times.has(`${key} ${result ? 'result' : 'aborted'} -`))
      faults.push(`the end of ${key} was never delivered`);
    if (result?.ok && fs.readFileSync(result.outputs.out, 'utf8') !== `${key}\n`)
      faults.push(`${key} is ok with a wrong output`);
    if (result && result.ok !== (exitCodeOf(Number(key.slice(1))) === 0))
      faults.push(`${key} has the wrong result: ${JSON.stringify(result)}`);
    const odd = attempts.find(({ reason }) => /removed from the queue|rejected/.test(reason ?? ''));
    if (odd) faults.push(`${key}: ${odd.reason}`);
  }
  const lastLineOf = new Map(jobs.map(([, key], index) => [key, index]));
  for (const [index, [verb, key]] of jobs.entries()) {
    const after = (verb === 'start' && units.get(key)?.after) || [];
    for (const [upstream, { tag, result }] of after.length > 0 ? units : []) {
      if (!after.includes(tag)) continue;
      figures.startsAfterOthers += 1;
      if (!result?.ok || lastLineOf.get(upstream) > index)
        faults.push(`${key} started before ${upstream} had succeeded`);
    }
  }
  for (const [key, verdict] of rows('verdicts')) {
    const { state, result } = units.get(key) ?? {};
    if (verdict !== `${state}/${result?.ok ?? null}`) faults.push(`the verdict of ${key} changed from ${verdict}`);
  }
  return { faults, figures };
}
