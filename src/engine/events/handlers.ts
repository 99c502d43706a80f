import { checkOptions } from '../../model/filter.js';
import type { Hold } from '../../model/schema.js';
import type { Result } from '../../model/status.js';
import type { UnitEvent } from './events.js';

export interface EventInfo {
  /** The same if the event comes again after a crash. */
  eventId: string;
}

export interface MessageInfo extends EventInfo {
  /** The exact bytes, if they are not valid UTF-8. */
  base64: string | null;
}

export interface HandlersFor<Unit> {
  result?(unit: Unit, result: Result, event: EventInfo): unknown;
  subresult?(unit: Unit, subresult: { label: string; path: string }, event: EventInfo): unknown;
  message?(unit: Unit, text: string, event: MessageInfo): unknown;
  held?(unit: Unit, hold: Hold, event: EventInfo): unknown;
  aborted?(unit: Unit, reason: string, event: EventInfo): unknown;
}

export function checkHandlers(handlers: object): void {
  // An instance of a class may have members of its own.
  if (Object.getPrototypeOf(handlers ?? 0) === Object.prototype)
    checkOptions('handler', handlers, ['result', 'subresult', 'message', 'held', 'aborted']);
}

export function callHandler<Unit>(handlers: HandlersFor<Unit>, unit: Unit, event: UnitEvent): unknown {
  const info = { eventId: event.eventId };
  switch (event.type) {
    case 'message':
      return handlers.message?.(unit, event.text, { ...info, base64: event.base64 });
    case 'subresult':
      return handlers.subresult?.(unit, { label: event.label, path: event.path }, info);
    case 'result':
      return handlers.result?.(unit, event.result, info);
    case 'held':
      return handlers.held?.(unit, event.hold, info);
    case 'aborted':
      return handlers.aborted?.(unit, event.reason, info);
  }
}
