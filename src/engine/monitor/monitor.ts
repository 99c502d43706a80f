// One loop looks at the units that anyone in this master is following: at once where a hint points, and at the running
// ones in turn. It runs only while there are followers, and its cost does not grow with the units that are at rest.
import { BATCH_SLOTS } from '../../catalog/batch.js';
import type { Catalog } from '../../catalog/catalog.js';
import { ChangeFeed } from '../../catalog/change-feed.js';
import { notFound, type UnitRecord } from '../../catalog/unit-record.js';
import { isSettled, queueState, type Status } from '../../model/status.js';
import type { Hints } from '../../storage/hints.js';
import { chunks } from '../../support/collections.js';
import { RoundRobin } from '../../support/round-robin.js';
import { Bell, nextTurn, now, onAbort, Pace, paced, sleep, throwIfAborted } from '../../support/time.js';
import { watchPaths } from '../../support/watch.js';
import { EventCode, type UserLogEvent } from '../../userlog/event.js';
import type { Upstream } from '../dependencies/upstream.js';
import type { Lifetime } from '../lifetime.js';
import type { StatusSync, UnitSnapshot } from '../status-sync.js';
import type { Supervisor } from '../supervisor/supervisor.js';
import { BoxWatch } from './box-watch.js';
import { BundleWatch } from './bundle-watch.js';
import { type Follower, Followers, type Following } from './followers.js';
import { JobIndex } from './job-index.js';
import { scan, VERDICTS_AT_ONCE } from './scan.js';
import { SeenEntries } from './seen-entries.js';
import { BETWEEN_ROUNDS_MS, BUDGET_MS, QUIET_AFTER_MS, QUIET_TICK_MS, TICK_MS } from './timing.js';
import { UpstreamWatch } from './upstream-watch.js';

export class Monitor {
  readonly #followers = new Followers();
  /** Units to look at in the next round. */
  readonly #dirty = new Set<string>();
  readonly #dirtyBatches = new Set<number>();
  /** Units that a follower has yet to see for the first time. Hints and upkeep do not wait for them. */
  readonly #unseen: Iterator<string>[] = [];
  readonly #added = new Set<string>();
  readonly #executing = new Set<string>();
  readonly #jobs = new JobIndex();
  /** Units whose job has ended by the hint log, with the number of ticks since. */
  readonly #ending = new Map<string, number>();
  readonly #entries = new SeenEntries();
  readonly #bell = new Bell();
  readonly #boxWatch: BoxWatch;
  readonly #bundleWatch = new BundleWatch();
  readonly #upstreamWatch: UpstreamWatch;
  readonly #rounds: Record<'executing' | 'live', RoundRobin<string>>;
  #feed: ChangeFeed | undefined;
  #catchingUp: (() => void)[] = [];
  #activeAt = 0;
  #running = false;

  constructor(
    private readonly catalog: Catalog,
    private readonly sync: StatusSync,
    upstream: Upstream,
    private readonly hints: Hints,
    private readonly supervisor: Supervisor,
    private readonly lifetime: Lifetime,
  ) {
    this.#boxWatch = new BoxWatch(lifetime.log, (id) => this.lookSoon(id));
    this.#rounds = { executing: new RoundRobin(this.#executing), live: new RoundRobin(supervisor.live) };
    const stuck = (unit: UnitRecord, error: unknown): void => {
      for (const follower of this.#followers.of(unit.id, unit.tag ?? null)) follower.failed(error);
    };
    supervisor.onStuck = stuck;
    this.#upstreamWatch = new UpstreamWatch(upstream, (follower) => this.follow(follower), stuck);
  }

  follow(follower: Follower): Following {
    const off = onAbort(this.lifetime.closing, (error) => follower.failed(error));
    this.#followers.add(follower);
    const { catalog, sync } = this;
    const isWanted = (): boolean => this.#followers.has(follower);
    if (follower.everything) this.#unseen.push(scan(follower, { catalog, sync, feed: () => this.#feed, isWanted }));
    this.#bell.ring();
    if (!this.#running) void this.#run();
    return {
      add: (id) => {
        this.#followers.addUnit(follower, id);
        this.#added.add(id);
        this.#bell.ring();
      },
      stop: () => {
        off();
        this.#followers.delete(follower);
        this.#bell.ring();
      },
    };
  }

  /** Follows a unit until its status passes the test, or it is damaged. The test is repeated every so often. */
  async until(unit: UnitRecord, test: (status: Status) => boolean, signal?: AbortSignal): Promise<Status> {
    const first = this.sync.syncStatus(unit);
    if (test(first)) return first;
    throwIfAborted(signal);
    const ends: (() => void)[] = [];
    try {
      return await new Promise((resolve, reject) => {
        const following = this.follow({
          seen(_, snapshot) {
            if (snapshot?.unit.cursor !== unit.cursor) reject(notFound(unit.name));
            else if (snapshot.status.state === 'unknown' || test(snapshot.status)) resolve(snapshot.status);
          },
          failed: reject,
          settledOnly: test === isSettled,
        });
        following.add(unit.id);
        ends.push(following.stop, onAbort(signal, reject));
      });
    } finally {
      for (const end of ends) end();
    }
  }

  /** Resolves when dead processes have been cleaned up after, and the followers have seen every change made by now. */
  async catchUp(): Promise<void> {
    await this.supervisor.recover();
    this.#bell.ring();
    await new Promise<void>((resolve) => (this.#running ? this.#catchingUp.push(resolve) : resolve()));
  }

  lookSoon(id: string): void {
    if (!this.#followers.mayFollow(id)) return;
    this.#dirty.add(id);
    this.#bell.ring();
  }

  noteBatch(number: number): void {
    if (!this.#running) return;
    this.#dirtyBatches.add(number);
    this.#bell.ring();
  }

  async #run(): Promise<void> {
    const { hints, lifetime } = this;
    this.#running = true;
    const failed = (error: unknown): void =>
      lifetime.log('info', `Cannot watch ${hints.dir}, and will poll it: ${error}`);
    const unwatch = watchPaths([hints.dir], () => this.#bell.ring(), failed);
    let readHints: (() => void) | undefined;
    const caughtUp: (() => void)[] = [];
    for (let tickAt = now() + TICK_MS; ; ) {
      await (this.#unseen.length + this.#added.size > 0 ? nextTurn() : this.#bell.wait(tickAt - now()));
      if (!this.#followers.any || lifetime.closing.aborted) break;
      try {
        readHints ??= hints.reader({
          batch: (number) => this.#dirtyBatches.add(number),
          job: (backend, event) => this.#hinted(backend, event),
        });
        readHints();
      } catch (error) {
        lifetime.warn('Cannot read the hint logs', error);
      }
      const busy = this.#dirty.size > 0;
      try {
        this.#feed ??= new ChangeFeed(this.catalog, (unit) => this.#entries.hasNews(unit) && this.lookSoon(unit.id));
        const catchingUp = this.#catchingUp.splice(0);
        caughtUp.push(...catchingUp);
        await this.#lookAround(this.#feed, catchingUp.length > 0);
        if (now() >= tickAt) {
          this.#tick(this.#feed);
          tickAt = now() + (now() - this.#activeAt > QUIET_AFTER_MS ? QUIET_TICK_MS : TICK_MS);
        }
      } catch (error) {
        for (const follower of this.#followers.all()) follower.failed(error);
      }
      if (this.#unseen.length + this.#added.size > 0) continue;
      if (this.#dirty.size === 0) for (const resolve of caughtUp.splice(0)) resolve();
      if (busy) await sleep(BETWEEN_ROUNDS_MS);
    }
    unwatch();
    for (const id of [...this.supervisor.live.keys()]) this.#forget(id);
    for (const resolve of [...caughtUp, ...this.#catchingUp.splice(0)]) resolve();
    [this.#feed, this.#running] = [undefined, false];
  }

  async #lookAround(feed: ChangeFeed, thoroughly: boolean): Promise<void> {
    if (thoroughly || this.#dirtyBatches.size > 0) feed.pollNewBatches();
    if (thoroughly) feed.pollAll();
    for (const number of this.#dirtyBatches) if (this.#dirtyBatches.delete(number)) feed.poll(number);
    const ended: UnitRecord[] = [];
    this.#bundleWatch.poll((id, hasEnded) => {
      const unit = this.#dirty.add(id) && hasEnded && this.supervisor.live.get(id);
      if (unit) ended.push(unit);
    });
    if (this.#dirty.size + this.#executing.size > 0) this.#activeAt = now();
    const tell = (done: UnitSnapshot): unknown => this.#dirty.delete(done.unit.id) && this.#tell(done.unit.id, done);
    await paced(chunks(ended, BATCH_SLOTS), (some) => this.sync.syncAll(some, tell));
    // A job's start is less urgent than another's end.
    const inTurn = [...this.#dirty].sort((a, b) => Number(this.#ending.has(b)) - Number(this.#ending.has(a)));
    this.sync.syncAll(
      inTurn.slice(0, VERDICTS_AT_ONCE).flatMap((id) => (this.#ending.has(id) && this.supervisor.live.get(id)) || []),
    );
    await paced(inTurn, (id) => this.#dirty.delete(id) && this.#look(id));
    const dependents = this.#upstreamWatch.takeChanged();
    for (const { id } of dependents) this.lookSoon(id);
    if (dependents.length > 0) void this.supervisor.tend();

    const pace = new Pace(20);
    for (const id of this.#added) {
      if (pace.due) return;
      if (this.#added.delete(id)) this.#look(id);
    }
    for (let ids = this.#unseen[0]; ids && !pace.due; ids = this.#unseen[0]) {
      const next = ids.next();
      if (next.done) this.#unseen.shift();
      else if (next.value) this.#look(next.value);
    }
  }

  #hinted(backend: string, event: UserLogEvent): void {
    const id = this.#jobs.unitOf(backend, event);
    if (!id) return;
    this.#dirty.add(id);
    if (event.code === EventCode.terminated || event.code === EventCode.aborted) this.#ending.set(id, 0);
  }

  #tick(feed: ChangeFeed): void {
    const { supervisor } = this;
    // The unit's own log may lag behind the hint, or may have been deleted.
    for (const [id, ticks] of this.#ending) {
      this.#ending.set(id, ticks + 1);
      this.#look(id);
      if (ticks >= 2 && this.#ending.delete(id) && !supervisor.live.get(id)?.log.end) supervisor.reconcileSoon();
    }
    this.#rounds.executing.run(BUDGET_MS.executing, (id) => {
      this.#look(id);
      // Here, and not at the job's start, because many jobs are over before a watcher could be set up.
      const unit = this.#executing.has(id) && supervisor.live.get(id);
      if (unit && this.#followers.of(id, unit.tag ?? null).some(({ boxes }) => boxes)) this.#boxWatch.add(unit);
    });
    this.#rounds.live.run(BUDGET_MS.live, (id) => this.#executing.has(id) || this.#look(id));
    feed.pollNewBatches();
    feed.pollSome(BUDGET_MS.batches);
    void supervisor.tend();
  }

  #look(id: string): void {
    const known = this.supervisor.live.get(id);
    if (!this.#followers.mayFollow(id)) {
      this.#forget(id);
      return;
    }
    let snapshot: UnitSnapshot | undefined;
    try {
      const unit = known ?? this.catalog.find(id);
      const isQueued = unit !== undefined && this.sync.isQueuedMember(unit);
      // Members come by the thousand, and their statuses cost more than all else that a look does.
      if (isQueued && this.#followers.wantOnlySettled(id)) {
        this.#noteSeen(unit);
        this.#track(unit);
        return;
      }
      // A unit that is gone may have left its key to a new one.
      snapshot = isQueued
        ? { unit, status: unit.status() }
        : (this.sync.load(unit) ?? this.sync.load(this.catalog.find(id)));
    } catch (error) {
      for (const follower of this.#followers.of(id, known && (known.tag ?? null))) follower.failed(error);
      return;
    }
    this.#tell(id, snapshot);
  }

  #tell(id: string, snapshot: UnitSnapshot | undefined): void {
    const followers = this.#followers.of(id, snapshot?.status.tag);
    if (snapshot) this.#noteSeen(snapshot.unit);
    if (snapshot?.status.state === 'running' && followers.length > 0) this.#track(snapshot.unit);
    else this.#forget(id);
    for (const follower of followers) follower.seen(id, snapshot);
  }

  #noteSeen(unit: UnitRecord): void {
    this.#feed?.track(unit.batch);
    this.#entries.note(unit);
  }

  #track(unit: UnitRecord): void {
    const { id, attempt } = unit;
    if (this.#jobs.update(unit)) this.#dropJob(id);
    if (attempt && queueState(attempt, unit.log).executing) this.#executing.add(id);
    else if (this.#executing.delete(id)) this.#boxWatch.delete(id);
    this.#bundleWatch.add(unit);
    if (attempt?.waiting) this.#upstreamWatch.add(unit);
    else this.#upstreamWatch.delete(id);
    this.supervisor.see(unit);
  }

  #dropJob(id: string): void {
    this.#ending.delete(id);
    if (this.#executing.delete(id)) this.#boxWatch.delete(id);
  }

  #forget(id: string): void {
    this.#dropJob(id);
    this.#jobs.delete(id);
    this.#bundleWatch.delete(id);
    this.#upstreamWatch.delete(id);
    this.supervisor.forget(id);
  }
}
