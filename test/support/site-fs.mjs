// A preload that gives node:fs the habits of a site's file system.
// SITE_FS=afs: hard links only within one directory. SITE_FS=lustre: huge inode numbers, and times in whole seconds.
import fs from 'node:fs';
import { syncBuiltinESMExports } from 'node:module';
import path from 'node:path';

function refuseAcrossDirectories(from, to) {
  if (path.dirname(path.resolve(String(from))) === path.dirname(path.resolve(String(to)))) return;
  throw Object.assign(new Error('EXDEV: cross-device link not permitted, link'), { code: 'EXDEV', syscall: 'link' });
}

function asOnLustre(stats) {
  if (!stats) return stats;
  const exact = typeof stats.ino === 'bigint';
  const inode = 2n ** 62n + BigInt(stats.ino);
  stats.ino = exact ? inode : Number(inode);
  for (const time of ['atime', 'mtime', 'ctime', 'birthtime']) {
    const ms = Math.floor(Number(stats[`${time}Ms`]) / 1000) * 1000;
    stats[time] = new Date(ms);
    stats[`${time}Ms`] = exact ? BigInt(ms) : ms;
    if (exact) stats[`${time}Ns`] = BigInt(ms) * 1_000_000n;
  }
  return stats;
}

/** Wraps a call in its three forms: synchronous, with a promise, and with a callback. */
function patch(name, { before = () => {}, after = (value) => value }) {
  const [sync, promised, withCallback] = [fs[`${name}Sync`], fs.promises[name], fs[name]];
  fs[`${name}Sync`] = (...args) => {
    before(...args);
    return after(sync(...args));
  };
  if (promised) {
    fs.promises[name] = async (...args) => {
      before(...args);
      return after(await promised(...args));
    };
  }
  fs[name] = (...args) => {
    const callback = args.pop();
    try {
      before(...args);
    } catch (error) {
      return process.nextTick(callback, error);
    }
    return withCallback(...args, (error, value) => callback(error, after(value)));
  };
}

if (process.env.SITE_FS === 'afs') patch('link', { before: refuseAcrossDirectories });
if (process.env.SITE_FS === 'lustre') for (const name of ['stat', 'lstat', 'fstat']) patch(name, { after: asOnLustre });
syncBuiltinESMExports();
