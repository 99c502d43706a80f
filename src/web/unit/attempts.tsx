import type { JSX } from 'preact';
import type { AttemptDetails } from '../../index.js';
import type { StateWord } from '../../server/page/schemas.js';
import { dateAndTime, memorySize, runTime } from '../format.js';
import { State } from '../parts/state.js';

const TITLES = ['Attempt', 'State', 'Started by', 'Started', 'Run time', 'Memory', 'Job', 'Host', 'Note'];

/** `current` is the unit's own state, which is that of a running attempt. */
export function Attempts({ attempts, current }: { attempts: AttemptDetails[]; current: StateWord }): JSX.Element {
  return (
    <section class="card" aria-label="Attempts">
      <h2>Attempts</h2>
      <div class="scrolls">
        <table>
          <thead>
            <tr>
              {TITLES.map((title) => (
                <th key={title} scope="col">
                  {title}
                </th>
              ))}
            </tr>
          </thead>
          <tbody>
            {attempts.map(({ number, state, ok, cause, startedAt, usage, jobId, reason, holds }) => (
              <tr key={number}>
                <td>{number}</td>
                <td>
                  <State word={state === 'running' ? current : state !== 'finished' ? state : ok ? 'ok' : 'failed'} />
                </td>
                <td>{cause === 'retries' ? 'automatic retry' : cause}</td>
                <td>{dateAndTime(startedAt)}</td>
                <td>{usage && state !== 'running' ? runTime(usage.wallSeconds) : ''}</td>
                <td>{usage?.peakMemoryMb ? memorySize(usage.peakMemoryMb) : ''}</td>
                <td>{jobId}</td>
                <td>{usage?.host}</td>
                <td class="quiet wraps">
                  {[reason, ...holds.map((hold) => `Held: ${hold.reason}`)].filter(Boolean).join(' ')}
                </td>
              </tr>
            ))}
          </tbody>
        </table>
      </div>
    </section>
  );
}
