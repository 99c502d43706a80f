// Streams an open file, or a range of it, in a form that no browser runs.
import type { FileHandle } from 'node:fs/promises';
import path from 'node:path';
import type { FastifyReply, FastifyRequest } from 'fastify';
import parseRange from 'range-parser';
import { Refusal } from '../errors.js';

// SVG and HTML can hold script, so they go out as plain bytes like every other file.
const TYPES: Record<string, string> = {
  '.png': 'image/png',
  '.jpg': 'image/jpeg',
  '.jpeg': 'image/jpeg',
  '.gif': 'image/gif',
  '.webp': 'image/webp',
  '.txt': 'text/plain; charset=utf-8',
};
const CHUNK_BYTES = 2 ** 18;

/** Closes the file. */
export async function sendFile(
  request: FastifyRequest,
  reply: FastifyReply,
  file: FileHandle,
  name: string,
): Promise<void> {
  try {
    const { size, mtimeMs, ino } = await file.stat();
    const etag = `"${ino}-${size}-${mtimeMs}"`;
    const range = (request.headers['if-range'] ?? etag) === etag ? rangeOf(request, reply, size) : undefined;
    const { start, end } = range ?? { start: 0, end: size - 1 };
    reply.hijack().raw.writeHead(range ? 206 : 200, {
      ...(reply.getHeaders() as Record<string, string>),
      ...(range && { 'content-range': `bytes ${start}-${end}/${size}` }),
      'content-length': end - start + 1,
      'content-type': TYPES[path.extname(name).toLowerCase()] ?? 'application/octet-stream',
      'content-disposition': `attachment; filename*=UTF-8''${encodeName(path.basename(name))}`,
      'accept-ranges': 'bytes',
      etag,
    });
    const isWhole = request.method === 'HEAD' || (await copy(file, reply, start, end + 1).catch(() => false));
    if (isWhole) reply.raw.end();
    else reply.raw.destroy();
  } finally {
    await file.close();
  }
}

/** A malformed range, or several, may be answered with the whole file. */
function rangeOf({ headers }: FastifyRequest, reply: FastifyReply, size: number): parseRange.Range | undefined {
  // The last N bytes of a shorter file are all of it.
  const header = headers.range?.replace(/^bytes=-(\d+)$/, (all, last) => (Number(last) > size ? 'bytes=0-' : all));
  const ranges = header?.startsWith('bytes=') ? parseRange(size, header, { combine: true }) : -2;
  if (ranges !== -1) return ranges !== -2 && ranges.length === 1 ? ranges[0] : undefined;
  reply.header('content-range', `bytes */${size}`);
  throw new Refusal('BAD_RANGE', `The file has ${size} bytes.`);
}

/** One buffer serves the whole file, where a read stream would leave tens of megabytes to the garbage collector. */
async function copy(file: FileHandle, { raw }: FastifyReply, from: number, to: number): Promise<boolean> {
  const buffer = Buffer.allocUnsafe(Math.min(CHUNK_BYTES, to - from));
  let written = (): void => {};
  raw.once('close', () => written());
  for (let position = from; position < to; ) {
    const { bytesRead } = await file.read(buffer, 0, Math.min(buffer.length, to - position), position);
    if (bytesRead === 0 || raw.destroyed) return false;
    await new Promise<void>((resolve) => {
      written = resolve;
      raw.write(buffer.subarray(0, bytesRead), () => resolve());
    });
    position += bytesRead;
  }
  return true;
}

function encodeName(name: string): string {
  return encodeURIComponent(name).replace(/['()*]/g, (character) => `%${character.charCodeAt(0).toString(16)}`);
}
