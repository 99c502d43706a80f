// A preload that breaks the file watcher (WATCH=full or WATCH=deaf), or fails writes with the error named in the
// file FAULT_FILE for as long as that exists.
import { EventEmitter } from 'node:events';
import fs from 'node:fs';
import { syncBuiltinESMExports } from 'node:module';

const failure = (code, syscall) => Object.assign(new Error(`${code}: injected, ${syscall}`), { code, syscall });
const { WATCH, FAULT_FILE } = process.env;

if (WATCH) {
  fs.watch = () => {
    if (WATCH === 'full') throw failure('ENOSPC', 'watch');
    return Object.assign(new EventEmitter(), { close() {} });
  };
}
for (const name of FAULT_FILE ? ['mkdirSync', 'writeFileSync', 'linkSync', 'copyFileSync'] : []) {
  const real = fs[name];
  fs[name] = (...args) => {
    const exists = name === 'mkdirSync' && fs.existsSync(args[0]);
    if (!exists && fs.existsSync(FAULT_FILE)) throw failure(fs.readFileSync(FAULT_FILE, 'utf8'), name);
    return real(...args);
  };
}
syncBuiltinESMExports();
