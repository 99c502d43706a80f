// What can be done to units, in which states, and when that loses work.
import type { Row, StateWord } from '../../server/page/schemas.js';
import { count } from '../format.js';

export type Target = Pick<Row, 'id' | 'name' | 'state'>;

export interface Action {
  label: string;
  /** The end of the route. */
  verb: 'retry' | 'release' | 'suspend' | 'resume' | 'cancel';
  body?: object;
  /** As in "Retried 3 units." */
  done: string;
  states: StateWord[];
  /** A text here makes the page ask first. */
  warning?(targets: Target[]): string | undefined;
}

const UNDER_WAY: StateWord[] = ['waiting', 'submitting', 'queued', 'executing', 'held'];

export const ACTIONS: Action[] = [
  {
    label: 'Retry',
    verb: 'retry',
    done: 'Retried',
    states: ['failed', 'aborted', 'held'],
    warning(targets) {
      const held = targets.filter(({ state }) => state === 'held').length;
      if (held === 0) return undefined;
      const which = targets.length > 1 ? `${count(held)} of them ${held === 1 ? 'is' : 'are'} held. ` : '';
      return `${which}A held unit starts over and loses its work so far. Release lets it continue instead.`;
    },
  },
  { label: 'Release', verb: 'release', done: 'Released', states: ['held'] },
  { label: 'Suspend', verb: 'suspend', done: 'Asked to suspend', states: UNDER_WAY },
  {
    label: 'Force suspend',
    verb: 'suspend',
    body: { force: true },
    done: 'Suspended',
    states: ['executing', 'suspending'],
    warning: () => 'A job is evicted at once, and loses the work since its last checkpoint.',
  },
  { label: 'Resume', verb: 'resume', done: 'Resumed', states: ['suspended'] },
  {
    label: 'Cancel',
    verb: 'cancel',
    done: 'Cancelled',
    states: [...UNDER_WAY, 'suspending', 'suspended', 'ready'],
    warning: () =>
      'A cancelled unit ends without a result and loses its work so far. A retry starts it from the beginning.',
  },
];
