// Faults to put into a copy of the build, to show that the soak notices them.
import fs from 'node:fs';
import path from 'node:path';

const root = path.resolve(import.meta.dirname, '../..');

const BREAKS = {
  // A job may start before its id is in the journal.
  hold: [
    ['backends/condor/condor.js', "{ key: 'hold', value: 'true' }", "{ key: 'hold', value: 'false' }"],
    ['backends/local/local.js', "this.#queue.put('staged', `", "this.#queue.ring(); this.#queue.put('idle', `"],
  ],
  // Some acknowledgements are dropped.
  ack: [['engine/events/events.js', 'acknowledge(eventId) {', '$& if (Math.random() < 0.1) return;']],
  // A member that has ended goes back to the queue, if it is the second of its bundle.
  double: [
    [
      'model/bundle-log.js',
      'const member = this.#members.get(index) ?? newMember();',
      'if (index === 1 && this.#members.get(1)?.end) Object.assign(this.#members.get(1), { end: undefined, stopped: true }); $&',
    ],
  ],
  // A carrier that was evicted forgets which members have ended. This needs a pool.
  forget: [
    ['launcher/bundle.sh', 'dc_pass_\\1=1', ':'],
    ['launcher/bundle.sh', '"complete $dc_job" ] || return', '"" ] || :'],
  ],
  // The members that wait in a killed carrier spend a retry.
  spend: [['model/bundle-log.js', 'if (this.#hasStarted)', "$& return { type: 'vanished' }; else if (false)"]],
};

/** Returns the path of the copy's main module. */
export function brokenBuild(dir, name) {
  if (!BREAKS[name]) throw new Error(`--break takes one of ${Object.keys(BREAKS)}, not ${name}`);
  fs.cpSync(`${root}/dist`, `${dir}/dist`, { recursive: true });
  fs.copyFileSync(`${root}/package.json`, `${dir}/package.json`);
  fs.symlinkSync(`${root}/node_modules`, `${dir}/node_modules`);
  for (const [file, from, to] of BREAKS[name]) {
    const code = fs.readFileSync(`${dir}/dist/${file}`, 'utf8');
    if (!code.includes(from)) throw new Error(`${file} no longer has ${from}`);
    fs.writeFileSync(`${dir}/dist/${file}`, code.replace(from, to));
  }
  return `${dir}/dist/index.js`;
}
