import type { JSX } from 'preact';
import type { StateWord } from '../../server/page/schemas.js';

export function State({ word }: { word: StateWord }): JSX.Element {
  return <span class={`state ${word}`}>{word}</span>;
}

export { STATE_WORDS } from '../../campaigns/state-words.js';
