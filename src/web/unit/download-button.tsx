import type { JSX } from 'preact';
import { useState } from 'preact/hooks';
import { messageOf } from '../format.js';
import { download } from '../server/files.js';

export function DownloadButton({ path, name }: { path: string; name: string }): JSX.Element {
  const [isBusy, setBusy] = useState(false);
  const [problem, setProblem] = useState<string>();
  const start = (): void => {
    if (isBusy) return;
    setBusy(true);
    setProblem(undefined);
    download(path, name)
      .catch((error: unknown) => setProblem(messageOf(error)))
      .finally(() => setBusy(false));
  };
  return (
    <>
      <button type="button" class="link push" aria-label={`Download ${name}`} onClick={start}>
        {isBusy ? 'Downloading…' : 'Download'}
      </button>
      {problem && <span role="alert">{problem}</span>}
    </>
  );
}
