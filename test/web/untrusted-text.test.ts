import { expect } from 'vitest';
import { poll, sh } from '../support/workspace.ts';
import { column, finish, open, test } from './browser.ts';

const MARKUP = '<img src=x onerror=alert(1)>';
const SCRIPT = '<script>alert(1)</script>';
const SVG = `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 20 10" onload="alert(1)">${SCRIPT}<rect width="9" height="9"/></svg>`;

test('markup in tags, parameters, logs, file names and outputs stays text', async ({ master, server, page }) => {
  const script = `mkdir -p out; cp svg out/plot.svg; cp svg out/fake.png; echo '${SCRIPT}' >'out/${MARKUP}.html'; echo '${MARKUP}' >&2; exit 1`;
  await finish(master, [
    sh(script, { tag: MARKUP, meta: { [MARKUP]: SCRIPT }, inputs: { svg: { text: SVG } }, outputs: ['out'] }),
  ]);
  const dialogs = [];
  page.context().on('dialog', (dialog) => dialogs.push(dialog.dismiss()));
  const injected = () => page.locator('main :is(script, iframe, object, embed, [onerror], [onload])').count();
  await open(page, server);
  expect(await page.getByRole('heading', { level: 2 }).textContent()).toBe(MARKUP);
  expect(await injected()).toBe(0);
  await page.getByRole('link', { name: `exit 1: ${MARKUP}` }).click();
  await poll(() => column(page, MARKUP)).toEqual([SCRIPT]);
  expect(await injected()).toBe(0);

  await page.locator('tbody a').click();
  await poll(() => page.locator('pre').allTextContents()).toEqual([`${MARKUP}\n`, `${SCRIPT}\n`]);
  expect(await page.locator('.files code').allTextContents()).toContain(`out/${MARKUP}.html`);
  await page.getByText('This image cannot be shown.').waitFor();
  const plot = page.getByRole('img', { name: 'out/plot.svg' });
  await poll(() => plot.evaluate((image) => image.naturalWidth / image.naturalHeight)).toBe(2);
  expect(await injected()).toBe(0);

  const [tab] = await Promise.all([page.waitForEvent('popup'), plot.evaluate(({ src }) => void window.open(src))]);
  await tab.waitForURL(/^blob:/);
  expect(await tab.evaluate(() => document.contentType)).toBe('image/png');
  expect(dialogs).toEqual([]);
  const { headers } = await fetch(server.url);
  expect(headers.get('content-security-policy')).toMatch(/^default-src 'none'; script-src 'self';/);
});
