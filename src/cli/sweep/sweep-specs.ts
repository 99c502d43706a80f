// Makes a spec for each combination of a sweep's sources.
import type { Spec } from '../../index.js';
import { fileCells } from '../../results/file-columns.js';
import { badUsage } from '../exit.js';
import { specBuilder } from '../spec/build.js';
import { type SpecOptions, UNIT_OPTIONS } from '../spec/options.js';
import { Specs } from '../spec/spec-list.js';
import { forEachAbortable } from './abortable-loop.js';
import { placeFile } from './matched-file.js';
import { namesIn, Placeholders } from './placeholders.js';
import { isTable, readSources, type Source, type SweepContext } from './sources.js';
import { NO_HEADER, type Row } from './table.js';

export async function sweepSpecs(command: string[], options: SpecOptions, context: SweepContext): Promise<Specs> {
  const wanted = namesIn([...command, ...UNIT_OPTIONS.flatMap((name) => options[name] ?? [])]);
  const sources = await readSources(command, options, wanted, context);
  const variables = (options.env ?? []).map((pair) => pair.split('=')[0] ?? '');
  const placeholders = new Placeholders(sources, variables);
  const build = specBuilder(command, options);
  const filesAt = sources.findIndex(({ kind }) => kind === 'files');
  const count = sources.reduce((product, { rows }) => product * rows.length, 1);
  const list: Spec[] = [];
  await forEachAbortable(Array(count).keys(), context.signal, (index) => {
    const rows = combination(sources, index);
    // Stored sweeps are found by `sweepRow`, so of a table it holds only the values that the command uses.
    const values = new Map<string, string>();
    const fill = (text: string): string => placeholders.fill(text, rows, values);
    const file = rows[filesAt]?.cells[0];
    const matched = file === undefined ? undefined : placeFile(file, options.project && fill(options.project), options);
    const fileInJob = matched?.inJob === file ? undefined : matched?.inJob;
    const jobRows = fileInJob === undefined ? rows : rows.with(filesAt, { line: 0, cells: fileCells(fileInJob) });
    const spec = build(fill, (text) => placeholders.fill(text, jobRows, values), matched);
    if (index === 0) checkUse(sources, placeholders.usedSources);
    for (const [at, source] of sources.entries())
      if (!isTable(source)) values.set(source.columns[0] ?? '', rows[at]?.cells[0] ?? '');
    spec.meta = { sweepRow: Object.fromEntries(values), ...(fileInJob !== undefined && { fileInJob }) };
    list.push(spec);
  });
  if (options.key !== undefined && list.length > 1 && list.every(({ key }) => key === options.key))
    badUsage('In a sweep, every row needs a key of its own: put a {column} into --key, or leave --key out.');
  return new Specs(list, true, (index) => (list[index] ? originOf(sources, index) : undefined));
}

/** A row of each source. The last source changes fastest, as in nested loops. */
function combination(sources: Source[], index: number): Row[] {
  let rest = index;
  return sources.reduceRight<Row[]>((chosen, { rows }) => {
    chosen.unshift(rows[rest % rows.length] as Row);
    rest = Math.floor(rest / rows.length);
    return chosen;
  }, []);
}

function originOf(sources: Source[], index: number): string {
  const rows = combination(sources, index);
  const describe = (source: Source, at: number): string =>
    isTable(source) ? `${source.source}:${rows[at]?.line}` : `${source.columns[0]}=${rows[at]?.cells[0]}`;
  return sources.map(describe).join(' ');
}

/** A table of which no column is used is often a list whose first row was taken for a header. */
function checkUse(sources: Source[], used: ReadonlySet<Source>): void {
  const table = sources.find(isTable);
  if (table && !used.has(table)) {
    const advice = table.kind === 'table' ? ` ${NO_HEADER}` : '';
    badUsage(
      `The command uses no column of ${table.source}, so its rows would all run alike. Its columns are: ${table.columns.join(', ')}. Write a column's name in braces where its value belongs.${advice}`,
    );
  }
  if (used.size > 0) return;
  const name = sources[0]?.columns[0];
  badUsage(
    `The command uses no column of the sweep, so its rows would all run alike. Write {${name}} where the value belongs. To repeat one command, add --env 'ROW={${name}}'.`,
  );
}
