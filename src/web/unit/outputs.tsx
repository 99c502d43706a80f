import type { JSX } from 'preact';
import { useEffect, useMemo, useState } from 'preact/hooks';
import type { Contents } from '../../server/page/schemas.js';
import { count, fileSize } from '../format.js';
import { Pending } from '../parts/pending.js';
import { EXCERPT_BYTES, filePath, readExcerpt } from '../server/files.js';
import { usePolled } from '../server/polling.js';
import { DownloadButton } from './download-button.js';
import { imageTypeOf, readImage } from './images.js';

const OPEN_AT_FIRST = 12;
const LARGEST_IMAGE_BYTES = 20 * 2 ** 20;

interface FileProps {
  path: string;
  name: string;
  bytes: number;
  /** Differs when the file has to be read again. */
  version: string;
}

export function Outputs({ contents: { row, files, more } }: { contents: Contents }): JSX.Element {
  return (
    <section class="card" aria-label="Outputs">
      <h2>Outputs</h2>
      {files.length === 0 && <p class="quiet">There are no output files.</p>}
      <ul class="files">
        {files.map(({ name, bytes }, index) => (
          <Output
            key={name}
            file={{ path: filePath(row.name, name), name, bytes, version: `${bytes} ${row.updatedAt}` }}
            startsOpen={index < OPEN_AT_FIRST}
          />
        ))}
      </ul>
      {more && <p class="quiet">Only {count(files.length)} of the files are listed.</p>}
    </section>
  );
}

function Output({ file, startsOpen }: { file: FileProps; startsOpen: boolean }): JSX.Element {
  const [isOpen, setOpen] = useState(startsOpen);
  const type = imageTypeOf(file.name);
  return (
    <li>
      <div class="heading">
        <code>{file.name}</code>
        <span class="quiet">{fileSize(file.bytes)}</span>
        <button type="button" class="link" aria-expanded={isOpen} onClick={() => setOpen(!isOpen)}>
          {isOpen ? 'Hide' : 'Show'}
        </button>
        <DownloadButton path={file.path} name={file.name} />
      </div>
      {isOpen && file.bytes > 0 && (type ? <Picture {...file} type={type} /> : <Text {...file} />)}
    </li>
  );
}

function Text({ path, version }: FileProps): JSX.Element {
  const { data, error } = usePolled(version, (signal) => readExcerpt(path, 'start', signal), null);
  if (!data) return <Pending error={error} />;
  if (data.text.includes('\0')) return <p class="quiet">This file is not text.</p>;
  return (
    <>
      <pre class="text">{data.text}</pre>
      {data.bytes > EXCERPT_BYTES && <p class="quiet">These are the first {fileSize(EXCERPT_BYTES)}.</p>}
    </>
  );
}

function Picture({ path, name, bytes, version, type }: FileProps & { type: string }): JSX.Element {
  const isTooLarge = bytes > LARGEST_IMAGE_BYTES;
  const { data, error } = usePolled(
    version,
    async (signal) => (isTooLarge ? null : readImage(path, type, signal)),
    null,
  );
  const url = useMemo(() => data && URL.createObjectURL(data), [data]);
  const [broken, setBroken] = useState<string>();
  useEffect(() => () => void (url && URL.revokeObjectURL(url)), [url]);
  if (isTooLarge) return <p class="quiet">This image is too large to show here.</p>;
  if (error || (url && url === broken)) return <p class="quiet">This image cannot be shown.</p>;
  return url ? <img class="picture" src={url} alt={name} onError={() => setBroken(url)} /> : <Pending error={error} />;
}
