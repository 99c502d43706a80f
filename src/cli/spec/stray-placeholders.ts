// Catches `{seed}` in a command that is not a sweep. Only clear cases count, since braces mean much else in scripts.
import fs from 'node:fs';
import path from 'node:path';
import { badUsage } from '../exit.js';
import { type SpecOptions, UNIT_OPTIONS } from './options.js';

/** A word that is a plain value, a path or an option, once its placeholders are filled. */
const PLAIN_WORD = /^(?:[\p{L}\p{N}_./=:+-]|\{[\p{L}_][\p{L}\p{N}_-]*\}|\{\{[\p{L}_][\p{L}\p{N}_-]*\}\})+$/u;
/** Programs in whose own arguments `{print}` or `{name}` is usual. */
const USES_BRACES = /^([gmn]?awk|g?sed|[jy]q|xargs|parallel|find|fd|perl|snakemake|hyperfine)$/;

/** Returns the command and options with `{{name}}` as `{name}`, wherever `{name}` would have been refused. */
export function checkStrayPlaceholders(command: string[], options: SpecOptions): [string[], SpecOptions] {
  const program = command.findIndex((word) => USES_BRACES.test(path.basename(word)));
  const words = command.map((word, index) => (program >= 0 && index > program ? word : check(word)));
  const checked = UNIT_OPTIONS.flatMap((name) => {
    const value = options[name];
    // A variable may well hold a template for the job, such as LOG_FORMAT={message}.
    if (value === undefined || name === 'env' || name === 'condor') return [];
    return [[name, Array.isArray(value) ? value.map(check) : check(value)]];
  });
  return [words, { ...options, ...Object.fromEntries(checked) }];
}

function check(word: string): string {
  if (!word.includes('{') || !PLAIN_WORD.test(word)) return word;
  if (fs.existsSync(word) || fs.existsSync(word.slice(word.indexOf('=') + 1))) return word;
  return word.replace(/\{(\{[^{}]+\})\}|\{([^{}]+)\}/g, (_, text: string | undefined, name: string) => {
    return (
      text ??
      badUsage(
        `Nothing gives {${name}} a value. Add --grid ${name}=1,2,3, --each TABLE or --each-file GLOB before the command. For the text {${name}}, write {{${name}}}.`,
      )
    );
  });
}
