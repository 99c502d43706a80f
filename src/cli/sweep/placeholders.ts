// `{column}` in a sweep's command. Braces that cannot be a column's name, as in `{print $1}` or `${HOME}`, are text.
import { didYouMean } from '../../support/near-miss.js';
import { badUsage } from '../exit.js';
import { type Row, sameName, type Table } from './table.js';

const PLACEHOLDER = /\{\{([^{}]+)\}\}|(\$?)\{([^{}]+)\}/g;
const NAME_LIKE = /^ *[\p{L}_]([\p{L}\p{N}_ .-])*$/u;

export function namesIn(texts: string[]): string[] {
  return texts.flatMap((text) => [...text.matchAll(PLACEHOLDER)].flatMap((match) => match[3] ?? []));
}

export class Placeholders {
  readonly #columns = new Map<string, number>();

  /** `variables` are the names given to `--env`, for which `${name}` is the shell's. */
  constructor(
    private readonly table: Table,
    private readonly variables: string[],
  ) {}

  /** `used` gets the values that were put in, by column. */
  fill(text: string, row: Row, used: Map<string, string>): string {
    const { source, columns } = this.table;
    return text.replace(PLACEHOLDER, (whole, doubled: string | undefined, dollar: string, name: string) => {
      if (doubled !== undefined)
        return NAME_LIKE.test(doubled) || this.#columnOf(doubled) >= 0 ? `{${doubled}}` : whole;
      if (dollar && this.variables.includes(name)) return whole;
      const column = this.#columnOf(name);
      if (column < 0 && (dollar || !NAME_LIKE.test(name))) return whole;
      if (column < 0) {
        const hint = didYouMean(name, columns) || ` For the text {${name}}, write {{${name}}}.`;
        badUsage(`${source} has no column "${name}". Its columns are: ${columns.join(', ')}.${hint}`);
      }
      const value =
        row.cells[column] ?? badUsage(`${source}:${row.line}: this row has no value for the column "${name}".`);
      used.set(name, value);
      return dollar + value;
    });
  }

  #columnOf(name: string): number {
    let column = this.#columns.get(name);
    if (column === undefined) {
      const { source, columns } = this.table;
      const exact = columns.includes(name);
      const fitting = columns.flatMap((each, index) => ((exact ? each === name : sameName(each, name)) ? [index] : []));
      if (fitting.length > 1) badUsage(`${source} has ${fitting.length} columns named "${name}". Rename all but one.`);
      column = fitting[0] ?? -1;
      this.#columns.set(name, column);
    }
    return column;
  }
}
