// A unit's events that nobody has acknowledged yet. They are derived from its files, so each keeps its id.
import { isUtf8 } from 'node:buffer';
import { MAX_READ_BYTES } from '../../box/box.js';
import type { Catalog } from '../../catalog/catalog.js';
import type { UnitRecord } from '../../catalog/unit-record.js';
import { DcapiError, hasCode } from '../../errors.js';
import { ID_LENGTH, UNIT_ID } from '../../model/names.js';
import type { Hold, NewEntry } from '../../model/schema.js';
import { holdKey, type Result, type Status } from '../../model/status.js';
import { type Claimed, claim, claimed, hasMail, subresultPath } from '../../storage/inbox.js';
import { readEndBytes, unlink } from '../../support/files.js';
import { type JournalWriter, writingTo } from '../journal-writer.js';
import type { StatusSync, UnitSnapshot } from '../status-sync.js';

export type UnitEvent = {
  eventId: string;
  name: string;
  key: string | null;
  tag: string | null;
  owner: string | null;
} & (
  | {
      type: 'message';
      text: string;
      /** The exact bytes, if they are not valid UTF-8. */
      base64: string | null;
    }
  | { type: 'subresult'; label: string; path: string }
  | { type: 'result'; result: Result }
  | { type: 'held'; hold: Hold }
  | { type: 'aborted'; reason: string }
);

export interface PendingEvent {
  type: UnitEvent['type'];
  /** Undefined if it has been acknowledged since. */
  read(): UnitEvent | undefined;
}

export class Events {
  constructor(
    private readonly catalog: Catalog,
    private readonly sync: StatusSync,
    private readonly writer: JournalWriter,
  ) {}

  /**
   * In the order of delivery. The status must be from before this call: then all that a finished job sent is in the
   * boxes, and comes before its result.
   */
  pending({ unit, status }: UnitSnapshot): PendingEvent[] {
    if (status.state === 'unknown') return [];
    const { paths, history } = unit;
    const head = (name: string) => ({
      eventId: `${unit.id}.${unit.spec.nonce}.${name}`,
      name: status.name,
      key: status.key,
      tag: status.tag,
      owner: status.owner,
    });
    const read = (sent: Claimed): UnitEvent | undefined => {
      const bytes = readEndBytes(sent.file, MAX_READ_BYTES);
      if (!bytes) return undefined;
      const text = bytes.toString();
      if (sent.type === 'subresult')
        return { ...head(sent.name), type: 'subresult', label: text, path: subresultPath(paths, sent, text) };
      return { ...head(sent.name), type: 'message', text, base64: isUtf8(bytes) ? null : bytes.toString('base64') };
    };
    const hasBoxes = status.state === 'running' || history.hasMail;
    if (hasBoxes) writingTo(unit, () => claim(paths));
    const events = (hasBoxes ? claimed(paths) : []).map(
      (sent): PendingEvent => ({ type: sent.type, read: () => read(sent) }),
    );

    const name = stateEventName(unit, status);
    if (name === undefined || history.acknowledged.includes(name)) return events;
    let event: UnitEvent = { ...head(name), type: 'aborted', reason: status.reason ?? '' };
    if (status.result) event = { ...head(name), type: 'result', result: status.result };
    if (status.hold) event = { ...head(name), type: 'held', hold: status.hold };
    // The handlers of earlier events may take long, and the unit may be released or retried meanwhile.
    const isCurrent = (): boolean =>
      stateEventName(unit, this.sync.syncStatus(unit)) === name && !history.acknowledged.includes(name);
    return [...events, { type: event.type, read: () => (events.length === 0 || isCurrent() ? event : undefined) }];
  }

  /** As `pending`, with all of them read. */
  read(snapshot: UnitSnapshot | undefined): UnitEvent[] {
    try {
      return snapshot ? this.pending(snapshot).flatMap((event) => event.read() ?? []) : [];
    } catch (error) {
      if (hasCode(error, 'NOT_FOUND', 'DAMAGED')) return [];
      throw error;
    }
  }

  /** Doing so twice, or after the unit was destroyed, is harmless. */
  acknowledge(eventId: string): void {
    const { id, nonce, name } = parseEventId(eventId);
    const unit = this.catalog.find(id);
    if (!unit || unit.isDestroyed || nonce !== unit.spec.nonce) return;
    const [type, attempt] = name.split('.');
    const isMail = type === 'message' || type === 'subresult';
    if (isMail) writingTo(unit, () => unlink(`${unit.paths.own('events')}/${name}`));
    this.writer.updateAll([unit], ({ history, paths }): NewEntry | false => {
      if (isMail) return history.hasMail && !unit.attempt && !hasMail(paths) && { type: 'mail', waiting: false };
      const concerned = history.attempts[Number(attempt) - 1];
      if (!concerned || (type === 'end' && !concerned.verdict))
        throw new DcapiError('NOT_FOUND', `There is no event ${eventId}.`);
      return !history.acknowledged.includes(name) && { type: 'ack', event: name };
    });
  }
}

/** A `held` event is pending only while the job is held. Retrying a unit withdraws its unhandled result. */
function stateEventName(unit: UnitRecord, { state, phase, attempt }: Status): string | undefined {
  if (phase === 'held' && unit.attempt) return `held.${holdKey(unit.attempt, unit.log)}`;
  return state === 'finished' || state === 'aborted' ? `end.${attempt}` : undefined;
}

function parseEventId(eventId: string): { id: string; nonce: string; name: string } {
  const id = String(eventId).slice(0, ID_LENGTH);
  const [, nonce, name] =
    /^\.(\w+)\.((?:message|subresult|held|end)(?:\.[\w-]+)+)$/.exec(String(eventId).slice(ID_LENGTH)) ?? [];
  if (UNIT_ID.test(id) && nonce && name) return { id, nonce, name };
  throw new DcapiError(
    'BAD_ARGUMENT',
    `${JSON.stringify(eventId)} is not an event id. Take one from the pending events.`,
  );
}
