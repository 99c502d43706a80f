import type { JSX } from 'preact';

const NEARLY_ALL = 0.9;

interface Props {
  label: string;
  used: number | null;
  limit: number | null;
  /** What the limit is, as in "2 GB requested". */
  limitWord: string;
  format(value: number): string;
}

export function Meter({ label, used, limit, limitWord, format }: Props): JSX.Element {
  const share = used !== null && limit ? used / limit : null;
  return (
    <div class="meter">
      <h3>{label}</h3>
      <p>
        <strong>{used === null ? '–' : format(used)}</strong>
        {limit ? <span class="quiet">{` of ${format(limit)} ${limitWord}`}</span> : null}
      </p>
      {share !== null && (
        <div class="bar thin" aria-hidden="true">
          <span class={share > NEARLY_ALL ? 'held' : 'executing'} style={{ width: `${Math.min(1, share) * 100}%` }} />
        </div>
      )}
    </div>
  );
}
