// Reads the file of `--spec`. The library checks each spec.
import type { Spec } from '../../index.js';
import { parseJsonLines, readInput, sourceName } from '../input.js';
import { Specs } from './spec-list.js';

export async function readSpecFile(file: string, signal?: AbortSignal): Promise<Specs> {
  const lines = parseJsonLines(await readInput(file, signal), file);
  const specs = lines.map(({ value }) => value as Spec);
  return new Specs(
    specs,
    specs.every((spec) => spec?.key),
    (index) => lines[index] && `${sourceName(file)}:${lines[index].line}`,
  );
}
