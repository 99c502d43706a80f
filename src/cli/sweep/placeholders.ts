// `{column}` in a sweep's command. Braces that cannot be a column's name, as in `{print $1}` or `${HOME}`, are text.
import { didYouMean } from '../../support/near-miss.js';
import { badUsage } from '../exit.js';
import { isName, sameName } from './names.js';
import { isTable, type Source } from './sources.js';
import { NO_HEADER, type Row } from './table.js';

const PLACEHOLDER = /\{\{([^{}]+)\}\}|(\$?)\{([^{}]+)\}/g;

interface Column {
  name: string;
  source: Source;
  /** The place of the source among the sweep's sources, and of the column in the source. */
  at: [number, number];
}

export function namesIn(texts: string[]): string[] {
  return texts.flatMap((text) => [...text.matchAll(PLACEHOLDER)].flatMap((match) => match[3] ?? []));
}

export class Placeholders {
  /** The sources from which a value has been put in. */
  readonly usedSources = new Set<Source>();
  readonly #all: Column[];
  readonly #byName = new Map<string, Column[]>();

  /** `variables` are the names given to `--env`, for which `${name}` is the shell's. */
  constructor(
    private readonly sources: Source[],
    private readonly variables: string[],
  ) {
    this.#all = sources.flatMap((source, index) =>
      source.columns.map((name, column): Column => ({ name, source, at: [index, column] })),
    );
  }

  /** `rows` has a row of each source. `used` gets the table's values that were put in, by their names as typed. */
  fill(text: string, rows: Row[], used: Map<string, string>): string {
    return text.replace(PLACEHOLDER, (whole, doubled: string | undefined, dollar: string, name: string) => {
      if (doubled !== undefined) return isName(doubled) || this.#named(doubled).length > 0 ? `{${doubled}}` : whole;
      if (dollar && this.variables.includes(name)) return whole;
      const [column, other] = this.#named(name);
      // The user did not choose the names of a file's columns, and scripts often have a `${name}` or `${dir}` of their own.
      if (dollar && column?.source.kind === 'files') return whole;
      if (!column) return dollar || !isName(name) ? whole : this.#refuseUnknown(name);
      if (other) this.#refuseAmbiguous(name, column.source, other.source);
      const { source, at } = column;
      const row = rows[at[0]];
      const value =
        row?.cells[at[1]] ?? badUsage(`${source.source}:${row?.line}: this row has no value for the column "${name}".`);
      this.usedSources.add(source);
      if (isTable(source)) used.set(name, value);
      return dollar + value;
    });
  }

  #named(name: string): Column[] {
    let columns = this.#byName.get(name);
    if (columns === undefined) {
      const exact = this.#all.filter((column) => column.name === name);
      columns = exact.length > 0 ? exact : this.#all.filter((column) => sameName(column.name, name));
      this.#byName.set(name, columns);
    }
    return columns;
  }

  #refuseUnknown(name: string): never {
    const names = this.#all.map((column) => column.name);
    const [first, ...others] = this.sources;
    const owner = first && isTable(first) && others.length === 0 ? first.source : 'The sweep';
    const header = first?.kind === 'table' ? ` ${NO_HEADER}` : '';
    const hint = didYouMean(name, names) || `${header} For the text {${name}}, write {{${name}}}.`;
    return badUsage(`${owner} has no column "${name}". Its columns are: ${names.join(', ')}.${hint}`);
  }

  #refuseAmbiguous(name: string, one: Source, other: Source): never {
    return badUsage(
      one === other
        ? `${one.source} has ${this.#named(name).length} columns named "${name}". Rename all but one.`
        : `Both ${one.source} and ${other.source} define {${name}}. Rename one of them.`,
    );
  }
}
