import { distance } from 'fastest-levenshtein';

/** The candidate that `word` is probably a misspelling of. */
export function nearMiss(word: string, candidates: Iterable<string>): string | undefined {
  const plain = (text: string): string => text.toLowerCase().replace(/[-_ ]/g, '');
  let best: string | undefined;
  let fewest = word.length > 4 ? 3 : 2;
  for (const candidate of candidates) {
    const edits = distance(plain(word), plain(candidate));
    if (edits < fewest) [best, fewest] = [candidate, edits];
  }
  return best;
}

export function didYouMean(word: string, candidates: Iterable<string>): string {
  const guess = nearMiss(word, candidates);
  return guess === undefined ? '' : ` Did you mean ${guess}?`;
}
