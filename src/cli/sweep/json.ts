// Reads a table from JSON Lines, or from one JSON array. JSON.parse would turn 1.10 into 1.1, and round long integers.
import { parse, stringify } from 'lossless-json';
import { messageOf } from '../../errors.js';
import { badUsage } from '../exit.js';
import { type JsonLine, jsonLines, sourceName } from '../input.js';
import { forEachAbortable } from './abortable-loop.js';
import type { Row, Table } from './table.js';

export async function fromJson(text: string, file: string, signal?: AbortSignal): Promise<Table> {
  const source = sourceName(file);
  const records = text.trimStart().startsWith('[') ? arrayItems(text.trim(), source) : jsonLines(text, file, parse);
  const columns = new Map<string, number>();
  const rows: Row[] = [];
  await forEachAbortable(records, signal, ({ line, value }) => {
    if (!stringify(value)?.startsWith('{')) badUsage(`${source}:${line}: expected a JSON object.`);
    const cells: Row['cells'] = [];
    for (const [name, cell] of Object.entries(value as object)) {
      if (!columns.has(name)) columns.set(name, columns.size);
      cells[columns.get(name) ?? 0] = typeof cell === 'string' ? cell : stringify(cell);
    }
    rows.push({ line, cells });
  });
  return { source, columns: [...columns.keys()], rows };
}

/** Parses the items one by one, because parsing a large array in one go cannot be aborted. `line` counts items. */
function* arrayItems(text: string, source: string): Generator<JsonLine> {
  let [depth, start, line, inString] = [0, 1, 0, false];
  for (let at = 0; at < text.length; at += 1) {
    const character = text[at];
    if (inString && character === '\\') at += 1;
    else if (character === '"') inString = !inString;
    else if (inString) continue;
    else if (character === '[' || character === '{') depth += 1;
    else if (depth > 1 && (character === ']' || character === '}')) depth -= 1;
    else if (depth === 1 && (character === ',' || (character === ']' && at === text.length - 1))) {
      const json = text.slice(start, at);
      if (character === ']' && line === 0 && !json.trim()) return;
      [start, line] = [at + 1, line + 1];
      yield { line, value: parseItem(json, `${source}:${line}`) };
      if (character === ']') return;
    }
  }
  badUsage(`${source}: expected one JSON array, or one JSON object on each line.`);
}

function parseItem(json: string, where: string): unknown {
  try {
    return parse(json);
  } catch (error) {
    return badUsage(`${where}: expected a JSON object: ${messageOf(error)}`);
  }
}
