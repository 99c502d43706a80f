// `test` gives each test a running `dcapi serve` and a tab of Chromium, and fails it on a script error in that tab.

import { execa } from 'execa';
import { chromium } from 'playwright-core';
import { expect } from 'vitest';
import which from 'which';
import { test as base, bin, heard, poll, sh } from '../support/workspace.ts';

const executablePath = which.sync('chromium', { nothrow: true }) ?? which.sync('chromium-browser', { nothrow: true });

/** Resolves with what the server printed, and a function that kills it. */
export async function serve(ws, { port = 0, file = bin } = {}) {
  const args = [file, 'serve', '--json', '--port', `${port}`, '--token-file', `${ws.outside}/token`];
  const child = execa(process.execPath, args, { cwd: ws.dir, reject: false });
  const stdout = heard(child.stdout);
  await poll(() => stdout().includes('\n') || child.exitCode !== null).toBe(true);
  if (child.exitCode !== null) throw new Error((await child).stderr);
  const kill = async (): Promise<void> => {
    child.kill('SIGKILL');
    await child;
  };
  return { ...JSON.parse(stdout()), kill };
}

export const test = base.extend({
  browser: [
    // biome-ignore lint/correctness/noEmptyPattern: vitest reads a fixture's needs from this pattern
    async ({}, use) => {
      const browser =
        executablePath && (await chromium.launch({ executablePath, args: ['--disable-background-networking'] }));
      await use(browser);
      await browser?.close();
    },
    { scope: 'file' },
  ],
  server: async ({ ws }, use) => {
    const server = await serve(ws);
    await use(server);
    await server.kill();
  },
  page: async ({ browser, skip }, use) => {
    if (!browser && process.env.CI) throw new Error('CI needs chromium on PATH.');
    if (!browser) {
      console.warn('Skipping a test of the page, because chromium is not on PATH.');
      skip();
    }
    const context = await browser.newContext();
    context.setDefaultTimeout(30_000);
    const page = await context.newPage();
    const errors = [];
    page.on('pageerror', (error) => errors.push(error.message));
    page.on('console', (line) => /Content.Security.Policy/.test(line.text()) && errors.push(line.text()));
    await use(page);
    await context.close();
    expect(errors).toEqual([]);
  },
});

export async function open(page, server, view = ''): Promise<void> {
  await page.goto(server.page);
  await page.getByRole('heading', { name: 'Campaigns' }).waitFor();
  if (view) await page.goto(`${server.url}/#/${view}`);
}

/** Makes the page ask again now, as it does when its tab comes to the front. */
export function refresh(page): Promise<unknown> {
  return page.evaluate(() => document.dispatchEvent(new Event('visibilitychange')));
}

export async function column(page, title: string): Promise<string[]> {
  const index = (await page.locator('thead th').allTextContents()).indexOf(title);
  return page.locator(`tbody td:nth-child(${index + 1})`).allTextContents();
}

export const button = (page, name: string) => page.getByRole('button', { name, exact: true });

export const row = (seed: number, script: string, more = {}) =>
  sh(script, { tag: 'fit', meta: { sweepRow: { seed: `${seed}` } }, ...more });

export async function finish(master, specs) {
  const units = await master.submit(specs);
  await Promise.all(units.map((unit) => unit.wait()));
  return units;
}
