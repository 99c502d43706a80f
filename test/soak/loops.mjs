// One of the soak's five loops: loops.mjs NAME SEED. Each prints a line before it does something worth interrupting.
import fs from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { random } from './random.mjs';
import { endOfGroup, specOf } from './specs.mjs';

const { Master } = await import(process.env.SOAK_BUILD);
const ledger = process.env.SOAK_LEDGER;
const [name, seed] = process.argv.slice(2);
const next = random(Number(seed));
const master = await Master.open();
const note = (file, ...words) => fs.appendFileSync(`${ledger}/${file}`, `${words.join(' ')}\n`);
const number = (file) => Number(fs.readFileSync(`${ledger}/${file}`, 'utf8').trim().split('\n').at(-1));
const excuse =
  (...codes) =>
  (error) => {
    if (!['SCHEDULER_UNREACHABLE', ...codes].includes(error.code)) throw error;
  };

const loops = {
  async submit() {
    const from = number('submitted');
    const wanted = Math.min(number('allowed'), from + 1 + Math.floor(next() * 12));
    if (wanted <= from) return sleep(30);
    const to = Math.min(Number(process.env.SOAK_UNITS), endOfGroup(wanted - 1));
    console.log('submitting');
    await master
      .submit(Array.from({ length: to - from }, (_, n) => specOf(from + n, ledger)))
      .then(() => note('submitted', to), excuse());
  },

  async poll() {
    console.log('polling');
    for (const { key, name, state, result, reason } of await master.statuses()) {
      const verdict = `${key ?? name} ${state}/${result?.ok ?? null}`;
      if (state === 'unknown') note('faults', `${name} was unknown: ${reason}`);
      if (['finished', 'aborted'].includes(state) && !seen.has(verdict)) note('verdicts', verdict);
      seen.add(verdict);
    }
    await sleep(500);
  },

  async consume() {
    const handle = (key, type, what, eventId) => {
      console.log('handling');
      note('events', 'handled', eventId, key, type, what);
    };
    if (next() < 0.5) {
      for (const event of await master.pending()) {
        handle(event.key, event.type, event.text ?? '-', event.eventId);
        await master.ack(event.eventId);
        note('events', 'acknowledged', event.eventId);
      }
      return sleep(100);
    }
    // With one handler at a time, the start of the next shows that the last event has been acknowledged.
    let last;
    const handler =
      (type) =>
      (unit, value, { eventId }) => {
        if (last) note('events', 'acknowledged', last);
        handle(unit.key, type, type === 'message' ? value : '-', eventId);
        last = eventId;
      };
    const handlers = Object.fromEntries(['message', 'result', 'aborted', 'held'].map((type) => [type, handler(type)]));
    await master.process(handlers, { signal: AbortSignal.timeout(5000) }).catch(excuse('ABORTED'));
    await sleep(100);
  },

  async supervise() {
    console.log('supervising');
    await master.supervise({ signal: AbortSignal.timeout(1000 + Math.floor(next() * 4000)) }).catch(excuse('ABORTED'));
    await sleep(100);
  },

  async meddle() {
    const units = await master.list({ state: ['running', 'suspended'] });
    console.log('meddling');
    const options = { signal: AbortSignal.timeout(3000) };
    const cancel = (unit) => {
      note('interruptions', 'cancel', unit.key, Date.now());
      return unit.cancel(options);
    };
    const meddle = async (unit) => {
      const dice = next();
      if ((await unit.status()).state === 'suspended') return dice < 0.1 ? cancel(unit) : unit.resume(options);
      return dice < 0.25 ? cancel(unit) : unit.suspend(options);
    };
    const some = units.filter(() => next() < Math.min(0.4, 6 / units.length));
    await Promise.all(some.map((unit) => meddle(unit).catch(excuse('ABORTED', 'WRONG_STATE', 'NO_CHIRP'))));
    await sleep(200);
  },
};

const seen = new Set();
// The parent holds the other end of standard input, so no loop outlives it.
process.stdin.on('end', () => process.exit()).resume();
for (;;) await loops[name]();
