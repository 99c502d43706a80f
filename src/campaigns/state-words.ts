/** In the order in which summaries, bars and menus show them. */
export const STATE_WORDS = [
  'ok',
  'failed',
  'aborted',
  'held',
  'suspended',
  'suspending',
  'executing',
  'queued',
  'submitting',
  'waiting',
  'ready',
  'unknown',
] as const;
