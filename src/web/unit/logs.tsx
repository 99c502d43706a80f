import type { JSX } from 'preact';
import { useLayoutEffect, useRef } from 'preact/hooks';
import type { AttemptDetails } from '../../index.js';
import { fileSize } from '../format.js';
import { Pending } from '../parts/pending.js';
import { EXCERPT_BYTES, filePath, readExcerpt } from '../server/files.js';
import { usePolled } from '../server/polling.js';
import { changeView, type Params } from '../view.js';
import { DownloadButton } from './download-button.js';

const LIVE_PAUSE_MS = 1000;

export function Logs(props: { name: string; attempts: AttemptDetails[]; params: Params }): JSX.Element | null {
  const { name, attempts, params } = props;
  const attempt = attempts[Number(params.attempt) - 1] ?? attempts.at(-1);
  if (!attempt) return null;
  const hasFailed = attempt.state === 'finished' && !attempt.ok;
  const stream = (params.log ?? (hasFailed ? 'stderr' : 'stdout')) === 'stderr' ? 'stderr' : 'stdout';
  // This name means the stream even if the unit has an output called `stdout`.
  const path = filePath(name, `dc_${stream}.txt`, attempt.number);
  return (
    <section class="card" aria-label="Logs">
      <div class="toolbar">
        <h2>Logs</h2>
        <span class="buttons">
          {['stdout', 'stderr'].map((log) => (
            <button
              key={log}
              type="button"
              aria-pressed={log === stream}
              onClick={() => changeView({ log }, 'replace')}
            >
              {log}
            </button>
          ))}
          {attempts.length > 1 && (
            <select
              aria-label="Attempt"
              value={attempt.number}
              onChange={({ currentTarget: { value } }) =>
                changeView({ attempt: Number(value) === attempts.length ? undefined : value }, 'replace')
              }
            >
              {attempts.map(({ number }) => (
                <option key={number} value={number}>{`Attempt ${number}`}</option>
              ))}
            </select>
          )}
        </span>
        <DownloadButton path={path} name={`${stream}.txt`} />
      </div>
      <Log key={path} path={path} isLive={attempt.state === 'running'} />
    </section>
  );
}

/** It follows the end of the log, unless the reader has scrolled away from there. */
function Log({ path, isLive }: { path: string; isLive: boolean }): JSX.Element {
  const { data, error } = usePolled(path, (signal) => readExcerpt(path, 'end', signal), isLive ? LIVE_PAUSE_MS : null);
  const box = useRef<HTMLPreElement>(null);
  const isAtEnd = useRef(true);
  useLayoutEffect(() => {
    if (isAtEnd.current) box.current?.scrollTo(0, box.current.scrollHeight);
  }, [data?.text]);
  if (!data) return <Pending error={error} />;
  if (data.bytes === 0) return <p class="quiet">{isLive ? 'Nothing has been written yet.' : 'Nothing was written.'}</p>;
  return (
    <>
      {data.bytes > EXCERPT_BYTES && (
        <p class="quiet">{`These are the last ${fileSize(EXCERPT_BYTES)} of ${fileSize(data.bytes)}.`}</p>
      )}
      <pre
        ref={box}
        class="text"
        onScroll={({ currentTarget: { scrollTop, clientHeight, scrollHeight } }) => {
          isAtEnd.current = scrollHeight - scrollTop - clientHeight < 8;
        }}
      >
        {asOnTerminal(data.text)}
      </pre>
    </>
  );
}

/** Drops colour codes, and the states of a progress bar that were written over. */
function asOnTerminal(text: string): string {
  const lines = text.replace(/\x1b\[[\d;?]*[A-Za-z]/g, '').split('\n');
  return lines.map((line) => line.split('\r').findLast(Boolean) ?? '').join('\n');
}
