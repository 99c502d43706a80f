import fs from 'node:fs';

/** A file's text, or none if the file is not there, or is that of a process that has just ended. */
export function read(file) {
  try {
    return fs.readFileSync(file, 'utf8');
  } catch (error) {
    if (error.code === 'ENOENT' || error.code === 'ESRCH') return '';
    throw error;
  }
}
