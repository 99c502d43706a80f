// A file that only saves time. It starts with a checksum, so one that is damaged counts as missing.
import fs from 'node:fs';
import { crc32 } from 'node:zlib';
import { replaceFile } from '../support/files.js';

const CHECKSUM_LENGTH = 8;

export function readCacheFile(file: string): string | undefined {
  let bytes: Buffer;
  try {
    bytes = fs.readFileSync(file);
  } catch {
    return undefined;
  }
  const body = bytes.subarray(CHECKSUM_LENGTH);
  return body.length > 0 && bytes.toString('latin1', 0, CHECKSUM_LENGTH) === checksum(body)
    ? body.toString()
    : undefined;
}

export function writeCacheFile(file: string, body: string, temporary: string): void {
  replaceFile(file, checksum(body) + body, temporary);
}

function checksum(body: string | Buffer): string {
  return crc32(body).toString(16).padStart(CHECKSUM_LENGTH, '0');
}
