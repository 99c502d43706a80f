// A preload that shifts this process's wall clock by the milliseconds in the file CLOCK_FILE, once that exists.
import { read } from './read.mjs';

const RealDate = Date;
const now = () => RealDate.now() + Number(read(process.env.CLOCK_FILE));

globalThis.Date = new Proxy(RealDate, {
  construct: (target, args) => new target(...(args.length > 0 ? args : [now()])),
  get: (target, name) => (name === 'now' ? now : target[name]),
});
