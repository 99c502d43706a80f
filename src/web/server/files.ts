// A unit's files need the token, so they are fetched rather than linked to.
import { queryOf } from '../view.js';
import { Refusal, request, unitPath } from './request.js';

export const EXCERPT_BYTES = 64 * 1024;
const DOWNLOAD_START_MS = 60_000;

export interface Excerpt {
  text: string;
  /** Of the whole file. */
  bytes: number;
}

export function filePath(unit: string, file: string, attempt?: number): string {
  const steps = file.split('/').map(encodeURIComponent);
  return `${unitPath(unit)}/files/${steps.join('/')}${queryOf({ attempt: attempt?.toString() })}`;
}

export async function readExcerpt(path: string, part: 'start' | 'end', signal: AbortSignal): Promise<Excerpt> {
  const range = part === 'start' ? `bytes=0-${EXCERPT_BYTES - 1}` : `bytes=-${EXCERPT_BYTES}`;
  try {
    const response = await request(path, { headers: { Range: range }, signal });
    const text = await response.text();
    return { text, bytes: Number(response.headers.get('Content-Range')?.split('/')[1] ?? text.length) };
  } catch (error) {
    // A log is missing until its job starts, and an empty file has no range.
    if (error instanceof Refusal && [404, 416].includes(error.status)) return { text: '', bytes: 0 };
    throw error;
  }
}

/** A blob's URL has the page's origin, so its type is the page's choice and never the file's. */
export async function readBlob(path: string, type: string, signal: AbortSignal | null = null): Promise<Blob> {
  return new Blob([await (await request(path, { signal })).blob()], { type });
}

export async function download(path: string, name: string): Promise<void> {
  const href = URL.createObjectURL(await readBlob(path, 'application/octet-stream'));
  Object.assign(document.createElement('a'), { href, download: name.split('/').at(-1) }).click();
  setTimeout(() => URL.revokeObjectURL(href), DOWNLOAD_START_MS);
}
