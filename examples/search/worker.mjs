// Looks through a range for the longest Collatz chain, and reports each one that beats the best that it knows of.
import fs from 'node:fs';
import { Client } from 'dcapi/client';

const [from, to] = process.argv.slice(2).map(Number);
const client = Client.open({ onSuspend: () => client.checkpoint(String(next)) });
const saved = client.lastCheckpoint();
let next = saved ? Number(fs.readFileSync(saved, 'utf8')) : from;
let best = 0;

for (; next < to; next += 1) {
  if (next % 10_000 === 0) {
    for (let text = await client.receive(); text !== undefined; text = await client.receive())
      best = Math.max(best, Number(text));
    client.progress((next - from) / (to - from));
  }
  const chain = [next];
  for (let n = next; n > 1; chain.push(n)) n = n % 2 ? 3 * n + 1 : n / 2;
  if (chain.length <= best) continue;
  best = chain.length;
  client.send(String(best));
  fs.writeFileSync('chain.txt', chain.join('\n'));
  client.sendSubresult('chain', 'chain.txt');
}
