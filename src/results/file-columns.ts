// The columns that a file of `--each-file` gives.
import path from 'node:path';

export const FILE_COLUMNS = ['file', 'dir', 'name', 'stem'];

export function fileCells(file: string): string[] {
  const { dir, base, name } = path.parse(file);
  return [file, dir || '.', base, name];
}
