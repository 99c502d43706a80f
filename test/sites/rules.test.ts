// A pool with the rules of DESY, IGWN, the OSPool and CERN.
import { execa } from 'execa';
import { describe, expect } from 'vitest';
import { withOwnPool } from '../support/own-pool.ts';
import { lines, poll, read, sh } from '../support/workspace.ts';

const test = withOwnPool({
  config: `MAX_JOBS_PER_OWNER = 5
    SUBMIT_REQUEST_MISSING_UNITS = error
    SUBMIT_REQUIREMENT_NAMES = Project
    SUBMIT_REQUIREMENT_Project = ProjectName =!= undefined && AcctGroup =?= "physics"
    SUBMIT_REQUIREMENT_Project_REASON = "Every job needs a ProjectName and an accounting group"
    SYSTEM_PERIODIC_REMOVE = JobStatus == 2 && time() - EnteredCurrentStatus > MaxRuntime
    SYSTEM_PERIODIC_RELEASE = HoldReasonCode == 15`,
});
const REQUIRED = 'Condor.accounting_group = physics\nCondor.+ProjectName = "Waves"';
const queue = async () => lines((await execa('condor_q', ['-af', 'ClusterId'])).stdout);

describe('a site with rules', () => {
  test('names the config line for a required attribute, with which doctor passes', async ({ ws }) => {
    const refused = await ws.dcapi(['doctor']);
    expect([refused.exitCode === 0, refused.stderr]).toEqual([
      false,
      expect.stringMatching(/ProjectName and.*Condor\.accounting_group/s),
    ]);
    ws.configure(REQUIRED);
    expect((await ws.dcapi(['doctor'])).exitCode).toBe(0);
    expect((await ws.dcapi(['run', '--memory', '100MB', '--disk', '10MB', '--', 'true'])).exitCode).toBe(0);
  });

  test.for([
    [14, '1'],
    [30, '3'],
  ])('lets %i units in bundles of %s through in turns, with nobody waiting', async ([count, bundle], { ws }) => {
    ws.configure(`${REQUIRED}\nSupervisor = yes`);
    const script = `echo {n} >>${ws.outside}/runs`;
    const { exitCode, stderr } = await ws.dcapi([
      'submit',
      '--bundle',
      bundle,
      '--grid',
      `n=1..${count}`,
      '--',
      'sh',
      '-c',
      script,
    ]);
    expect([exitCode, stderr]).toEqual([0, expect.stringContaining('in turns')]);
    await poll(() => new Set(lines(read(`${ws.outside}/runs`))).size).toBe(count);
    await poll(queue).toEqual([]);
    expect(lines(read(`${ws.outside}/runs`))).toHaveLength(count);
  });

  test("retries after the site's removal, and not after a person's", async ({ ws }) => {
    ws.configure(REQUIRED);
    const master = await ws.open();
    const [bySite, byPerson] = await master.submit([
      sh(ws.atGate, { retries: 1, condor: { '+MaxRuntime': 1 } }),
      sh(ws.atGate, { retries: 1 }),
    ]);
    await execa('condor_rm', [(await byPerson.status()).jobId]);
    expect(await Promise.all([bySite.wait(), byPerson.wait()])).toMatchObject([
      { attempt: 2, reason: expect.stringContaining("The site's policy removed") },
      { attempt: 1, reason: expect.stringContaining('by user') },
    ]);
  });
});
