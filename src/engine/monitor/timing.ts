// How often the monitor looks, and for how long.

export const TICK_MS = 200;
/** While no job executes, and nothing has happened for a few seconds. */
export const QUIET_TICK_MS = 500;
export const QUIET_AFTER_MS = 5000;
/** The time that each tick may spend on polling. */
export const BUDGET_MS = { executing: 10, live: 1, batches: 0.05 };
// In a flood of events, a round then serves several.
export const BETWEEN_ROUNDS_MS = 2;
