// What needs no apptainer. test/sites/containers.test.ts runs real images.
import { expect } from 'vitest';
import { test } from '../support/workspace.ts';

async function submitFile(ws, options, transfer = 'yes') {
  ws.write('dcapi.conf', `[Master]\nBackend = condor\nFileTransfer = ${transfer}\n`);
  const { stdout, stderr } = await ws.dcapi(['submit', '--dry-run', ...options, '--', 'only-in-the-image']);
  return stdout || stderr;
}

test.for([
  ['missing.sif', 'does not exist'],
  ['python:3.12', 'write docker://python:3.12'],
  ['ftp://example.org/a.sif', 'docker:// or osdf:// URL'],
  ['docker://', 'docker:// or osdf:// URL'],
  ['/', 'is not a file'],
  ['osdf:///a/b.sif', 'Only HTCondor can fetch'],
])('the image %s is refused, and no unit is made', async ([container, why], { master }) => {
  await expect(master.submit([{ executable: 'true', container }])).rejects.toMatchObject({
    code: 'BAD_SPEC',
    message: expect.stringContaining(why),
  });
  expect(await master.list()).toEqual([]);
});

test('the local back end refuses an image without apptainer', async ({ ws }) => {
  const args = ['run', '--container', ws.write('a.sif', ''), '--', 'true'];
  expect(await ws.dcapi(args, { env: { PATH: ws.outside } })).toMatchObject({
    exitCode: 2,
    stderr: expect.stringContaining('needs apptainer'),
  });
});

test.for(['docker://python:3.12', 'osdf:///a/b.sif'])(
  "%s is left to HTCondor, without this host's PATH",
  async (url, { ws }) => {
    const text = await submitFile(ws, ['--container', url]);
    expect(text).toContain('universe = container\n');
    expect(text).toContain(`container_image = ${url}\n`);
    expect(text).toContain('dc_program=only-in-the-image');
    expect(text).not.toMatch(/\b(PATH|HOME)=|transfer_container/);
  },
);

test('a docker job keeps its commands, and its own hold policy', async ({ ws }) => {
  const commands = ['universe=docker', 'docker_image=python:3.12', 'periodic_hold=NumJobStarts > 9'];
  const text = await submitFile(
    ws,
    commands.flatMap((command) => ['--condor', command]),
  );
  expect(text).toContain('universe = docker\n');
  expect(text).toContain('docker_image = python:3.12\n');
  expect(text).toMatch(/^periodic_hold = .*VacateReasonCode.* \|\| \(NumJobStarts > 9\)$/m);
  expect(text).not.toMatch(/\bPATH=|container_image/);
});

test('an image is refused if it is given twice, or needs a file transfer that is off', async ({ ws }) => {
  expect(await submitFile(ws, ['--container', 'docker://a', '--condor', 'container_image=docker://b'])).toContain(
    'given twice',
  );
  expect(await submitFile(ws, ['--container', 'osdf:///a/b.sif'], 'no')).toContain('only with file transfer');
});
