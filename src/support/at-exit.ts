// One listener serves all callers, because Node warns about more than ten.
const hooks = new Set<() => void>();

/** Calls `hook` when the process exits, unless a signal kills it. Returns a function that takes the hook off. */
export function atExit(hook: () => void): () => void {
  if (hooks.size === 0) process.on('exit', runHooks);
  hooks.add(hook);
  return () => {
    if (hooks.delete(hook) && hooks.size === 0) process.off('exit', runHooks);
  };
}

function runHooks(): void {
  for (const hook of hooks) hook();
}
