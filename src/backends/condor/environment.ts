// apptainer runs each variable through a shell when HTCondor starts it, and a site may put any job into an image. So
// the characters that a shell acts on inside double quotes travel in the plan, and the plan is encoded.
import { needsOwnProcess } from '../../launcher/plan.js';
import type { StoredSpec } from '../../model/schema.js';
import { shellWord } from '../../support/shell.js';

/** dc_decode in launcher.sh has the same letters. */
const LETTERS: Record<string, string> = { '%': 'p', $: 'd', '`': 't', '\\': 'b', "'": 'q' };

export function survivesApptainer(text: string): boolean {
  return !/[$`\\]/.test(text);
}

export function encodePlan(code: string): string {
  if (survivesApptainer(code)) return code;
  return `dc_decode '${code.replace(/[%$`\\']/g, (character) => `%${LETTERS[character]}`)}'`;
}

/** The spec's variables that HTCondor can set, and steps for the start of the plan that set the others. */
export function splitVariables(spec: StoredSpec): { variables: [string, string][]; steps: string[] } {
  const steps = spec.env.flatMap(([name, value]) => {
    // The plan already has the variables that a shell cannot set.
    if (survivesApptainer(value) || needsOwnProcess({ ...spec, env: [[name, value]] })) return [];
    return `${name === 'PATH' ? 'dc_path' : `export ${name}`}=${shellWord(value)}`;
  });
  return { variables: spec.env.filter(([, value]) => survivesApptainer(value)), steps };
}
