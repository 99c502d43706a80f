// Evicts and kills carriers while the soak runs.
import fs from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { carrierAbove, EVICTIONS, interrupt, KILLS } from './carriers.mjs';
import { rowsOf } from './ledger.mjs';

/** The share of the members' starts that an interruption follows. */
const CHANCE = 0.25;

/** Goes on until the signal is aborted, and resolves with figures. The local back end has no evictions. */
export async function disturb({ ledger, next, canEvict, signal }) {
  const evictions = canEvict ? Object.keys(EVICTIONS) : [];
  const ways = [...Object.keys(KILLS), ...evictions, ...evictions];
  const figures = { carrierKills: 0, evictions: 0 };
  const strike = async ([, , id, , worker, bundle]) => {
    const [how, job] = [ways[Math.floor(next() * ways.length)], id.split('/')[0]];
    await sleep(next() ** 2 * 500);
    const carrier = carrierAbove(worker);
    if (carrier?.bundle !== bundle) return;
    const at = Date.now();
    const hit = await interrupt(how, carrier, job);
    // A command that failed may still have had its effect.
    fs.appendFileSync(`${ledger}/interruptions`, `${how} ${job} ${at}\n`);
    if (hit) figures[how in KILLS ? 'carrierKills' : 'evictions'] += 1;
  };
  const strikes = [];
  for (let seen = 0; !signal.aborted; await sleep(150)) {
    const rows = rowsOf(ledger, 'jobs');
    const starts = rows.slice(seen).filter(([verb, , , , , bundle]) => verb === 'start' && bundle);
    strikes.push(...starts.filter(() => next() < CHANCE).map(strike));
    seen = rows.length;
  }
  await Promise.all(strikes);
  return figures;
}
