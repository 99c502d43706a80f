// The C master saves no lists of inputs and outputs. Its submit file has them wherever the template had %I and %O.
import path from 'node:path';
import { plainNameFault } from '../../box/names.js';

const COMMENTS = { I: '# List of input files: %I', O: '# List of output files: %O' };

function patternOf(line: string, code: 'I' | 'O'): RegExp {
  const pieces: string[] = line.trim().match(/%.|\s+|[^%\s]+/g) ?? [];
  const first = pieces.indexOf(`%${code}`);
  const source = pieces.map((piece, index) => {
    if (index === first) return '(.*?)';
    if (/^%[a-zA-Z]$/.test(piece)) return '.*?';
    return /^\s/.test(piece) ? '\\s*' : piece.replace(/^%/, '').replace(/[^\w]/g, '\\$&');
  });
  return new RegExp(`^\\s*${source.join('')}\\s*$`);
}

/** Undefined if the submit file does not tell. */
export function namesInSubmitFile(submitFile: string, template: string, code: 'I' | 'O'): string[] | undefined {
  const candidates = [COMMENTS[code], ...template.split('\n').filter((line) => line.includes(`%${code}`))];
  // A line with fewer codes leaves less doubt about where the list starts and ends.
  for (const line of candidates.sort((a, b) => a.split('%').length - b.split('%').length)) {
    const pattern = patternOf(line, code);
    const list = submitFile
      .split('\n')
      .flatMap((each) => (each.length < 2 ** 16 && pattern.exec(each)?.slice(1, 2)) || [])[0];
    if (list !== undefined)
      return list
        .split(',')
        .map((file) => path.basename(file.trim()))
        .filter((name) => !plainNameFault(name));
  }
  return undefined;
}
