import type { Stats } from 'node:fs';
import type { FSWatcher } from 'chokidar';
import { loadChokidar } from './lazy.js';

/**
 * Calls `changed` soon after something happens in one of the paths, and returns a function that ends this. It is a
 * hint only, and callers poll as well: inotify may be exhausted, and sees no writes from other NFS hosts.
 */
export function watchPaths(paths: string[], changed: () => void, failed?: (error: unknown) => void): () => void {
  let watcher: FSWatcher | undefined;
  let stopped = false;
  loadChokidar()
    .then(({ watch }) => {
      if (stopped) return;
      // A directory's watch reports on the files in it, so they need none of their own.
      const ignored = (path: string, stats?: Stats): boolean => Boolean(stats?.isFile()) && !paths.includes(path);
      watcher = watch(paths, { ignored, ignoreInitial: true, depth: 0, atomic: false, followSymlinks: false });
      // chokidar holds a file's next `change` back for 50 ms; `raw` comes at once.
      watcher.on('raw', changed).on('all', changed).on('ready', changed);
      watcher.on('error', (error) => failed?.(error));
    })
    .catch((error: unknown) => failed?.(error));
  return () => {
    stopped = true;
    watcher?.close().catch(() => {});
  };
}
