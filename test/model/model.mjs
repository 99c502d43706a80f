// Plays a seeded sequence of a user's actions, and compares every offered result with running the program by hand.
// The seed fixes the actions. Where they fall in a job's life also depends on the machine.
import { execa } from 'execa';
import { Master } from '../../dist/index.js';
import { EVICTIONS, KILLS } from '../soak/carriers.mjs';
import { random } from '../soak/random.mjs';
import { Oracle } from './oracle.mjs';
import { Project, ROWS, SWEEPS } from './project.mjs';
import { User } from './user.mjs';

const WEIGHTS = {
  edit: 6,
  undo: 2,
  submit: 6,
  run: 2,
  fail: 2,
  retry: 3,
  hold: 2,
  release: 2,
  evict: 2,
  killCarrier: 2,
  collect: 2,
};
const ACTIONS = [...Object.entries(WEIGHTS).flatMap(([action, weight]) => Array(weight).fill(action)), 'openGate'];
const BUNDLES = [undefined, 2, 'auto'];
const PARTS = ['program', 'copied', 'linked', 'directory', 'script', 'data'];

/** It begins with jobs under way, and ends with both sweeps run to their end. */
export function plan(seed, steps) {
  const next = random(seed);
  const pick = (list) => list[Math.floor(next() * list.length)];
  // A kill by the clock seldom falls between two changes that are a millisecond apart, so half are placed by count.
  const killing = () =>
    next() < 0.5
      ? { afterMs: 60 + Math.floor(next() ** 2 * 400) }
      : { afterMs: 3000, atChange: Math.ceil(next() ** 2 * 60) };
  const sometimesKilled = () => (next() < 0.4 ? { kill: killing() } : {});
  const sweeps = Object.keys(SWEEPS);
  const ofSweep = () => ({ sweep: pick(sweeps), ...sometimesKilled() });
  const choice = () => ({ choice: Math.floor(next() * 100) / 100 });
  const bundled = () => ({ ...ofSweep(), bundle: pick(BUNDLES) });
  const blow = (ways, bundles) => ({
    ...choice(),
    bundle: pick(bundles),
    how: pick(Object.keys(ways)),
    late: next() < 0.6,
  });
  const details = {
    edit: () => ({ part: pick(PARTS), inPlace: next() < 0.5, ...choice() }),
    undo: () => ({ inPlace: next() < 0.5, ...choice() }),
    fail: () => ({ row: pick(ROWS) }),
    submit: bundled,
    run: bundled,
    collect: ofSweep,
    retry: sometimesKilled,
    hold: () => ({ ...choice(), bundle: pick(BUNDLES) }),
    evict: () => blow(EVICTIONS, BUNDLES),
    killCarrier: () => blow(KILLS, BUNDLES.slice(1)),
  };
  const middle = Array.from({ length: steps }, () => {
    const action = pick(ACTIONS);
    return { action, ...details[action]?.() };
  });
  const both = (action) => sweeps.map((sweep, n) => ({ action, sweep, bundle: BUNDLES[n] }));
  return [...both('submit'), ...middle, ...both('run')];
}

/**
 * Works in a new folder under `parent`, and stops at the first step with a fault. `story` has a line for each step.
 * `hasWideSlot` says that there is room for exactly one job with two cores.
 */
export async function play({ backend, parent, steps, seed, hasWideSlot = backend === 'local' }) {
  const began = Date.now();
  const project = new Project(parent, backend, hasWideSlot);
  const master = await Master.open(project.config);
  const oracle = new Oracle(project, master);
  const user = new User({ project, master, oracle, backend });
  const story = [];
  try {
    for (const { action, ...details } of plan(seed, steps)) {
      story.push(`${story.length + 1}. ${action} ${JSON.stringify(details)}`);
      await user[action](details);
      await oracle.checkAlways(await user.list());
      if (oracle.faults.length > 0) break;
    }
  } catch (error) {
    oracle.faults.push(`the step did not finish: ${error.stack}`);
  }
  const figures = {
    steps: story.length,
    units: (await master.counts()).total,
    starts: project.recorded('start').length,
    startsInBundles: project.recorded('member').length,
    compared: oracle.compared,
    ...user.figures,
    seconds: Math.round((Date.now() - began) / 1000),
  };
  if (oracle.faults.length > 0 && process.env.MODEL_KEEP)
    await execa('cp', ['-a', '-t', process.env.MODEL_KEEP, project.dir, project.outside], { reject: false });
  const running = await master.list({ state: 'running' });
  await Promise.allSettled(running.map((unit) => unit.cancel({ signal: AbortSignal.timeout(15_000) })));
  await master.close();
  project.remove();
  return { faults: [...new Set(oracle.faults)], story, figures };
}
