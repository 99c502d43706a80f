import fs from 'node:fs';
import { execa } from 'execa';
import { expect } from 'vitest';
import { blocksOf } from '../support/docs.ts';
import { lines, read, root } from '../support/workspace.ts';
import { open, serve, test } from '../web/browser.ts';

/** A copy of the sources, since packing builds, and the other tests are using this build. */
async function checkOut(dir) {
  const { stdout } = await execa('git', ['ls-files', '--cached', '--others', '--exclude-standard'], { cwd: root });
  for (const file of lines(stdout).filter((name) => !name.startsWith('fixtures/') && fs.existsSync(`${root}/${name}`)))
    fs.cpSync(`${root}/${file}`, `${dir}/${file}`);
  return execa({ cwd: dir });
}

const sources = {
  async tarball(dir) {
    const run = await checkOut(dir);
    fs.symlinkSync(`${root}/node_modules`, `${dir}/node_modules`);
    return `${dir}/${lines((await run`npm pack --silent`).stdout).at(-1)}`;
  },
  async git(dir) {
    const run = await checkOut(dir);
    await run`git init -q`;
    await run`git add .`;
    await run`git -c user.name=test -c user.email=test@localhost commit -qm test`;
    return `git+file://${dir}`;
  },
};

test.for(['tarball', 'git'])(
  'the package installs from a %s, runs a unit from the library and the CLI, and shows the page',
  { timeout: 400_000 },
  async (kind, { ws, browser, onTestFinished }) => {
    ws.write('package.json', '{ "type": "module" }');
    const run = execa({ cwd: ws.dir });
    await run`npm install --prefer-offline --no-audit --no-fund ${await sources[kind](`${ws.outside}/source`)}`;
    expect((await run`node_modules/.bin/dcapi run -- echo hello`).stdout).toBe('hello');
    expect(lines((await run`node ${ws.write('first.js', blocksOf('README.md', 'js')[0])}`).stdout)).toContain(
      '1001: 7 11 13',
    );
    expect(read(`${ws.dir}/node_modules/dcapi/dist/launcher/relay.sh`)).toContain('chirp');

    const server = await serve(ws, { file: `${ws.dir}/node_modules/.bin/dcapi` });
    onTestFinished(server.kill);
    for (const asset of ['', 'page.js', 'page.css', 'icon.svg'])
      expect((await fetch(`${server.url}/${asset}`)).status).toBe(200);
    if (browser) {
      const page = await browser.newPage();
      await open(page, server);
      expect(await page.getByRole('region', { name: '(no tag)' }).textContent()).toContain('units ended');
    }

    const typed = `import { Master } from 'dcapi'; import { Client } from 'dcapi/client'; import { parseUserLog } from 'dcapi/userlog';
    export const all: [number, string, number] = [(await (await Master.open()).counts()).ok, Client.name, parseUserLog('').length];`;
    const options = [
      '--noEmit',
      '--strict',
      '--module',
      'nodenext',
      '--target',
      'es2022',
      '--types',
      'node',
      '--typeRoots',
      `${root}/node_modules/@types`,
    ];
    expect(
      (await run(`${root}/node_modules/.bin/tsc`, [...options, ws.write('typed.ts', typed)], { reject: false })).stdout,
    ).toBe('');
  },
);
