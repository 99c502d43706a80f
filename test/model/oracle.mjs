// What may be offered as a result. A version of a row is known by its output, which names every file's edition.
import { read } from '../support/read.mjs';
import { ROWS, rowOf, SWEEPS, sweepOf } from './project.mjs';

const outputOf = (status) => read(status.result.outputs['out.txt']);
const isOk = (status) => status.result?.ok === true;
const nameOf = (status) => `row ${rowOf(status)} (unit ${status.id.slice(0, 8)})`;
const summaryOf = (status) => `${status.phase ?? status.state} (${status.reason})`;

/** The exit code with which the job fails when it is told to. */
const PLANNED_FAILURE = 7;

export class Oracle {
  faults = [];
  compared = 0;
  /** By unit id: the versions that it may compute, when it last got one, and its result once it has one. */
  #units = new Map();
  #killedSweeps = [];
  #interruptions = [];
  #clock = 0;

  constructor(project, master) {
    this.project = project;
    this.master = master;
  }

  /** A sweep command has ended or was killed. `before` and `after` are the statuses around it. */
  swept(sweep, before, after, killed) {
    if (killed) this.#killedSweeps.push(...SWEEPS[sweep].map((row) => this.project.byHand(row)));
    for (const status of after) {
      if (!this.#units.has(status.id)) this.#track(status, [this.project.byHand(rowOf(status))]);
      const earlier = before.find(({ id }) => id === status.id);
      // A unit that has failed runs again when the sweep asks for other resources.
      const mayRestart = earlier?.state !== 'finished' || (!isOk(earlier) && earlier.cores !== status.cores);
      if (!mayRestart && earlier.attempt !== status.attempt)
        this.faults.push(`the sweep started ${nameOf(status)} again, although it had finished`);
    }
  }

  /** These units were named in a retry, which takes the files as they are now. */
  retried(statuses) {
    for (const status of statuses) {
      const unit = this.#units.get(status.id);
      unit.versions.add(this.project.byHand(rowOf(status)));
      Object.assign(unit, { retried: true, since: this.#clock++ });
    }
  }

  /** A file that an argument names is neither copied nor checked, so a job that starts after an edit reads the edit. */
  dataEdited(statuses) {
    const label = read(this.project.files.data).trim();
    for (const { id } of statuses) {
      const unit = this.#units.get(id);
      for (const version of [...(unit?.versions ?? [])]) unit.versions.add(version.replaceAll(/data-\d+/g, label));
      if (unit) unit.mayReadEdit = true;
    }
  }

  /** A job that is stopped near its end may have computed everything in vain. */
  interrupted(status) {
    this.#interruptions.push(rowOf(status));
  }

  /** What holds after every step. `listed` is the output of `dcapi ls`. */
  async checkAlways(listed) {
    const done = this.project.recorded('done');
    const statuses = await this.master.statuses();
    for (const status of statuses) {
      // Any process may finish creating what a killed one began.
      if (!this.#units.has(status.id)) this.#track(status, this.#killedSweeps);
      this.#checkUnit(status);
    }
    for (const status of listed) {
      if (status.superseded) this.faults.push(`ls shows ${nameOf(status)}, which is superseded`);
      if (isOk(status)) this.#checkUnit(status);
    }
    for (const id of this.#units.keys())
      if (!statuses.some((status) => status.id === id)) this.faults.push(`unit ${id} is gone`);
    this.#checkTwins();
    this.#checkStarts(statuses);
    for (const row of ROWS) {
      const units = statuses.filter((status) => rowOf(status) === row);
      await this.#checkWaste(row, units, done.filter((job) => job.row === row).length);
      const file = this.#collected(row);
      if (file && !units.some(({ id }) => this.#units.get(id).result === file))
        this.faults.push(`the collected file of row ${row} is the result of none of its units:\n${file}`);
    }
  }

  /** The sweep has been run to its end on the current files. */
  checkCurrent(sweep, listed, exitCode) {
    const statuses = listed.filter(({ tag }) => tag === sweep);
    const rows = statuses.map(rowOf).sort();
    if (rows.join() !== SWEEPS[sweep].join()) this.faults.push(`after the sweep, ls shows the rows ${rows}`);
    for (const status of statuses) {
      const expected = this.project.byHand(rowOf(status));
      if (isOk(status) && outputOf(status) !== expected)
        this.faults.push(`${nameOf(status)} is current with\n${outputOf(status)}but by hand it gives\n${expected}`);
      if (status.state !== 'finished') this.faults.push(`after the sweep, ${nameOf(status)} is ${summaryOf(status)}`);
    }
    if (exitCode !== (statuses.every(isOk) ? 0 : 1)) this.faults.push(`the sweep exited with ${exitCode}`);
  }

  /** The sweep's units had settled, and were collected. */
  checkCollected(sweep, listed) {
    const statuses = listed.filter(({ tag }) => tag === sweep);
    // A sweep that was killed may lack a row, and then the rows get no folders.
    if (statuses.map(rowOf).sort().join() !== SWEEPS[sweep].join()) return;
    for (const status of statuses) {
      const [file, expected] = [this.#collected(rowOf(status)), isOk(status) ? outputOf(status) : ''];
      if (file !== expected)
        this.faults.push(`${nameOf(status)} is ${summaryOf(status)} with\n${expected}but collected is\n${file}`);
    }
  }

  #track(status, versions) {
    this.#units.set(status.id, { row: rowOf(status), versions: new Set(versions), since: this.#clock++ });
  }

  #collected(row) {
    return read(`${this.project.dir}/results/${sweepOf(row)}/n=${row}/out.txt`);
  }

  #checkUnit(status) {
    const unit = this.#units.get(status.id);
    if (status.state === 'unknown' || (status.phase === 'held' && !status.hold.byUser))
      this.faults.push(`${nameOf(status)} is ${summaryOf(status)}`);
    // Nobody here removes a job or kills a scheduler, and the units have no retry to spend.
    if (status.state === 'aborted' && /vanished|removed from the queue|bundle/.test(status.reason))
      this.faults.push(`${nameOf(status)} was given up: ${status.reason}`);
    if (status.result && !isOk(status) && status.result.exitCode !== PLANNED_FAILURE)
      this.faults.push(`${nameOf(status)} failed unasked: ${status.reason} ${status.result.stderrTail}`);
    if (!isOk(status)) {
      if (unit.result) this.faults.push(`${nameOf(status)} was ok, and is now ${summaryOf(status)}`);
      return;
    }
    const output = outputOf(status);
    this.compared += 1;
    if (!unit.versions.has(output))
      this.faults.push(`${nameOf(status)} is ok with\n${output}but was asked for\n${[...unit.versions].join('or\n')}`);
    if ((unit.result ?? output) !== output) this.faults.push(`the stored result of ${nameOf(status)} has changed`);
    unit.result = output;
  }

  #checkStarts(statuses) {
    const starts = this.project.recorded('start');
    for (const { row, unit } of this.project.recorded('overlap'))
      this.faults.push(`row ${row} (unit ${unit}) ran in two places at once`);
    for (const status of statuses.filter(isOk)) {
      const unit = this.#units.get(status.id);
      const count = starts.filter((job) => job.unit === status.id).length;
      unit.starts ??= count;
      if (count === 0) this.faults.push(`${nameOf(status)} is ok, but never started`);
      if (count > unit.starts) this.faults.push(`${nameOf(status)} started again after it had finished`);
    }
  }

  // Only a retry, which the user asked for, or an edit of the data may lead to a version that another unit has.
  #checkTwins() {
    const finished = [...this.#units.values()].filter(({ result, mayReadEdit }) => result && !mayReadEdit);
    for (const unit of finished) {
      if (!unit.retried && finished.some(({ result, since }) => result === unit.result && since < unit.since))
        this.faults.push(`a second unit computed this version of row ${unit.row}:\n${unit.result}`);
    }
  }

  async #checkWaste(row, statuses, computations) {
    let explained = statuses.filter((status) => isOk(status) || status.state === 'running').length;
    explained += this.#interruptions.filter((other) => other === row).length;
    if (computations <= explained) return;
    for (const { name } of statuses) {
      const { attempts } = await (await this.master.get(name)).details();
      explained += attempts.filter(({ state, reason }) => state === 'aborted' && !/bundle/.test(reason)).length;
    }
    if (computations > explained)
      this.faults.push(`row ${row} was computed ${computations} times, and only ${explained} have a reason`);
  }
}
