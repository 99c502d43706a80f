import { expect } from 'vitest';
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
