import { expect } from 'vitest';
import { poll, read, sh } from '../support/workspace.ts';
import { button, column, finish, open, refresh, row, serve, test } from './browser.ts';

const limits = { timeLimit: '1h', resources: { memory: '2GB' } };
const campaign = [
  row(1, 'true', limits),
  row(2, 'echo "bad seed 2" >&2; exit 1', limits),
  row(10, 'echo "bad seed 10" >&2; exit 1', limits),
  row(3, 'exit 7', limits),
];

test('the overview leads from a cause to its units, fits a narrow screen, and consumes no event', async ({
  master,
  server,
  page,
}) => {
  await finish(master, campaign);
  await page.setViewportSize({ width: 360, height: 700 });
  const overflow = () => page.evaluate(() => document.documentElement.scrollWidth - innerWidth);
  await open(page, server);
  expect(page.url()).not.toContain(server.token);
  await page.getByRole('img', { name: /^1 succeeded and 3 failed/ }).waitFor();
  const card = await page.getByRole('region', { name: 'fit' }).textContent();
  for (const text of [
    '4 of 4 units ended',
    'of 60 min allowed',
    'of 2 GB requested',
    '2 ×exit 1: bad seed 2',
    '1 ×exit 7',
  ])
    expect(card).toContain(text);
  expect(await overflow()).toBe(0);

  await page.getByRole('link', { name: 'exit 1: bad seed 2' }).click();
  await poll(() => column(page, 'seed')).toEqual(['2', '10']);
  expect(await overflow()).toBe(0);
  await page.locator('tbody a').last().click();
  await poll(() => page.getByRole('region', { name: 'Logs' }).textContent()).toContain('bad seed 10');
  await poll(() => page.getByRole('region', { name: 'Why' }).textContent()).toContain('Failed.');
  expect(await overflow()).toBe(0);
  expect(await master.pending()).toHaveLength(4);
});

test('the list is filtered, sorted and paged by keyboard, and the URL keeps the view', async ({
  master,
  server,
  page,
}) => {
  for (let seed = 1; seed <= 60; seed += 1) await master.create(row(seed, 'true'));
  await master.create(sh('true', { key: 'alone' }));
  await open(page, server);
  await page.keyboard.press('Tab');
  await page.keyboard.press('Enter');
  await poll(() => column(page, 'Key or command')).toEqual(['alone']);
  await page.keyboard.press('/');
  await page.keyboard.press('Tab');
  await page.keyboard.press('ArrowUp');
  await poll(() => column(page, 'seed')).toHaveLength(50);
  await button(page, 'seed').press('Enter');
  await poll(() => page.locator('[aria-sort=ascending]').allTextContents()).toEqual(['seed']);
  await page.keyboard.press('Enter');
  await button(page, 'Next').press('Enter');
  const lastPage = ['10', '9', '8', '7', '6', '5', '4', '3', '2', '1'];
  await poll(() => column(page, 'seed')).toEqual(lastPage);
  await page.reload();
  await poll(() => column(page, 'seed')).toEqual(lastPage);
  await page.goBack();
  await poll(async () => (await column(page, 'seed'))[0]).toBe('60');

  await page.keyboard.press('/');
  await page.keyboard.type('seed=5');
  await poll(() => column(page, 'seed')).toEqual(['5']);
  expect(page.url()).toContain('search=seed%3D5');
});

test("a unit's page follows its log by itself, and shows its attempts and outputs", async ({
  ws,
  master,
  server,
  page,
}) => {
  const script =
    `[ -e ${ws.outside}/tried ] || { touch ${ws.outside}/tried; echo first try >&2; exit 1; }; ` +
    `echo started; ${ws.atGate}; echo ended; mkdir -p out; seq 100000 >'out/many #1.txt'`;
  const [unit] = await master.submit([sh(script, { retries: 1, outputs: ['out'] })]);
  await open(page, server, `unit?name=${unit.name}`);
  const logs = () => page.getByRole('region', { name: 'Logs' }).textContent();
  await poll(logs).toContain('started');
  ws.openGate();
  await poll(logs).toContain('ended');
  await unit.wait();
  await refresh(page);
  await poll(() => column(page, 'State')).toEqual(['failed', 'ok']);
  await page.getByText('These are the first 64 KB.').waitFor();
  expect(await page.locator('.files pre').textContent()).toHaveLength(65_536);
  const [download] = await Promise.all([
    page.waitForEvent('download'),
    button(page, 'Download out/many #1.txt').click(),
  ]);
  expect(download.suggestedFilename()).toBe('many #1.txt');
  expect(read(await download.path())).toBe(read(`${unit.dir}/out/many #1.txt`));
  await page.getByRole('combobox', { name: 'Attempt' }).selectOption('1');
  await poll(logs).toContain('first try');
});

test('the page asks for a token, says when the connection is lost, and catches up', async ({
  ws,
  master,
  server,
  page,
}) => {
  await master.create(row(1, 'true'));
  await page.goto(`${server.url}/#token=wrong`);
  await page.getByText('The server refused the last token.').waitFor();
  await page.getByLabel('Paste the link').fill(server.page);
  await page.keyboard.press('Enter');
  await page.getByRole('link', { name: '1 ready' }).waitFor();

  await server.kill();
  await refresh(page);
  await poll(() => page.getByRole('alert').textContent()).toContain('connection to the server is lost');
  expect(await page.getByRole('link', { name: '1 ready' }).count()).toBe(1);
  await master.create(row(2, 'true'));
  server.kill = (await serve(ws, { port: Number(new URL(server.url).port) })).kill;
  await page.getByRole('link', { name: '2 ready' }).waitFor();
  expect(await page.getByRole('alert').count()).toBe(0);
});
