// Uploaded inputs are plain files, in a folder for each owner. A unit takes its own snapshot, so they can expire.
import { createHash, randomUUID } from 'node:crypto';
import fs from 'node:fs';
import type { Master } from '../index.js';
import { listDir, lstat, unlink } from '../support/files.js';
import { Refusal } from './errors.js';
import { LIMITS } from './limits.js';

export interface Upload {
  upload: string;
  bytes: number;
  expiresAt: string;
}

/** What an owner has stored or is sending. It is kept only while they are sending. */
interface Account {
  bytes: number;
  files: number;
  sending: number;
}

const ID = /^[0-9a-f-]{36}$/;

export class Uploads {
  readonly #accounts = new Map<string, Account>();
  readonly #dir: string;
  readonly #keepMs: number;
  #sending = 0;

  constructor(private readonly master: Master) {
    this.#dir = `${master.dir}/uploads`;
    this.#keepMs = master.config.setting('ServeKeepUploads') * 1000;
  }

  /** `announced` is the size that the request states, or 0. */
  async add(owner: string | undefined, announced: number, body: AsyncIterable<Buffer>): Promise<Upload> {
    const folder = this.#folderOf(owner);
    const account = this.#accounts.get(folder) ?? accountOf(folder);
    if (this.#sending >= LIMITS.uploadsAtOnce)
      throw new Refusal('TOO_MANY', `The server takes ${LIMITS.uploadsAtOnce} uploads at once. Try again soon.`);
    if (account.files >= LIMITS.uploadsKept)
      throw new Refusal('TOO_LARGE', `An owner may keep ${LIMITS.uploadsKept} uploads. Delete some.`);
    let reserved = 0;
    const reserve = (bytes: number): void => {
      if (bytes <= reserved) return;
      this.#checkSize(bytes, account.bytes - reserved + bytes);
      account.bytes += bytes - reserved;
      reserved = bytes;
    };
    reserve(announced);
    this.#accounts.set(folder, account);
    account.files += 1;
    account.sending += 1;
    this.#sending += 1;
    try {
      const upload = randomUUID();
      const bytes = await receive(folder, upload, body, reserve);
      return { upload, bytes, expiresAt: new Date(Date.now() + this.#keepMs).toISOString() };
    } catch (error) {
      account.bytes -= reserved;
      account.files -= 1;
      throw error;
    } finally {
      this.#sending -= 1;
      account.sending -= 1;
      if (account.sending === 0) this.#accounts.delete(folder);
    }
  }

  /** Says the same of another owner's upload as of one that does not exist. */
  pathOf(owner: string | undefined, id: string): string {
    const file = `${this.#folderOf(owner)}/${id}`;
    if (ID.test(id) && lstat(file)?.isFile()) return file;
    throw new Refusal('NOT_FOUND', `There is no upload ${JSON.stringify(id.slice(0, 50))}. It may have expired.`);
  }

  remove(owner: string | undefined, id: string): void {
    const file = this.pathOf(owner, id);
    const account = this.#accounts.get(this.#folderOf(owner));
    if (account) Object.assign(account, { bytes: account.bytes - (lstat(file)?.size ?? 0), files: account.files - 1 });
    unlink(file);
  }

  /** Also deletes the parts that a killed server left. One that is still arriving has been written to lately. */
  async removeExpired(): Promise<void> {
    for (const folder of listDir(this.#dir).map((name) => `${this.#dir}/${name}`)) {
      for (const name of listDir(folder)) {
        const stats = await fs.promises.lstat(`${folder}/${name}`).catch(() => undefined);
        const keepMs = ID.test(name) ? this.#keepMs : 2 * LIMITS.idleMs;
        if (stats && Date.now() - stats.mtimeMs > keepMs) unlink(`${folder}/${name}`);
      }
      if (!this.#accounts.has(folder) && listDir(folder).length === 0) fs.rmdirSync(folder);
    }
  }

  #checkSize(bytes: number, total: number): void {
    const { config } = this.master;
    const [most, quota] = [config.setting('ServeMaxUpload'), config.setting('ServeUploadQuota')];
    if (bytes > most) throw new Refusal('TOO_LARGE', `An upload may have ${most} bytes.`);
    if (total > quota)
      throw new Refusal('TOO_LARGE', `An owner's uploads may have ${quota} bytes in all. Delete some.`);
  }

  #folderOf(owner: string | undefined): string {
    return `${this.#dir}/${owner === undefined ? 'operator' : createHash('sha256').update(owner).digest('hex')}`;
  }
}

function accountOf(folder: string): Account {
  const sizes = listDir(folder).map((name) => lstat(`${folder}/${name}`)?.size ?? 0);
  return { bytes: sizes.reduce((sum, size) => sum + size, 0), files: sizes.length, sending: 0 };
}

/** The file gets its name only when it is whole. */
async function receive(
  folder: string,
  id: string,
  body: AsyncIterable<Buffer>,
  reserve: (bytes: number) => void,
): Promise<number> {
  const part = `${folder}/${id}.part`;
  let bytes = 0;
  async function* counted(): AsyncGenerator<Buffer> {
    for await (const chunk of body) {
      bytes += chunk.length;
      reserve(bytes);
      yield chunk;
    }
  }
  // The instance's own directory keeps its usual mode.
  await fs.promises.mkdir(folder, { recursive: true });
  await fs.promises.chmod(folder, 0o700);
  try {
    await fs.promises.writeFile(part, counted(), { flag: 'wx', mode: 0o644, flush: true });
    await fs.promises.rename(part, `${folder}/${id}`);
    return bytes;
  } finally {
    unlink(part);
  }
}
