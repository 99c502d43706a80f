import { expect } from 'vitest';
import { noting } from '../support/bundles.ts';
import { notes, settle, stdoutOf } from '../support/jobs.ts';
import { withOwnPool } from '../support/own-pool.ts';
import { compileCounter, drain, inPhase, lines, read } from '../support/workspace.ts';

const test = withOwnPool({ transfer: true, config: 'ENABLE_CHIRP = false' });

test('without chirp, messages arrive at the end, and send and suspend say why they cannot work', async ({
  ws,
  master,
}) => {
  const unit = await master.create({
    executable: await compileCounter(ws.outside),
    args: [ws.gate],
    outputs: ['steps.txt'],
  });
  await unit.send('early');
  await unit.submit();
  await inPhase(master, unit, 'executing');
  const refusal = { reason: { code: 'NO_CHIRP', message: expect.stringContaining('chirp') } };
  expect(await Promise.allSettled([unit.send('late'), unit.suspend()])).toMatchObject([refusal, refusal]);
  expect([(await unit.status()).phase, await unit.pending()]).toEqual(['executing', []]);
  ws.openGate();
  const events = await drain(master);
  const [, result] = events.pop();
  expect(events.map(([, text]) => text)).toEqual([
    'got early',
    ...lines(read(result.outputs['steps.txt'])).map((step) => `step ${step}`),
  ]);
});

test('without chirp, each member of a bundle gets a job of its own, and runs once', async ({ ws, master }) => {
  const statuses = await settle(await master.submit([...'ab'].map((name) => noting(ws, name, ':', { bundle: 2 }))));
  expect(statuses.map((status) => [status.attempt, stdoutOf(status)])).toEqual([
    [1, 'a\n'],
    [1, 'b\n'],
  ]);
  expect([statuses[0].jobId === statuses[1].jobId, notes(ws)]).toEqual([false, ['a', 'b']]);
});
