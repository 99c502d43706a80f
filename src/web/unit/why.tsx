import type { JSX } from 'preact';
import type { Status } from '../../index.js';
import type { StateWord } from '../../server/page/schemas.js';
import { Pending } from '../parts/pending.js';
import { usePolled } from '../server/polling.js';
import { getJson, unitPath } from '../server/request.js';

/** Explaining a queued unit costs calls to the scheduler and the collector. */
const PAUSE_MS = 60_000;

interface Answer {
  why: { text: string; advice: string | null };
}

export function Why({ status, word }: { status: Status; word: StateWord }): JSX.Element {
  const { name, attempt, reason, warnings } = status;
  const { data, error } = usePolled(
    JSON.stringify([word, attempt, reason]),
    (signal) => getJson<Answer>(`${unitPath(name)}/why`, signal),
    PAUSE_MS,
  );
  return (
    <section class={`card why ${word}`} aria-label="Why">
      {data ? <p>{data.why.text}</p> : <Pending error={error} />}
      {data?.why.advice && (
        <p class="quiet">
          {data.why.advice.split('`').map((part, index) => (index % 2 ? <code key={part}>{part}</code> : part))}
        </p>
      )}
      {status.superseded && <p>This unit is superseded: a newer version has taken its place.</p>}
      {warnings.map((warning) => (
        <p key={warning}>{warning}</p>
      ))}
    </section>
  );
}
