// The relay uploads a sandbox's stdout and stderr only while this mark is in the management box.
import fs from 'node:fs';
import { lstat } from '../support/files.js';
import type { UnitPaths } from './paths.js';

export function followMark(paths: UnitPaths): string {
  return `${paths.named('SystemMessageBox')}/follow`;
}

export function askForLiveLogs(paths: UnitPaths, attempt: number): { stdout: string; stderr: string } {
  if (!lstat(followMark(paths)) && lstat(paths.named('SystemMessageBox'))?.isDirectory())
    fs.writeFileSync(followMark(paths), '');
  return { stdout: `${paths.ours}/live.${attempt}.stdout`, stderr: `${paths.ours}/live.${attempt}.stderr` };
}
