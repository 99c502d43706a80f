// The soak's units come in rounds: 16 get jobs of their own, 16 ask for bundles of a fixed size, and 24 for automatic
// ones, which is three for each slot.
const ROUND = 56;

/** Units share a bundle only if they have the same tag and are submitted together. */
function groupOf(n) {
  const first = n - (n % ROUND);
  const size = 2 + ((first / ROUND + 3) % 7);
  if (n < first + 8) return { end: first + 8, tag: `first${first}`, bundle: size };
  if (n < first + 24) {
    const after = n % 8 >= 6 ? [`t${n - 1}`, n === first + 23 ? `first${first}` : `t${n - 5}`] : [];
    return { end: n + 1, tag: `t${n}`, after };
  }
  if (n < first + 32) return { end: first + 32, tag: `second${first}`, bundle: 10 - size, after: [`t${first + 9}`] };
  // Some rounds have run times to go by, and some have none.
  return { end: first + ROUND, tag: `auto${first - (first % (2 * ROUND))}`, bundle: 'auto' };
}

/** Where a submit that includes this unit may end. */
export const endOfGroup = (n) => groupOf(n).end;

export const exitCodeOf = (n) => (n % 11 === 0 ? 3 : 0);

export function specOf(n, ledger) {
  const { end: _, ...group } = groupOf(n);
  const steps = group.bundle === 'auto' ? Number(n % 4 === 0) * 2 : n % 5 === 0 ? 8 : n % 3;
  return {
    ...group,
    key: `u${n}`,
    executable: `${import.meta.dirname}/job.sh`,
    args: [ledger, `u${n}`, String(steps), String(exitCodeOf(n))],
    outputs: ['out'],
    retries: n % 2,
  };
}
