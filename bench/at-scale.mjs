// The rows that share big instances.
import { execa } from 'execa';
import { DCAPI, inNodeStarts, QUERY, timeNode } from './commands.mjs';
import { entriesRow, finishedInstance, readyInstance, scaleStep, withMaster } from './instances.mjs';
import { inTurns, sized, spelled } from './measure.mjs';

const [FEW, MANY] = [sized(2000), sized(20_000)];
const LARGE = sized(100_000);
const IDLE_SECONDS = Math.max(2, sized(20));

async function questionsAbout(count, target) {
  const { dir: cwd } = await readyInstance(count);
  const questions = {
    '`master.counts()`': { args: [QUERY, 'counts', count] },
    '`master.summary()`': { args: [QUERY, 'summary', count] },
    '`master.statuses({ limit: 50 })`': { args: [QUERY, 'page'] },
    '`dcapi ls --limit 50`': { args: [DCAPI, 'ls', '--limit', '50'], lines: 51 },
  };
  const lines = [];
  for (const [question, command] of Object.entries(questions))
    lines.push(await inNodeStarts(`${question} of ${spelled(count)} units`, { cwd, target, ...command }));
  return lines;
}

/** A running unit keeps the master from returning. */
function idlePercent(dir) {
  return withMaster(dir, async (master) => {
    const [unit] = await master.submit([{ executable: '/bin/sleep', args: ['600'] }]);
    try {
      const args = [`${import.meta.dirname}/idle.mjs`, String(IDLE_SECONDS)];
      return Number((await execa(process.execPath, args, { cwd: dir })).stdout);
    } finally {
      await unit.destroy();
    }
  });
}

async function scaleSteps(count) {
  const { dir, made } = await readyInstance(count);
  const figures = { create: made };
  for (const step of ['reopen', 'list', 'destroy']) figures[step] = await scaleStep(dir, count, step);
  return figures;
}

export const rows = {
  entries: async () => entriesRow('local back end', (await finishedInstance(FEW)).dir, FEW),

  async tag() {
    const [small, large] = [await finishedInstance(FEW), await finishedInstance(MANY)];
    const commands = {
      '`master.statuses({ tag })`': [[QUERY, 'tag']],
      '`dcapi ls --tag`': [[DCAPI, 'ls', '--tag', 'wanted'], 21],
    };
    const lines = [];
    for (const [name, command] of Object.entries(commands)) {
      const { few, many } = await inTurns(7, {
        few: () => timeNode(small.dir, ...command),
        many: () => timeNode(large.dir, ...command),
      });
      lines.push([
        `${name} of 20 among ${spelled(MANY)} finished units`,
        `${Math.round(many * 1000)} ms; among ${spelled(FEW)} ${Math.round(few * 1000)} ms`,
        `${(many / few).toFixed(2)} times`,
        many / few <= 2,
      ]);
    }
    return lines;
  },

  async idle() {
    const instances = [await finishedInstance(FEW), await finishedInstance(MANY)];
    const [few, many] = await Promise.all(instances.map(({ dir }) => idlePercent(dir)));
    return [
      `Idle master, ${spelled(MANY)} finished units`,
      `${many.toFixed(2)}% of a core over ${IDLE_SECONDS} s; with ${spelled(FEW)} ${few.toFixed(2)}%`,
      `${(many / few).toFixed(2)} times`,
      // Figures this small vary by up to a half, and growth would show as about ten times.
      many / few <= 1.5,
    ];
  },

  count: () => questionsAbout(LARGE, 15),

  async show() {
    const { dir } = await readyInstance(LARGE);
    const { id } = await withMaster(dir, async (master) => {
      const [unit] = await master.list({ key: 'k7' });
      return unit.submit().then(() => unit.wait());
    });
    const command = { cwd: dir, args: [DCAPI, 'show', id.slice(0, 13)], target: 2.5, rounds: 21 };
    return inNodeStarts(`\`dcapi show\` of one unit among ${spelled(LARGE)}`, command);
  },

  // It destroys the units, so it comes after the other rows that use them.
  async scale() {
    const [small, large] = [await scaleSteps(LARGE / 10), await scaleSteps(LARGE)];
    return Object.entries(large).map(([step, { took, megabytes, files, watches }]) => {
      const before = small[step];
      const handles = `${files} open files and ${watches} watches (${before.files} and ${before.watches} for a tenth)`;
      return [
        `${spelled(LARGE)} units: ${step}`,
        `${took.toFixed(1)} s; ${Math.round(megabytes)} MB; ${handles}`,
        `${(took / before.took).toFixed(1)} times ${spelled(LARGE / 10)}`,
        took / before.took <= 12 && megabytes <= 500,
      ];
    });
  },

  million: () => questionsAbout(sized(1_000_000), 60),
};
