import type { Master } from '../../index.js';

const REMEDY =
  'Retries, postponed submits, dependent units and notifications wait until you run `dcapi supervise` or `dcapi wait`.';

export function describeSupervisor({ state, process }: Awaited<ReturnType<Master['supervisor']>>): string {
  switch (state) {
    case 'running':
      return `A supervisor is running, as ${process}.`;
    case 'starting':
      return 'A supervisor is about to start.';
    case 'unneeded':
      return 'No supervisor is running, and nothing needs one.';
    case 'missing':
      return `No supervisor is running. ${REMEDY}`;
    case 'held':
      return `No supervisor is running, because its job is held. ${REMEDY} \`dcapi doctor\` replaces the job.`;
    case 'off':
      return `No supervisor is running, because the config turns it off. ${REMEDY}`;
  }
}
