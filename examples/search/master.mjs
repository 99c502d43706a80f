// Messages and subresults: workers report a new record, and the master passes it on to the others.
import fs from 'node:fs/promises';
import { Master } from 'dcapi';

const master = await Master.open();
const units = await master.submit(
  [0, 1, 2, 3].map((n) => ({
    executable: process.execPath,
    args: [`${import.meta.dirname}/worker.mjs`, String(n * 250_000), String((n + 1) * 250_000)],
  })),
);

let record = 0;
let longest = [];
const counts = await master.process({
  async message(sender, text) {
    if (Number(text) <= record) return;
    record = Number(text);
    for (const unit of units.filter(({ name }) => name !== sender.name)) {
      await unit.send(text).catch((error) => {
        if (error.code !== 'WRONG_STATE') throw error; // It has finished.
      });
    }
  },
  async subresult(_unit, { path }) {
    const chain = (await fs.readFile(path, 'utf8')).split('\n');
    if (chain.length > longest.length) longest = chain;
  },
});
if (counts.ok !== units.length) throw new Error('Some units did not succeed. Ask `dcapi why`.');
console.log(`Below a million, ${longest[0]} has the longest chain: ${longest.length} numbers.`);
await Promise.all(units.map((unit) => unit.destroy()));
await master.close();
