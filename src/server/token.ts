import { randomBytes } from 'node:crypto';
import fs from 'node:fs';
import { hasErrno, messageOf } from '../errors.js';
import { DcapiError } from '../index.js';

/** A new token, or the one in `file`. A missing file is made. */
export function loadToken(file: string | undefined): string {
  const fresh = randomBytes(32).toString('hex');
  if (file === undefined) return fresh;
  try {
    fs.writeFileSync(file, `${fresh}\n`, { flag: 'wx', mode: 0o600, flush: true });
    return fresh;
  } catch (cause) {
    if (!hasErrno(cause, 'EEXIST'))
      throw new DcapiError('BAD_ARGUMENT', `Cannot make the token file: ${messageOf(cause)}`, { cause });
  }
  const token = fs.readFileSync(file, 'utf8').trim();
  if (/^[!-~]+$/.test(token)) return token;
  throw new DcapiError('BAD_ARGUMENT', `${file} must hold one word of ASCII text. Delete it to get a new token.`);
}
