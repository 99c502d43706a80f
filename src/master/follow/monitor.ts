// One loop looks at the units that anyone in this master is following: at once where a hint points, and at all of
// them in a paced sweep. It runs only while there are followers.
import { Bell, nextTurn, onAbort, paced, sleep } from '../../support/time.js';
import { watchPaths } from '../../support/watch.js';
import { EventCode, jobIdOf, type UserLogEvent } from '../../userlog/event.js';
import type { Shard } from '../../workunit/instance.js';
import type { UnitRecord } from '../../workunit/record.js';
import { standing } from '../../workunit/status.js';
import type { Context } from '../context.js';
import { type Sighting, sight } from '../sight.js';
import type { Caretaker } from '../upkeep/caretaker.js';
import { BoxWatch } from './box-watch.js';
import { type Follower, Followers } from './followers.js';
import { Sweep } from './sweep.js';

const TICK_MS = 200;
/** While no job executes, and nothing has happened for a few seconds. */
const QUIET_TICK_MS = 500;
const QUIET_AFTER_MS = 5000;
/** The time for sweeping: each round's for the unseen, and each tick's for the others. */
const BUDGET_MS = { unseen: 20, executing: 10, live: 1, resting: 0.2 };
const RELIST_MS = 2000;
// In a flood of events, a round then serves several.
const BETWEEN_ROUNDS_MS = 10;

export interface Following {
  add(id: string): void;
  stop(): void;
}

export class Monitor {
  readonly #followers = new Followers();
  readonly #dirty = new Set<string>();
  /** Units that a listing found, or that a follower has just added. Hints and upkeep do not wait for them. */
  readonly #unseen = new Set<string>();
  readonly #executing = new Set<string>();
  /** Job events carry nothing but the job's id. */
  readonly #unitOfJob = new Map<string, string>();
  readonly #jobOfUnit = new Map<string, string>();
  /** Units whose job has ended by the hint log, with the number of ticks since. */
  readonly #ending = new Map<string, number>();
  readonly #listing = new Map<string, Shard>();
  readonly #bell = new Bell();
  readonly #boxWatch: BoxWatch;
  readonly #sweeps: Record<keyof typeof BUDGET_MS, Sweep>;
  #catchingUp: (() => void)[] = [];
  #relistAt = 0;
  #activeAt = 0;
  #running = false;

  constructor(
    private readonly context: Context,
    private readonly caretaker: Caretaker,
  ) {
    this.#boxWatch = new BoxWatch(context);
    this.#sweeps = {
      unseen: new Sweep(this.#unseen),
      executing: new Sweep(this.#executing),
      live: new Sweep(caretaker.live),
      resting: new Sweep(caretaker.resting),
    };
    context.onChange = (id) => this.#mark(id);
    caretaker.onStuck = ({ id, spec }, error) => {
      for (const follower of this.#followers.of(id, spec.tag ?? null)) follower.failed(error);
    };
  }

  follow(follower: Follower): Following {
    const off = onAbort(this.context.closing, (error) => follower.failed(error));
    this.#followers.add(follower);
    if (follower.everything) {
      this.#listing.clear();
      this.#relistAt = 0;
    }
    this.#bell.ring();
    if (!this.#running) void this.#run();
    return {
      add: (id) => {
        this.#followers.addUnit(follower, id);
        this.#unseen.add(id);
        this.#bell.ring();
      },
      stop: () => {
        off();
        this.#followers.delete(follower);
        this.#bell.ring();
      },
    };
  }

  /** Resolves when the followers have seen every unit that has appeared, or that any process has noted, by now. */
  catchUp(): Promise<void> {
    this.#bell.ring();
    return new Promise((resolve) => (this.#running ? this.#catchingUp.push(resolve) : resolve()));
  }

  #mark(id: string): void {
    if (!this.#followers.mayFollow(id)) return;
    this.#dirty.add(id);
    this.#bell.ring();
  }

  async #run(): Promise<void> {
    const { hints, closing } = this.context;
    this.#running = true;
    const failed = (error: unknown): void =>
      this.context.log('info', `Cannot watch ${hints.dir}, and will poll it: ${error}`);
    const unwatch = watchPaths([hints.dir], () => this.#bell.ring(), failed);
    let readHints: (() => void) | undefined;
    const caughtUp: (() => void)[] = [];
    for (let tickAt = Date.now() + TICK_MS, roundAt = 0; ; ) {
      await (this.#unseen.size > 0 ? nextTurn() : this.#bell.wait(tickAt - Date.now()));
      if (!this.#followers.any || closing.aborted) break;
      const flooded = Date.now() - roundAt < 2 * BETWEEN_ROUNDS_MS;
      roundAt = Date.now();
      if (this.#catchingUp.length > 0) this.#relistAt = 0;
      caughtUp.push(...this.#catchingUp.splice(0));
      try {
        readHints ??= hints.reader({
          unit: (id) => this.#mark(id),
          job: (backend, event) => this.#hinted(backend, event),
        });
        readHints();
      } catch (error) {
        this.context.warn('Cannot read the hint logs', error);
      }
      try {
        await this.#lookAround();
        if (Date.now() >= tickAt) {
          this.#tick();
          tickAt = Date.now() + (Date.now() - this.#activeAt > QUIET_AFTER_MS ? QUIET_TICK_MS : TICK_MS);
        }
      } catch (error) {
        for (const follower of this.#followers.all()) follower.failed(error);
      }
      if (this.#unseen.size > 0) continue;
      if (this.#dirty.size === 0) for (const resolve of caughtUp.splice(0)) resolve();
      if (flooded) await sleep(BETWEEN_ROUNDS_MS);
    }
    unwatch();
    for (const id of [...this.caretaker.live.keys()]) this.#forget(id);
    for (const resolve of [...caughtUp, ...this.#catchingUp.splice(0)]) resolve();
    this.#running = false;
  }

  async #lookAround(): Promise<void> {
    if (Date.now() >= this.#relistAt) this.#relist();
    if (this.#dirty.size + this.#executing.size > 0) this.#activeAt = Date.now();
    await paced([...this.#dirty], (id) => this.#dirty.delete(id) && this.#look(id));
    this.#sweeps.unseen.run(BUDGET_MS.unseen, (id) => this.#unseen.delete(id) && this.#look(id));
  }

  #relist(): void {
    if (!this.#followers.anyOfEverything) return;
    const began = Date.now();
    this.context.instance.relist(this.#listing, (id) => this.#unseen.add(id));
    this.#relistAt = Date.now() + Math.max(RELIST_MS, 20 * (Date.now() - began));
  }

  #hinted(backend: string, event: UserLogEvent): void {
    const id = this.#unitOfJob.get(`${backend} ${jobIdOf(event)}`);
    if (!id) return;
    this.#dirty.add(id);
    if (event.code === EventCode.terminated || event.code === EventCode.aborted) this.#ending.set(id, 0);
  }

  #tick(): void {
    const { caretaker } = this;
    // The unit's own log may lag behind the hint, or may have been deleted.
    for (const [id, ticks] of this.#ending) {
      this.#ending.set(id, ticks + 1);
      this.#look(id);
      if (ticks >= 2 && this.#ending.delete(id) && !caretaker.live.get(id)?.log.end) caretaker.reconcileSoon();
    }
    this.#sweeps.executing.run(BUDGET_MS.executing, (id) => {
      this.#look(id);
      // Here, and not at the job's start, because many jobs are over before a watcher could be set up.
      const record = this.#executing.has(id) && caretaker.live.get(id);
      if (record && this.#followers.of(id, record.spec.tag ?? null).some(({ boxes }) => boxes))
        this.#boxWatch.add(record);
    });
    this.#sweeps.live.run(BUDGET_MS.live, (id) => this.#executing.has(id) || this.#look(id));
    this.#sweeps.resting.run(BUDGET_MS.resting, (id) => this.#look(id));
    void caretaker.tend();
  }

  #look(id: string): void {
    const known = this.caretaker.live.get(id);
    if (!this.#followers.mayFollow(id)) {
      if (known) this.#forget(id);
      return;
    }
    let sighting: Sighting | undefined;
    try {
      sighting = sight(this.context, id, { known });
    } catch (error) {
      for (const follower of this.#followers.of(id, known && (known.spec.tag ?? null))) follower.failed(error);
      return;
    }
    const followers = this.#followers.of(id, sighting?.status.tag);
    if (sighting?.record && (followers.length > 0 || !sighting.record.attempt)) this.#track(sighting.record);
    else this.#forget(id);
    // A damaged unit may be mended.
    if (sighting && !sighting.record) this.caretaker.resting.add(id);
    for (const follower of followers) follower.seen(id, sighting);
  }

  #track(record: UnitRecord): void {
    const { id, attempt } = record;
    const job = attempt?.job && `${attempt.job.backend} ${attempt.job.id}`;
    if (job !== this.#jobOfUnit.get(id)) {
      this.#dropJob(id);
      if (job) this.#jobOfUnit.set(id, job);
      if (job) this.#unitOfJob.set(job, id);
    }
    if (attempt && standing(attempt, record.log).executing) this.#executing.add(id);
    else if (this.#executing.delete(id)) this.#boxWatch.delete(id);
    this.caretaker.see(record);
  }

  #dropJob(id: string): void {
    this.#unitOfJob.delete(this.#jobOfUnit.get(id) ?? '');
    this.#jobOfUnit.delete(id);
    this.#ending.delete(id);
    if (this.#executing.delete(id)) this.#boxWatch.delete(id);
  }

  #forget(id: string): void {
    this.#dropJob(id);
    this.caretaker.forget(id);
  }
}
