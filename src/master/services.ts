import type { Config } from '../config/config.js';
import type { Log } from '../config/logger.js';
import { Context } from './context.js';
import { Control } from './control.js';
import { Destroyer } from './destroy.js';
import { Monitor } from './follow/monitor.js';
import { Orders } from './orders.js';
import { Scope } from './scope.js';
import { Submitter } from './submit/submitter.js';
import { Caretaker } from './upkeep/caretaker.js';
import { Recovery } from './upkeep/recovery.js';

/** The parts of one master, wired together. */
export class Services {
  readonly context: Context;
  readonly scope: Scope;
  readonly recovery: Recovery;
  readonly submitter: Submitter;
  readonly monitor: Monitor;
  readonly control: Control;
  readonly destroyer: Destroyer;
  /** For the units that are being followed, and for those that are being polled. */
  readonly caretakers: Record<'following' | 'polling', Caretaker>;

  constructor(config: Config, onLog?: Log) {
    const context = new Context(config, onLog);
    const orders = new Orders(context);
    this.context = context;
    this.scope = new Scope(config.setting('InstanceUUID') !== undefined);
    this.recovery = new Recovery(context);
    this.submitter = new Submitter(context, this.recovery);
    const caretaker = (): Caretaker => new Caretaker(context, this.submitter, orders, this.recovery);
    this.caretakers = { following: caretaker(), polling: caretaker() };
    this.monitor = new Monitor(context, this.caretakers.following);
    this.control = new Control(context, this.submitter, orders, this.monitor);
    this.destroyer = new Destroyer(context, this.control);
  }
}
