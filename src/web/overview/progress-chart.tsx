import type { JSX } from 'preact';
import type { Progress } from '../../server/page/schemas.js';
import { count, dateAndTime, duration } from '../format.js';

export function ProgressChart({ progress, total }: { progress: Progress; total: number }): JSX.Element {
  const { start, end, ok, failed } = progress;
  const ended = ok.map((units, index) => units + (failed[index] ?? 0));
  const steps = ok.length - 1;
  const top = Math.max(total, ...ended);
  const line = (values: number[]): string[] => values.map((units, index) => `${index},${top - units}`);
  const span = duration((Date.parse(end) - Date.parse(start)) / 1000);
  return (
    <figure class="chart">
      <h3>Units ended over time</h3>
      <div class="plot">
        <div class="axis upright">
          <span>{count(top)}</span>
          <span>0</span>
        </div>
        <svg
          viewBox={`0 0 ${steps} ${top}`}
          preserveAspectRatio="none"
          role="img"
          aria-label={`${ok.at(-1)} succeeded and ${failed.at(-1)} failed in ${span}`}
        >
          <polygon class="failed" points={[...line(ended), ...line(ok).reverse()].join(' ')} />
          <polygon class="ok" points={`0,${top} ${line(ok).join(' ')} ${steps},${top}`} />
          <polyline class="ok" points={line(ok).join(' ')} />
        </svg>
        <div class="axis level">
          <span>{dateAndTime(start)}</span>
          <span>{span} later</span>
        </div>
      </div>
    </figure>
  );
}
