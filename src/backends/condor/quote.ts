// Keeps users' text text in the submit language.

/** Part of an argument or variable: exact text, or a macro, which outside quotes may stand for several words. */
export type Piece = { text: string } | { macro: string; inQuotes: boolean };

// `$$(` is expanded again at match time, and `$(DOLLAR)` is expanded last, even where an expansion produced it. So `$$`
// takes the match-time escape, and `$(` gets the quotes closed and reopened between its two characters.
const DOLLARS: Record<string, string> = { $$: '$$(DOLLARDOLLAR)', '$(': "$(DOLLAR)'('", $: '$(DOLLAR)' };

function insideQuotes(text: string): string {
  const doubled = text.replaceAll("'", "''").replaceAll('"', '""');
  return doubled.replace(/\$[$(]?/g, (dollar) => DOLLARS[dollar] ?? dollar);
}

/** One word of `arguments = "…"`, or one value of `environment = "…"`. */
export function quoteWord(text: string): string {
  return /^[\w@%+=:,./-]+$/.test(text) ? text : `'${insideQuotes(text)}'`;
}

/** Neighbours share one pair of quotes, since two quotes in a row would mean a literal one. */
export function quotePieces(pieces: Piece[]): string {
  let word = '';
  let macros = '';
  let text: string | undefined;
  const close = (): void => {
    if (text !== undefined) word += macros ? `'${macros}${insideQuotes(text)}'` : quoteWord(text);
    [macros, text] = ['', undefined];
  };
  for (const piece of pieces) {
    if ('text' in piece) text = (text ?? '') + piece.text;
    else if (piece.inQuotes) [macros, text] = [macros + insideQuotes(text ?? '') + piece.macro, ''];
    else {
      close();
      word += piece.macro;
    }
  }
  close();
  return word;
}

/** Text where there is no quoting, such as a path. It must have passed `checkPath`. */
export function escapeDollars(text: string): string {
  return text.replaceAll('$', () => '$(DOLLAR)');
}
