// Matches names against a glob, by the rules of output globs.

const PIECE = /(?<=^|\/)\*\*(?:\/|$)|\*+|\?|\[!?[\w.-]+\]|./gsu;
const FOLDERS = '(?:[^./][^/]*/)*';

export function globPattern(glob: string): RegExp {
  const source = glob.replace(PIECE, (piece: string, at: number) => {
    if (piece.length === 1 && !'*?'.includes(piece)) return piece.replace(/[\\^$.+()[\]{}|]/, '\\$&');
    const startsName = at === 0 || glob[at - 1] === '/';
    const visible = startsName ? '(?!\\.)' : '';
    if (piece === '**/') return FOLDERS;
    if (piece === '**' && startsName) return `${FOLDERS}[^./][^/]*`;
    if (piece[0] === '*') return `${visible}[^/]*`;
    if (piece === '?') return `${visible}[^/]`;
    if (piece[0] !== '[') return piece;
    // A backward range such as z-a matches nothing in a shell, and is an error in a regular expression.
    return (
      visible + piece.replace('[!', '[^/').replace(/(\w|\.)-(\w|\.)/g, (range, from, to) => (from <= to ? range : ''))
    );
  });
  return new RegExp(`^${source}$`, 'u');
}
