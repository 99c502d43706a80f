import fs from 'node:fs';
import { execa } from 'execa';
import { describe, expect } from 'vitest';
import { read, root, test } from '../support/workspace.ts';

/** `before` and `after` are the table's rows around the `edit`, which is a file, a text in it and its replacement. */
const projects = {
  'a Python package': {
    source: 'examples/fit',
    rows: ['--grid', 'a=0.5,2', '--grid', 'seed=1..2'],
    command: ['python3', 'train.py', '{a}', '{seed}'],
    figures: ['figs/points.png', 'figs/residuals.png'],
    edit: ['fit/data.py', 'a * x', '-a * x'],
    show: ({ a, seed, slope }) => `${a} ${seed} ${slope.toFixed(1)}`,
    before: ['0.5 1 0.5', '0.5 2 0.5', '2 1 2.0', '2 2 2.0'],
    after: ['0.5 1 -0.5', '0.5 2 -0.5', '2 1 -2.0', '2 2 -2.0'],
  },
  'a shell pipeline': {
    source: 'fixtures/projects/pipeline',
    rows: ['--grid', 'word=cat,the'],
    command: ['./run.sh', '{word}'],
    figures: ['figs/cat.png', 'figs/the.png'],
    edit: ['scripts/count.sh', '-cx', '-cix'],
    show: ({ word, hits }) => `${word} ${hits}`,
    before: ['cat 1', 'the 2'],
    after: ['cat 2', 'the 3'],
  },
  'a compiled program with data folders': {
    source: 'fixtures/projects/compiled',
    build: './build.sh',
    rows: ['--grid', 'region=north,south'],
    command: ['build/total', '{region}'],
    figures: ['figs/north.png', 'figs/south.png'],
    edit: ['src/weigh.c', 'return value', 'return value * value'],
    show: ({ region, total }) => `${region} ${total}`,
    before: ['north 6', 'south 30'],
    after: ['north 14', 'south 500'],
  },
};

function copyInto(ws, { source }) {
  const filter = (file) => !/\/(\.dcapi-|dcapi\.conf)/.test(file.slice(root.length));
  fs.cpSync(`${root}/${source}`, ws.dir, { recursive: true, filter });
}

/** Returns the statuses, which must all be successes. */
async function run(ws, { rows, command }, ...more) {
  const outputs = ['--out', 'out/r.json', '--out', 'figs/*.png'];
  const ran = await ws.json(['run', '--project', '.', '--tag', 'fit', ...rows, ...outputs, ...more, '--', ...command]);
  expect(ran.exitCode, JSON.stringify(ran.objects)).toBe(0);
  return ran.objects;
}

async function table(ws, { show }) {
  const { exitCode, objects } = await ws.json(['table', '--tag', 'fit', '--read', 'out/r.json']);
  expect(exitCode, JSON.stringify(objects)).toBe(0);
  return objects.map(show).sort();
}

const namesOf = (statuses) => statuses.map(({ name }) => name).sort();

describe.concurrent('a real project', () => {
  test.for(Object.keys(projects))(
    '%s runs unchanged, and after an edit its table shows only new results',
    async (shape, { ws }) => {
      const project = projects[shape];
      const build = () => project.build && execa(project.build, { cwd: ws.dir });
      copyInto(ws, project);
      await build();
      const first = await run(ws, project);
      expect(await table(ws, project)).toEqual(project.before);
      const outputs = Object.assign({}, ...first.map(({ result }) => result.outputs));
      expect(Object.keys(outputs).sort()).toEqual([...project.figures, 'out/r.json']);
      for (const name of project.figures) expect(read(outputs[name]).slice(1, 4)).toBe('PNG');
      expect(namesOf(await run(ws, project))).toEqual(namesOf(first));

      const [file, from, to] = project.edit;
      ws.write(file, read(`${ws.dir}/${file}`).replace(from, to));
      await build();
      await run(ws, project);
      expect(await table(ws, project)).toEqual(project.after);
    },
  );

  test('results that are collected into it do not make it other work', async ({ ws }) => {
    const project = projects['a shell pipeline'];
    copyInto(ws, project);
    const first = namesOf(await run(ws, project, '--collect', 'results'));
    expect(JSON.parse(read(`${ws.dir}/results/word=the/out/r.json`))).toEqual({ hits: 2 });
    expect(fs.readdirSync(`${ws.dir}/results/word=the/figs`)).toEqual(['the.png']);
    expect(namesOf(await run(ws, project, '--collect', 'results'))).toEqual(first);
    expect(namesOf(await run(ws, project))).toEqual(first);
  });

  test('a row that is added to a table inside it leaves the other rows as they are', async ({ ws }) => {
    const project = { ...projects['a shell pipeline'], rows: ['--each', 'rows.csv'] };
    copyInto(ws, project);
    ws.write('rows.csv', 'word\ncat\n');
    const [first] = namesOf(await run(ws, project));
    ws.write('rows.csv', 'word\ncat\ndog\n');
    expect(namesOf(await run(ws, project))).toContain(first);
    expect(await table(ws, project)).toEqual(['cat 1', 'dog 3']);
  });
});
