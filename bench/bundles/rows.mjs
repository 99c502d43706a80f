// The rows that run short tasks in bundles.
import fs from 'node:fs';
import { execa } from 'execa';
import { inTurns, perSecond, sized, spelled, times } from '../measure.mjs';
import { commandLine, library, xargs } from './contenders.mjs';

export const rows = {
  async bundles() {
    const python = process.env.BENCH_TASKVINE;
    const script = [process.execPath, `${import.meta.dirname}/on-pools.mjs`];
    // TaskVine listens on every interface, so it runs where loopback is the only one.
    const apart = ['unshare', '--net', 'sh', '-c', 'ip link set lo up && exec "$@"', 'sh'];
    const [program, ...args] = python ? [...apart, ...script, python] : script;
    const rows = JSON.parse((await execa(program, args)).stdout);
    return rows.map(([work, figures, outcome, met]) => [work, figures, outcome, met ?? undefined]);
  },

  async local() {
    const pauses = times(sized(10_000), () => 0);
    const { theirs, ...ours } = await inTurns(3, {
      theirs: () => xargs(pauses),
      library: () => library('local', pauses),
      'command line': () => commandLine('local', pauses),
    });
    return Object.entries(ours).map(([way, took]) => [
      `${spelled(pauses.length)} tasks of \`/bin/echo\`, local back end, ${way}`,
      `${perSecond(pauses.length, took)}; xargs -P2 ${perSecond(pauses.length, theirs)}`,
      `${(theirs / took).toFixed(2)} of its rate`,
      theirs / took >= 0.5,
    ]);
  },

  async flat() {
    const measure = async (count) => {
      let megabytes;
      const peak = (dir) => (megabytes = Number(fs.readFileSync(`${dir}/peak`)));
      const took = await library(
        'local',
        times(count, () => 0),
        peak,
      );
      return { count, ms: (1000 * took) / count, kb: (1024 * megabytes) / count };
    };
    const [few, many] = [await measure(sized(10_000)), await measure(sized(100_000))];
    const shown = ({ count, ms, kb }) => `${ms.toFixed(2)} ms and ${kb.toFixed(1)} kB each for ${spelled(count)}`;
    return [
      `${spelled(many.count)} bundled units, local back end`,
      `${shown(many)}; ${shown(few)}`,
      `${(many.ms / few.ms).toFixed(2)} times the time for each`,
      many.ms / few.ms <= 1.2 && many.kb <= few.kb,
    ];
  },
};
