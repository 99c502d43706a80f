// Reads the file of `--spec`. The library checks each spec.
import type { Spec } from '../../index.js';
import { withoutFence } from '../../support/fence.js';
import { parseJsonLines, readInput, sourceName } from '../input.js';
import { Specs } from './spec-list.js';

export async function readSpecFile(file: string, signal?: AbortSignal): Promise<Specs> {
  const text = withoutFence(await readInput(file, signal));
  const source = sourceName(file);
  const items =
    parseDocument(text)?.map((value, index) => ({ value, origin: `${source}, spec ${index + 1}` })) ??
    parseJsonLines(text, file).map(({ value, line }) => ({ value, origin: `${source}:${line}` }));
  const specs = items.map(({ value }) => value as Spec);
  return new Specs(
    specs,
    specs.every((spec) => spec?.key) || specs.some((spec) => spec?.after !== undefined),
    (index) => items[index]?.origin,
  );
}

/** The specs of one JSON array, or the one spec that is spread over several lines. Undefined for JSON Lines. */
function parseDocument(text: string): unknown[] | undefined {
  try {
    const value: unknown = JSON.parse(text);
    if (Array.isArray(value)) return value;
    return text.trim().includes('\n') ? [value] : undefined;
  } catch {
    return undefined;
  }
}
