import stringWidth from 'string-width';

const NARROWEST = 12;

export function widthOf(text: string): number {
  return /^[ -~]*$/.test(text) ? text.length : stringWidth(text);
}

/** Pads the text to the width, or cuts it. */
export function fit(text: string, width: number): string {
  if (widthOf(text) <= width) return text + ' '.repeat(width - widthOf(text));
  const kept = [...text].slice(0, width - 1);
  while (widthOf(kept.join('')) > width - 1) kept.pop();
  return fit(`${kept.join('')}…`, width);
}

/** The cells, padded. The first row is the header; a column with nothing under it is left out. */
export function layOut(rows: string[][], columns: number): string[][] {
  const widths = (rows[0] ?? []).map((_, column) => {
    const used = rows.some((row, index) => index > 0 && row[column]);
    return used ? rows.reduce((most, row) => Math.max(most, Math.min(widthOf(row[column] ?? ''), 200)), 0) : 0;
  });
  const total = (): number => widths.reduce((sum, width) => sum + (width && width + 2), -2);
  while (total() > columns && Math.max(...widths) > NARROWEST) {
    const widest = widths.indexOf(Math.max(...widths));
    widths[widest] = (widths[widest] ?? 0) - 1;
  }
  return rows.map((row) => widths.flatMap((width, column) => (width ? [fit(row[column] ?? '', width)] : [])));
}
