// A preload that kills its process just before its DIE_AT-th change to the file system.
import fs from 'node:fs';

let left = Number(process.env.DIE_AT);
for (const name of [
  'mkdirSync',
  'writeFileSync',
  'linkSync',
  'renameSync',
  'unlinkSync',
  'rmdirSync',
  'copyFileSync',
  'fsyncSync',
]) {
  const real = fs[name];
  fs[name] = (...args) => {
    left -= 1;
    if (left === 0) process.kill(process.pid, 'SIGKILL');
    return real(...args);
  };
}
