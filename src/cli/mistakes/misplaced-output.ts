// Looks in a job's directory for a missing output that the job wrote to another folder.
import fs from 'node:fs';
import path from 'node:path';
import type { Details, Result } from '../../index.js';
import { isGlob } from '../../model/paths.js';
import { globPattern } from '../../results/glob.js';
import { safeLine, shellWord } from '../output/text.js';
import type { Mistake } from './mistakes.js';

const MOST_ENTRIES = 10_000;

/** The launcher has dropped the files that the job left untouched. With file transfer, only outputs have come back. */
export function misplacedOutput(result: Result, { inputs }: Details): Mistake | undefined {
  const written = filesIn(path.dirname(result.stdout)).filter(
    (file) =>
      !Object.hasOwn(result.outputs, file) &&
      !inputs.some(({ name, alsoAt }) => [name, alsoAt].some((place) => place && `${file}/`.startsWith(`${place}/`))),
  );
  for (const output of result.missingOutputs) {
    const base = path.basename(output);
    const pattern = globPattern(base);
    // A pattern such as * says nothing about which file was meant.
    const found = /^[*?]+$/.test(base) ? undefined : written.find((file) => pattern.test(path.basename(file)));
    const right = found && isGlob(base) ? path.join(path.dirname(found), base) : found;
    if (!found || !right || right === output) continue;
    return {
      text: safeLine(`The job wrote ${found}, but the output is declared as ${output}.`),
      fix: safeLine(`Run the command again with \`--out ${shellWord(right)}\` in its place.`),
    };
  }
  return undefined;
}

/** Files and folders, the nearest first. */
function filesIn(root: string): string[] {
  const names: string[] = [];
  const folders = ['.'];
  for (const folder of folders) {
    if (names.length > MOST_ENTRIES) break;
    for (const entry of entriesIn(path.join(root, folder))) {
      if (/^(?:\.dcapi|_dcapi_|dc_std)/.test(entry.name)) continue;
      names.push(path.join(folder, entry.name));
      if (entry.isDirectory()) folders.push(path.join(folder, entry.name));
    }
  }
  return names;
}

function entriesIn(dir: string): fs.Dirent[] {
  try {
    return fs.readdirSync(dir, { withFileTypes: true });
  } catch {
    return [];
  }
}
