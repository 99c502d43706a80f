import { oneLine } from '../../support/log-format.js';
import { canonical, type Line } from './commands.js';
import type { Description } from './describe.js';

// Commands that HTCondor reads once for a cluster, or that it builds the requirements from.
const PER_CLUSTER =
  /^(universe|accounting_group.*|my\.acc(oun)?t.*|nice_user|requirements|requestgpus|require_gpus|getenv|.*_image|transfer_container|my\.singularityimage|grid_resource|(max_)?retr.*|success_exit_code|machine_count)$/;

function render(lines: Line[]): string {
  return lines.map(({ key, value }) => (key ? `${key} = ${value}\n` : `${value}\n`)).join('');
}

/** The unit's own submit file, which works by itself. */
export function submitFile(name: string, { lines }: Description): string {
  return `# Work unit ${oneLine(name).replace(/[\\\s]+$/, '')}\n${render(lines)}queue\n`;
}

/** Job 0 leaks into the others of its cluster: a command that they lack, and every variable. So these must agree. */
export function groupOf({ lines }: Description, variables: string[]): string {
  const commands = lines.map(({ key, value }) => (key && PER_CLUSTER.test(canonical(key)) ? `${key}=${value}` : key));
  return `${commands.join('\n')}\n${variables.toSorted().join()}`;
}

/**
 * One file for the jobs of one group. What differs is an indexed macro, the one form that all versions of
 * `condor_submit` take without a warning.
 */
export function batchFile(jobs: Description[], extra: Line[]): string {
  const macros: string[] = [];
  const lines = (jobs[0]?.lines ?? []).map(({ key, value }, column) => {
    if (!key || jobs.every((job) => job.lines[column]?.value === value)) return { key, value };
    for (const [row, job] of jobs.entries()) macros.push(`dcapi${column}_${row} = ${job.lines[column]?.value}\n`);
    return { key, value: `$(dcapi${column}_$(Step))` };
  });
  return `${macros.join('')}${render([...lines, ...extra])}queue ${jobs.length}\n`;
}
