// A unit's events that nobody has acknowledged yet. They are derived from its files, so each keeps its id.
import { readLetter } from '../box/box.js';
import { DcapiError } from '../errors.js';
import { unlink } from '../support/files.js';
import { type Claimed, claim, claimed, subresultPath } from './inbox.js';
import { ID_LENGTH, UNIT_ID } from './paths.js';
import type { UnitRecord } from './record.js';
import type { Result, Status } from './status.js';
import type { Hold } from './stored.js';

export type UnitEvent = { eventId: string; name: string; key: string | null; tag: string | null } & (
  | { type: 'message'; text: string }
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

/**
 * In the order of delivery. `status` must come from a look before this call: then all that a finished job sent is in
 * the boxes, and comes before its result.
 */
export function pendingEvents(record: UnitRecord, status: Status): PendingEvent[] {
  const head = (name: string) => ({
    eventId: `${record.id}.${record.spec.nonce}.${name}`,
    name: status.name,
    key: status.key,
    tag: status.tag,
  });
  record.writing(() => claim(record.paths));
  const read = (letter: Claimed): UnitEvent | undefined => {
    const text = readLetter(letter.file);
    if (text === undefined) return undefined;
    if (letter.type === 'message') return { ...head(letter.name), type: 'message', text };
    return { ...head(letter.name), type: 'subresult', label: text, path: subresultPath(record.paths, letter, text) };
  };
  const events: PendingEvent[] = claimed(record.paths).map((letter) => ({
    type: letter.type,
    read: () => read(letter),
  }));

  const name = stateEventName(record, status);
  if (name === undefined || record.history.acknowledged.includes(name)) return events;
  const { result, hold, reason } = status;
  let event: UnitEvent = { ...head(name), type: 'aborted', reason: reason ?? '' };
  if (result) event = { ...head(name), type: 'result', result };
  if (hold) event = { ...head(name), type: 'held', hold };
  // The handlers of earlier events may take long, and the unit may be released or retried meanwhile.
  const current = (): boolean =>
    stateEventName(record, record.look()) === name && !record.history.acknowledged.includes(name);
  return [...events, { type: event.type, read: () => (current() ? event : undefined) }];
}

/** A hold is an event while it lasts, and an end is one until the unit is retried. */
function stateEventName(record: UnitRecord, { state, phase, attempt }: Status): string | undefined {
  if (phase === 'held') return `held.${attempt}.${record.log.holdCount}.${record.attempt?.observations}`;
  return state === 'finished' || state === 'aborted' ? `end.${attempt}` : undefined;
}

export function parseEventId(eventId: string): { unit: string; nonce: string; name: string } {
  const unit = String(eventId).slice(0, ID_LENGTH);
  const [, nonce, name] =
    /^\.(\w+)\.((?:message|subresult|held|end)(?:\.[\w-]+)+)$/.exec(String(eventId).slice(ID_LENGTH)) ?? [];
  if (UNIT_ID.test(unit) && nonce && name) return { unit, nonce, name };
  throw new DcapiError(
    'BAD_ARGUMENT',
    `${JSON.stringify(eventId)} is not an event id. Take one from the pending events.`,
  );
}

/** Acknowledging twice is harmless. */
export function acknowledge(record: UnitRecord, eventId: string): void {
  const { nonce, name } = parseEventId(eventId);
  if (nonce !== record.spec.nonce) return;
  const [type, attempt] = name.split('.');
  if (type === 'message' || type === 'subresult') {
    record.writing(() => unlink(`${record.paths.own('events')}/${name}`));
    return;
  }
  record.update(({ acknowledged, attempts }) => {
    const concerned = attempts[Number(attempt) - 1];
    if (!concerned || (type === 'end' && !concerned.verdict))
      throw new DcapiError('NOT_FOUND', `There is no event ${eventId}.`);
    return acknowledged.includes(name) ? undefined : { type: 'ack', event: name };
  });
}
