// A call is one try to get a batch of units into a queue. Its record stays in its owner's directory until every job
// it made is started or removed, so that a crash leaves a trace of what may be on hold.
import fs from 'node:fs';
import * as v from 'valibot';
import { parseStored } from '../model/schema.js';
import { nonce } from '../support/crypto.js';
import { listDir, lstat, readText, rename, replaceFile, unlink } from '../support/files.js';
import { isRunning, pidOf, processId, signalGroup } from '../support/processes.js';
import type { Owners } from './owners.js';

const schema = v.object({
  backend: v.picklist(['condor', 'local']),
  place: v.string(),
});
export type CallRecord = v.InferOutput<typeof schema>;

export class SubmitCalls {
  constructor(private readonly owners: Owners) {}

  /** Returns the call's id, which is also the tag of its jobs. */
  begin(record: CallRecord): string {
    const temporary = this.owners.temporary();
    const call = `${this.owners.self}.${nonce()}`;
    replaceFile(this.#file(call, 'call'), JSON.stringify(record), temporary);
    return call;
  }

  /** A submit may be taken over from a stalled process too: its job stays on hold, having lost the journal. */
  isActive(call: string | undefined): boolean {
    if (!call || !lstat(this.#file(call, 'call'))) return false;
    return this.owners.liveness(call.slice(0, call.indexOf('.'))) === 'alive';
  }

  /** Notes the scheduler's tool, which outlives a killed caller and might still queue jobs. */
  noteTool(call: string, pid: number): void {
    fs.writeFileSync(this.#file(call, 'tool'), processId(pid));
  }

  endTool(call: string): void {
    const tool = readText(this.#file(call, 'tool'));
    if (tool && this.owners.isHere(call) && isRunning(tool)) signalGroup(pidOf(tool), 'SIGKILL');
  }

  /** Leaves the call's jobs to whoever cleans up next. */
  abandon(call: string): void {
    rename(this.#file(call, 'call'), this.#file(call, 'abandoned'));
  }

  finish(call: string): void {
    for (const suffix of ['tool', 'call', 'abandoned'] as const) unlink(this.#file(call, suffix));
  }

  /** The calls of this owner that nobody is going to finish. */
  unfinished(owner: string): Map<string, CallRecord> {
    const dir = this.owners.dirOf(owner);
    const pattern = this.owners.liveness(owner) === 'dead' ? /^(\w+)\.(call|abandoned)$/ : /^(\w+)\.abandoned$/;
    const calls = new Map<string, CallRecord>();
    for (const name of listDir(dir)) {
      const json = pattern.test(name) && readText(`${dir}/${name}`);
      if (json) calls.set(`${owner}.${name.split('.')[0]}`, parseStored(schema, json, `${dir}/${name}`));
    }
    return calls;
  }

  #file(call: string, suffix: 'call' | 'tool' | 'abandoned'): string {
    return this.owners.dirOf(`${call.replace('.', '/')}.${suffix}`);
  }
}
