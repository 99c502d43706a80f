import { expect } from 'vitest';
import { inPhase, poll } from '../support/workspace.ts';
import { button, column, finish, open, refresh, row, test } from './browser.ts';

test('an action on a selection reaches the units that it suits, and cancel asks first', async ({
  ws,
  master,
  server,
  page,
}) => {
  const failsOnce = `[ -e ${ws.outside}/fixed ] || exit 1; ${ws.atGate}`;
  const units = await finish(master, [row(1, 'true'), row(2, failsOnce), row(3, failsOnce)]);
  const states = async () => (await master.statuses()).map(({ state }) => state);
  ws.write(`${ws.outside}/fixed`, '');
  await open(page, server, 'units');
  await page.getByLabel(`Select ${units[0].id.slice(0, 8)}`).press('Space');
  await button(page, 'Select all 3').click();
  await button(page, 'Retry 2').click();
  await page.getByText('Retried 2 units.').waitFor();
  await poll(() => refresh(page).then(() => column(page, 'State'))).toEqual(['ok', 'executing', 'executing']);

  await page.getByLabel('Select this page').check();
  await button(page, 'Cancel 2').press('Enter');
  await poll(() => page.getByRole('dialog').textContent()).toContain('loses its work');
  await page.keyboard.press('Escape');
  await page.getByRole('dialog', { includeHidden: true }).waitFor({ state: 'detached' });
  expect(await states()).toEqual(['finished', 'running', 'running']);
  for (const key of ['Enter', 'Tab', 'Enter']) await page.keyboard.press(key);
  await page.getByText('Cancelled 2 units.').waitFor();
  expect(await states()).toEqual(['finished', 'aborted', 'aborted']);
});

test('one unit is released, suspended and resumed, and the page says when it is gone', async ({
  ws,
  master,
  server,
  page,
}) => {
  const unit = await ws.queued(master);
  await unit.hold();
  await open(page, server, `unit?name=${unit.name}`);
  await button(page, 'Retry').click();
  await poll(() => page.getByRole('dialog').textContent()).toContain('A held unit starts over');
  await button(page, 'Go back').click();
  await button(page, 'Release').click();
  await page.getByText('Released 1 unit.').waitFor();
  expect(await inPhase(master, unit, 'queued')).toMatchObject({ attempt: 1 });
  await button(page, 'Suspend').click();
  await button(page, 'Resume').click();
  await page.getByText('Resumed 1 unit.').waitFor();
  expect(await unit.status()).toMatchObject({ state: 'running', attempt: 2 });

  await button(page, 'Cancel').click();
  await page.route('**/cancel', (route) => unit.destroy().then(() => route.continue()));
  await button(page, 'Cancel 1 unit').click();
  await poll(() => page.locator('main').textContent()).toContain('There is no unit');
});
