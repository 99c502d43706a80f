import { describe, expect } from 'vitest';
import { test } from '../support/workspace.ts';

describe.concurrent('a job finds the file of --each-file', () => {
  test.for([
    ['above the current directory', '../ext/*.txt', [], 'a.txt', 'ext'],
    ['outside the project', '../ext/*.txt', ['--project', 'proj'], 'a.txt', 'ext'],
    ['by a path into the project', 'proj/texts/*.txt', ['--project', 'proj'], 'texts/a.txt', 'texts'],
    ['by a path from the project', 'texts/*.txt', ['--project', 'proj'], 'texts/a.txt', 'texts'],
    ['if .gitignore lists it', 'proj/raw/*.txt', ['--project', 'proj'], 'raw/a.txt', 'raw'],
  ])('%s', async ([, pattern, options, file, from], { ws }) => {
    ws.write('ext/a.txt', 'ext');
    for (const dir of ['texts', 'raw']) ws.write(`here/proj/${dir}/a.txt`, dir);
    ws.write('here/proj/.gitignore', 'raw/\n');
    const here = { cwd: `${ws.dir}/here`, env: { DCAPI_CONFIG: ws.config } };
    const command = ['sh', '-c', 'echo {file} $(cat {file}) >{file}.out'];
    const ran = await ws.dcapi(
      ['run', ...options, '--each-file', pattern, '--out', '{file}.out', '--', ...command],
      here,
    );
    expect(ran.exitCode, ran.stderr).toBe(0);
    const { objects } = await ws.json(['table', '--read', '{dir}/{name}.out'], here);
    expect(objects[0]['{dir}/{name}.out']).toBe(`${file} ${from}`);
  });
});
