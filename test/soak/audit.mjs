// Compares what the jobs and the loops recorded with what the units say in the end.
import fs from 'node:fs';
import { parseUserLog } from '../../dist/userlog/index.js';

export async function audit(master, ledger, expected) {
  const rows = (file) =>
    fs
      .readFileSync(`${ledger}/${file}`, 'utf8')
      .split('\n')
      .filter(Boolean)
      .map((line) => line.split(' '));
  const faults = rows('faults').map((words) => words.join(' '));
  const figures = {
    attempts: 0,
    suspensions: 0,
    starts: 0,
    restarts: 0,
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

  const started = new Set();
  const jobs = rows('jobs');
  for (const [verb, key, what, other] of jobs) {
    const [job] = what.split('/');
    const attempt = units.get(key)?.attempts.find(({ jobId }) => jobId === job);
    if (verb === 'overlap' && other !== job) faults.push(`two jobs alive at once: ${job} and ${other} of ${key}`);
    if (verb === 'start' && !attempt) faults.push(`released twice: job ${job} of ${key} ran, and is no attempt's job`);
    if (verb === 'start') figures[started.has(job) ? 'restarts' : 'starts'] += 1;
    if (verb === 'start' && started.has(job) && attempt?.backend === 'local')
      faults.push(`job ${job} of ${key} started twice`);
    if (verb === 'start') started.add(job);
    if (verb === 'sent' && !times.has(`${key} message ${what}`) && !lostSandbox(units.get(key), attempt, jobs))
      faults.push(`message lost: ${key} ${what}`);
  }

  for (const [key, { state, result, attempts }] of units) {
    figures.attempts += attempts.length;
    figures.suspensions += attempts.filter((attempt) => attempt.state === 'suspended').length;
    if (state !== 'finished' && state !== 'aborted') faults.push(`${key} is ${state}`);
    else if (!times.has(`${key} ${result ? 'result' : 'aborted'} -`))
      faults.push(`the end of ${key} was never delivered`);
    if (result?.ok && fs.readFileSync(result.outputs.out, 'utf8') !== `${key}\n`)
      faults.push(`${key} is ok with a wrong output`);
    if (result && result.ok !== (Number(key.slice(1)) % 11 !== 0))
      faults.push(`${key} has the wrong result: ${JSON.stringify(result)}`);
    const odd = attempts.find(({ reason }) => /removed from the queue|rejected/.test(reason ?? ''));
    if (odd) faults.push(`${key}: ${odd.reason}`);
  }
  const lastLineOf = new Map(jobs.map(([, key], index) => [key, index]));
  for (const [index, [verb, key]] of jobs.entries()) {
    for (const tag of verb === 'start' ? (units.get(key)?.after ?? []) : []) {
      const upstream = tag.replace('t', 'u');
      figures.startsAfterOthers += 1;
      if (!units.get(upstream).result?.ok || lastLineOf.get(upstream) > index)
        faults.push(`${key} started before ${upstream} had succeeded`);
    }
  }
  for (const [key, verdict] of rows('verdicts')) {
    const { state, result } = units.get(key) ?? {};
    if (verdict !== `${state}/${result?.ok ?? null}`) faults.push(`the verdict of ${key} changed from ${verdict}`);
  }
  return { faults, figures };
}

/** An execution that HTCondor lost touch with, and so logged no end for, takes its last letters with it. */
function lostSandbox(unit, attempt, jobs) {
  if (!attempt?.transfer) return false;
  const events = parseUserLog(fs.readFileSync(`${unit.dir}/_dcapi_internal_log.txt`, 'utf8'));
  const codes = events.filter(({ cluster, proc }) => `${cluster}.${proc}` === attempt.jobId).map(({ code }) => code);
  const starts = jobs.filter(([verb, , job]) => verb === 'start' && job === attempt.jobId).length;
  const ends = codes.filter((code) => code === 4).length + Number(codes.includes(5));
  return starts > ends || codes.includes(24) || (codes.includes(22) && codes.includes(9));
}
