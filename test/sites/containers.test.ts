import fs from 'node:fs';
import { execa } from 'execa';
import { afterAll, test as base, beforeAll, describe, expect, vi } from 'vitest';
import { startPool } from '../pool/pool.mjs';
import { jobsOf } from '../support/bundles.ts';
import { Images, missingTools } from '../support/images.ts';
import { runAll, settle, stdoutOf } from '../support/jobs.ts';
import { inPhase, poll, read, sh, Workspace } from '../support/workspace.ts';

const skip = missingTools.length > 0;
if (skip) console.warn(`Skipping the tests of containers, which need ${missingTools.join(' and ')} on PATH.`);

let images = null;
let plain = '';
let withBash = '';
beforeAll(async () => {
  if (skip) return;
  images = new Images();
  [plain, withBash] = await Promise.all([images.build('plain'), images.build('withBash', ['bash', 'tar'])]);
});
afterAll(() => images?.dispose());

// As at the OSPool, a job can name its image with an attribute. One that has +SiteImage gets the site's.
// HTCondor 25 lets a job ask for mounts only if the site allows that.
const siteRules = () => `SINGULARITY_JOB = TARGET.SingularityImage =!= undefined || TARGET.SiteImage =?= true
SINGULARITY_IMAGE_EXPR = TARGET.SingularityImage ?: TARGET.ContainerImage ?: "${plain}"
SINGULARITY_ALLOWED_JOB_ENV_VARS = APPTAINER_BINDPATH`;

describe.skipIf(skip).each(['local', 'shared', 'transfer'])('%s', (where) => {
  const onPool = where !== 'local';
  let pool = null;
  beforeAll(async () => {
    if (onPool) pool = await startPool({ transfer: where === 'transfer', config: images.poolConfig + siteRules() });
    const env = pool?.env ?? { PATH: `${images.dir}/bin:${process.env.PATH}` };
    for (const [name, value] of Object.entries(env)) vi.stubEnv(name, value);
  });
  afterAll(async () => {
    vi.unstubAllEnvs();
    await pool?.stop();
  });
  const choice = where === 'shared' ? 'no' : 'auto';
  const config = `[Master]\nFileTransfer = ${choice}\nBackend = ${onPool ? 'condor' : 'local'}\nLocalSlots = 4\nSupervisor = no\n`;
  const test = base.extend({
    // biome-ignore lint/correctness/noEmptyPattern: vitest reads a fixture's needs from this pattern
    ws: async ({}, use) => {
      const ws = new Workspace(pool?.work);
      ws.write('dcapi.conf', config);
      await use(ws);
      // A carrier still writes to the folder after its last member has ended.
      if (onPool) await poll(async () => (await execa('condor_q', ['-run', '-af', 'ClusterId'])).stdout).toBe('');
      await ws.dispose();
    },
    master: async ({ ws }, use) => use(await ws.open()),
  });

  test("the program and PATH are the image's, unless the spec sets a PATH", async ({ master }) => {
    const specs = [
      { executable: 'greet', args: ['a'] },
      { executable: '/opt/tools/greet', args: ['b'], key: 'absolute' },
      { executable: 'ash', args: ['/opt/tools/greet', 'c'], key: 'script' },
      sh('echo "$PATH" "$HOME"', { env: { PATH: '/bin:/mine', HOME: '/home/mine' } }),
    ];
    const statuses = await runAll(
      master,
      specs.map((spec) => ({ container: plain, ...spec })),
    );
    expect(statuses.map(stdoutOf)).toEqual(['plain a\n', 'plain b\n', 'plain c\n', '/bin:/mine /home/mine\n']);
    expect(statuses.map(({ result }) => [result.ok, read(result.stderr)])).toEqual(specs.map(() => [true, '']));
  });

  test('arguments and variables stay text, and the exit code is kept', async ({ master }) => {
    const text = `a "b" 'c' $HOME $(echo d) \`echo e\` \\ ,`;
    const script = 'printf "%s\\n" "$1" "$TEXT"; env | grep -E "BINDPATH|_DCAPI_IMAGE"; sleep 300 & sleep 4; exit 3';
    const [status] = await runAll(master, [
      { container: plain, executable: 'sh', args: ['-c', script, 'sh', text], env: { TEXT: text } },
    ]);
    expect([stdoutOf(status), status.result.exitCode]).toEqual([`${text}\n${text}\n`, 3]);
  });

  test('a project, inputs, outputs and a relative script work with a relative image', async ({ ws }) => {
    fs.copyFileSync(plain, `${ws.dir}/my image.sif`);
    ws.write('p/run.sh', '#!/opt/tools/ash\ngreet $(cat lib/a copied linked) >out/r.txt\n', 0o755);
    ws.write('p/lib/a', 'one');
    ws.write('copied', ' two');
    const spec = {
      container: 'my image.sif',
      project: 'p',
      executable: './run.sh',
      inputs: { copied: 'copied', linked: { path: ws.write(`${ws.outside}/linked`, ' three'), mode: 'link' } },
      outputs: ['out/*.txt'],
    };
    const { stdout, stderr } = await ws.node(`import { Master } from 'dcapi';
      const master = await Master.open();
      const [unit] = await master.submit([${JSON.stringify(spec)}]);
      const { result, reason } = await unit.wait();
      console.log(result?.outputs['out/r.txt'] ?? reason);
      await master.close();`);
    expect(read(stdout), stdout + stderr).toBe('plain one two three\n');
  });

  test('a result is reused until the image is edited, and the image is not copied', async ({ ws }) => {
    const run = () => ws.dcapi(['run', '--container', 'i.sif', '--grid', 'n=1,2', '--', 'greet', '{n}']);
    const outputs = async () => (await ws.json(['ls'])).objects.map(stdoutOf).sort();
    fs.copyFileSync(plain, `${ws.dir}/i.sif`);
    await run();
    const first = (await ws.json(['ls'])).objects.map(({ jobId }) => jobId);
    await run();
    expect((await ws.json(['ls'])).objects.map(({ jobId }) => jobId)).toEqual(first);
    expect(await outputs()).toEqual(['plain 1\n', 'plain 2\n']);
    fs.copyFileSync(withBash, `${ws.dir}/i.sif`);
    expect((await run()).exitCode).toBe(0);
    expect(await outputs()).toEqual(['withBash 1\n', 'withBash 2\n']);
    expect((await execa('find', [ws.dir, '-type', 'f', '-size', '+500k'])).stdout).toBe(`${ws.dir}/i.sif`);
  });

  test('an image that changes after the submit gives no result, and a retry uses it', async ({ ws, master }) => {
    fs.copyFileSync(plain, `${ws.dir}/i.sif`);
    const unit = await master.create({ container: `${ws.dir}/i.sif`, executable: 'greet', key: 'k' });
    fs.copyFileSync(withBash, `${ws.dir}/i.sif`);
    await unit.submit();
    expect(await unit.wait()).toMatchObject({ state: 'aborted', reason: expect.stringMatching(/i\.sif changed/) });
    await unit.retry();
    expect(stdoutOf(await unit.wait())).toBe('withBash\n');
  });

  test('bundles run in their images, and without a relay members get their own jobs', async ({ ws, master }) => {
    const inputs = (n) => ({ n: { path: ws.write(`${ws.outside}/${n}`, n), mode: 'link' } });
    const units = await master.submit(
      [withBash, plain].flatMap((container) =>
        ['1', '2'].map((n) => sh('greet $(cat n)', { container, inputs: inputs(n), bundle: 4 })),
      ),
    );
    expect((await settle(units)).map(stdoutOf)).toEqual(['withBash 1\n', 'withBash 2\n', 'plain 1\n', 'plain 2\n']);
    expect([(await jobsOf(units.slice(0, 2))).length, (await jobsOf(units.slice(2))).length]).toEqual([
      1,
      where === 'transfer' ? 2 : 1,
    ]);
  });

  test.runIf(where === 'transfer')(
    'members get their own jobs if tar cannot pack for the relay',
    async ({ master }) => {
      const container = await images.build('busyboxTar', ['bash']);
      const statuses = await runAll(
        master,
        ['1', '2'].map((n) => sh(`greet ${n}`, { container, bundle: 2 })),
      );
      expect(statuses.map(stdoutOf)).toEqual(['busyboxTar 1\n', 'busyboxTar 2\n']);
    },
  );

  test.runIf(where === 'shared')('left to choose, dcapi transfers the files of a job with an image', async ({ ws }) => {
    const master = await ws.open({ config: ws.write('auto.conf', '[Master]\nBackend = condor\nSupervisor = no\n') });
    const [unit] = await master.submit([{ container: plain, executable: 'greet' }]);
    expect([stdoutOf(await unit.wait()), (await unit.details()).attempts[0].transfer]).toEqual(['plain\n', true]);
  });

  test('a running job can be cancelled', async ({ master }) => {
    const [unit] = await master.submit([sh('sleep 600', { container: plain })]);
    await inPhase(master, unit, 'executing');
    await unit.cancel();
    expect((await unit.wait()).state).toBe('aborted');
  });

  test('submit commands and a template name an image as the field does', async ({ ws }) => {
    fs.copyFileSync(plain, `${ws.dir}/i.sif`);
    const run = async (...options) => {
      const { stdout, stderr } = await ws.dcapi(['run', ...options, '--', 'greet']);
      return stdout || stderr;
    };
    const commands = [
      ['--condor', 'universe=container', '--condor', 'container_image=i.sif'],
      ['--condor', '+SingularityImage="./i.sif"'],
    ];
    expect(await Promise.all(commands.map((options) => run(...options)))).toEqual(['plain\n', 'plain\n']);
    ws.write('job.sub', 'universe = container\ncontainer_image = i.sif\nexecutable = %x\narguments = %a\nqueue\n');
    ws.write('dcapi.conf', `${config}CondorSubmitTemplate = job.sub\n`);
    expect(await Promise.all([run(), run('--container', withBash)])).toEqual(['plain\n', 'withBash\n']);
  });

  test('a program that the image lacks is explained', async ({ ws }) => {
    const { exitCode } = await ws.dcapi(['run', '--container', plain, '--', 'node']);
    expect(exitCode).not.toBe(0);
    expect((await ws.dcapi(['why'])).stdout).toContain("The program node is not on the image's PATH");
  });

  test.runIf(onPool)('an image that cannot start is held with the reason, while nobody waits', async ({ ws }) => {
    ws.write('bad.sif', 'not an image');
    await ws.dcapi(['submit', '--container', 'bad.sif', '--condor', 'periodic_hold=false', '--', 'true']);
    const queue = async (name) => (await execa('condor_q', ['-af', name])).stdout;
    await poll(() => queue('HoldReasonCode')).toBe('3');
    await poll(async () => (await ws.json(['ls'])).objects[0].hold?.reason).toMatch(
      /^The container image could not be started: .*image format not recognized/,
    );

    const starts = Number(await queue('NumShadowStarts'));
    await ws.dcapi(['release', '--all']);
    await poll(() => queue('HoldReasonCode')).toBe('3');
    expect(Number(await queue('NumShadowStarts'))).toBeGreaterThan(starts);
  });

  test.runIf(!onPool)("an image that cannot start fails with apptainer's reason", async ({ ws, master }) => {
    const [{ result }] = await runAll(master, [sh('true', { container: ws.write('bad.sif', 'not an image') })]);
    expect(result).toMatchObject({ ok: false, stderrTail: expect.stringContaining('image format not recognized') });
  });

  test.runIf(where === 'transfer')(
    "in a site's own image, its PATH comes first and text stays text",
    async ({ master }) => {
      const condor = { '+SiteImage': true };
      const statuses = await runAll(master, [
        sh('greet "$TEXT" >out; echo "$PATH"', { condor, env: { TEXT: '$(echo a)' }, outputs: ['out'] }),
        sh('echo "$PATH"', { condor, env: { PATH: '/bin' } }),
      ]);
      expect(read(statuses[0].result.outputs.out)).toBe('plain $(echo a)\n');
      expect(stdoutOf(statuses[0])).toMatch(/^\/opt\/tools:/);
      expect(stdoutOf(statuses[0])).toContain(process.env.PATH);
      expect(stdoutOf(statuses[1])).toBe('/bin\n');
    },
  );
});
