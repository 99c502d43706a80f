// Has the release write an instance with a unit of every kind. A unit's key says what it is.
import fs from 'node:fs';
import { expect } from 'vitest';
import { openRelease } from './release.ts';
import { backend, inPhase, lines, poll, read } from './workspace.ts';

/** What a job that got all its inputs writes to `out`. */
export const outputOf = (key) => `${key}: copied text moved linked nested\n`;

/** How often the job of each key has started. */
export function startsIn(ws) {
  const starts = {};
  for (const key of lines(read(`${ws.outside}/starts`))) starts[key] = (starts[key] ?? 0) + 1;
  return starts;
}

/** Its arguments are the unit's key and the steps to take before it writes its output. */
const program = (ws) => `
key=$1; shift; n=0
echo $key >>${ws.outside}/starts
echo "stdout of $key"; echo "stderr of $key" >&2
post() { n=$((n + 1)); mkdir -p $1; printf %s "$3" >$1/$2_creating.$n; mv $1/$2_creating.$n $1/$2.$n; }
for step; do
  case $step in
    say=*) post _dcapi_client_messages message \${step#*=} ;;
    part=*)
      mkdir -p _dcapi_client_subresults/real_files
      echo "data of \${step#*=}" >_dcapi_client_subresults/real_files/\${step#*=}
      post _dcapi_client_subresults logical_name \${step#*=} ;;
    listen)
      until [ -e _dcapi_master_messages/message.* ]; do sleep 0.1; done
      echo "heard $(cat _dcapi_master_messages/message.*)" ;;
    gate) ${ws.atGate} ;;
    fail-once) if mkdir ${ws.outside}/failed-$key 2>/dev/null; then echo half >out; exit 3; fi ;;
    suspend)
      if [ -e _dcapi_checkpoint_finished.txt ]; then echo "from $(cat _dcapi_checkpoint_finished.txt)"; continue; fi
      echo 41 >_dcapi_checkpoint_creating.txt; mv _dcapi_checkpoint_creating.txt _dcapi_checkpoint_finished.txt
      until grep -qs suspend _dcapi_system_messages/command.*; do sleep 0.1; done
      rm _dcapi_system_messages/command.*
      post _dcapi_system_messages acknowledge suspending; exit ;;
  esac
done
echo "$key: $(cat copied) $(cat text) $(cat moved) $(cat linked) $(cat folder/nested)" >out`;

/** Writes a program and its inputs, and returns a function that makes specs for them. */
export function specMaker(ws) {
  const executable = ws.script('job', program(ws));
  ws.write('folder/nested', 'nested');
  fs.writeFileSync(`${ws.outside}/linked`, 'linked');
  const inputs = {
    copied: ws.write('copied', 'copied'),
    folder: `${ws.dir}/folder`,
    text: { text: 'text' },
    linked: { path: `${ws.outside}/linked`, mode: 'link' },
  };
  return (key, steps = [], more = {}) => ({
    key,
    tag: key.split('-')[0],
    meta: { key, list: [1, 'twö'] },
    executable,
    args: [key, ...steps],
    inputs: { ...inputs, moved: { path: ws.write(`moved-${key}`, 'moved'), mode: 'move' } },
    outputs: ['out'],
    ...more,
  });
}

async function acknowledge(master, unit, which = () => true) {
  for (const { eventId } of (await unit.pending()).filter(which)) await master.ack(eventId);
}

const talk = ['say=handled', 'say=unhandled', 'part=handled', 'part=unhandled'];
const isHandled = ({ text, label }) => (text ?? label) === 'handled';

/**
 * Returns the specs and the units' names by key, what the release told of them, and the directory that a destroyed unit left.
 * With `live`, one job is executing and one is queued behind it, or on a pool for more memory than any slot has.
 */
export async function writeInstance(ws, { live = true } = {}) {
  const master = await openRelease(ws, { leaveFiles: true });
  const spec = specMaker(ws);
  const specs = {};
  const units = {};
  const create = async (key, steps, more) => {
    specs[key] = spec(key, steps, more);
    units[key] = await master.create(specs[key]);
    return units[key];
  };
  const start = async (...args) => {
    const unit = await create(...args);
    await unit.submit();
    return unit;
  };
  const finish = async (...args) => {
    const unit = await start(...args);
    await unit.wait();
    return unit;
  };
  const executing = async (key, steps) => {
    const unit = await start(key, steps);
    await inPhase(master, unit, 'executing');
    await poll(() => startsIn(ws)[key]).toBe(1);
    return unit;
  };

  await Promise.all([
    create('ready', ['listen']).then((unit) => unit.send('early')),
    finish('ok', talk).then((unit) => acknowledge(master, unit, isHandled)),
    finish('ok-handled', talk).then((unit) => acknowledge(master, unit)),
    finish('failed', ['fail-once']),
    finish('failed-handled', ['fail-once']).then((unit) => acknowledge(master, unit)),
    finish('retried', ['fail-once'], { retries: 1 }),
    finish('damaged'),
    finish('destroyed').then((unit) => unit.destroy()),
    executing('aborted', ['gate']).then((unit) => unit.cancel()),
    executing('held', ['gate']).then((unit) => unit.hold()),
    executing('suspended', ['say=before', 'suspend']).then((unit) => unit.suspend()),
  ]);
  if (live) {
    const unit = await executing('running', [...talk, 'listen', 'gate', 'say=after']);
    await poll(() => unit.pending()).toHaveLength(talk.length);
    await acknowledge(master, unit, isHandled);
    const tooMuch = backend === 'local' ? { cpus: 4 } : { memory: '4TB' };
    await start('queued', [], { resources: tooMuch, priority: -1 });
  }
  fs.writeFileSync(`${units.damaged.dir}/.dcapi/1.json`, 'junk');

  const keyless = spec('hashed', [], { key: undefined });
  keyless.inputs.moved = { text: 'moved' };
  specs.hashed = { ...keyless, key: await master.keyOf(keyless) };
  [units.hashed] = await master.submit([specs.hashed]);
  await units.hashed.wait();

  const before = await describeInstance(master);
  await master.close();
  const { destroyed, ...kept } = units;
  const names = Object.fromEntries(Object.entries(kept).map(([key, { name }]) => [key, name]));
  const states = Object.entries(names).map(([key, name]) => {
    const { state, phase, result } = before.statuses.find((status) => status.name === name);
    return [key, result ? `exit ${result.exitCode}` : (phase ?? state)];
  });
  expect(Object.fromEntries(states)).toEqual({
    ready: 'ready',
    ok: 'exit 0',
    'ok-handled': 'exit 0',
    failed: 'exit 3',
    'failed-handled': 'exit 3',
    retried: 'exit 0',
    hashed: 'exit 0',
    damaged: 'unknown',
    aborted: 'aborted',
    held: 'held',
    suspended: 'suspended',
    ...(live && { running: 'executing', queued: 'queued' }),
  });
  return { specs, names, before, leftDir: destroyed.dir };
}

/** All that a master tells about its instance, and the text of the files that it names. */
export async function describeInstance(master) {
  const events = await master.pending();
  const all = await master.statuses();
  const readable = all.filter(({ state }) => state !== 'unknown');
  // Why a unit is damaged may be worded anew, and it has no certain place in the order.
  const damaged = all.filter(({ state }) => state === 'unknown').map(({ name, id, state }) => ({ name, id, state }));
  const statuses = [...readable, ...damaged];
  const details = {};
  for (const { name } of readable) {
    details[name] = await (await master.get(name)).details();
    // A live job's usage grows.
    for (const attempt of details[name].attempts) if (attempt.state === 'running') delete attempt.usage;
  }
  const paths = [
    ...statuses.flatMap(({ result }) => Object.values(result?.outputs ?? {})),
    ...events.flatMap(({ path }) => path ?? []),
    ...Object.values(details)
      .flatMap(({ attempts }) => attempts.filter(({ state }) => state === 'finished'))
      .flatMap(({ stdout, stderr, dir }) => [stdout, stderr, `${dir}/out`]),
  ];
  const files = Object.fromEntries(paths.map((file) => [file, fs.readFileSync(file, 'utf8')]));
  return { statuses, counts: await master.counts(), events, details, files };
}
