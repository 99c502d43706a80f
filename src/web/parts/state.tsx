import type { JSX } from 'preact';
import type { StateWord } from '../../server/page/schemas.js';

export function State({ word }: { word: StateWord }): JSX.Element {
  return <span class={`state ${word}`}>{word}</span>;
}

/** In the order in which bars and menus show them. */
export const STATE_WORDS: StateWord[] = [
  'ok',
  'failed',
  'aborted',
  'held',
  'suspended',
  'suspending',
  'executing',
  'queued',
  'submitting',
  'waiting',
  'ready',
  'unknown',
];
