// The limits that docs/serve.md states. The config has the others.
export const LIMITS = {
  bodyBytes: 8 * 2 ** 20,
  specs: 10_000,
  defaultPage: 1000,
  largestPage: 10_000,
  uploadsAtOnce: 64,
  uploadsKept: 10_000,
  streamsOfOwner: 32,
  connections: 1000,
  /** For a connection on which nothing moves. */
  idleMs: 120_000,
  heartbeatMs: 10_000,
  /** How long `suspend` waits for the client's answer. */
  suspendMs: 5000,
};
