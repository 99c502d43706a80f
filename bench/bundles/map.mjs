// map.mjs FILE: a master that runs the commands in FILE, prints their stdouts, and notes its peak memory in MB.
import fs from 'node:fs';
import { Master } from 'dcapi';

const master = await Master.open();
const bundle = master.config.setting('Backend') === 'local' ? undefined : 'auto';
const specs = JSON.parse(fs.readFileSync(process.argv[2])).map(([executable, ...args]) => ({
  executable,
  args,
  bundle,
}));
const outputs = [];
for await (const { result } of master.map(specs)) outputs.push(fs.readFileSync(result.stdout, 'utf8'));
process.stdout.write(outputs.join(''));
await master.close();
fs.writeFileSync('peak', String(process.resourceUsage().maxRSS / 1024));
