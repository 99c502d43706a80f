// Packages that take longer to load than a short command takes to run.
import type * as Chokidar from 'chokidar';
import type * as Execa from 'execa';
import type FsExtra from 'fs-extra';

function once<T>(load: () => Promise<T>): () => Promise<T> {
  let loaded: Promise<T> | undefined;
  return () => {
    loaded ??= load();
    return loaded;
  };
}

export const loadChokidar: () => Promise<typeof Chokidar> = once(() => import('chokidar'));
export const loadExeca: () => Promise<typeof Execa> = once(() => import('execa'));
export const loadFsExtra: () => Promise<typeof FsExtra> = once(async () => (await import('fs-extra')).default);
