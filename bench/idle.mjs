// idle.mjs SECONDS: follows the instance in the current directory, and prints the percentage of a core that this takes.
import { setTimeout as sleep } from 'node:timers/promises';
import { Master } from 'dcapi';

const duration = Number(process.argv[2]) * 1000;
const master = await Master.open();
const processing = master.process({ result() {}, message() {} });
// Starting up is not idling.
await sleep(duration / 2);
const before = process.cpuUsage();
if (await Promise.race([processing, sleep(duration)])) throw new Error('The master did not stay.');
const { user, system } = process.cpuUsage(before);
console.log(((user + system) / 1000 / duration) * 100);
await master.close();
