// What the master puts into a unit's boxes.
import { clear, lettersSaying, post } from '../box/box.js';
import { makeDir, readText, replaceFile } from '../support/files.js';
import type { Owners } from './owners.js';
import type { UnitPaths } from './paths.js';

/** Returns the file. Numbers are never used twice, because the relay tells messages apart by them. */
function send(owners: Owners, paths: UnitPaths, box: string, kind: 'message' | 'command', text: string): string {
  const counter = paths.own('sent');
  makeDir(paths.ours);
  const number = post(box, kind, text, { after: Number(readText(counter)) || 0 });
  replaceFile(counter, String(number), owners.temporary());
  return `${box}/${kind}.${number}`;
}

export function sendMessage(owners: Owners, paths: UnitPaths, text: string): void {
  send(owners, paths, paths.named('MasterMessageBox'), 'message', text);
}

/** Returns the command's file, unless the client has been asked before. */
export function askToSuspend(owners: Owners, paths: UnitPaths): string | undefined {
  const box = paths.named('SystemMessageBox');
  if (lettersSaying(box, 'command', 'suspend').length > 0 || hasAcknowledgedSuspend(paths)) return undefined;
  return send(owners, paths, box, 'command', 'suspend');
}

export function hasAcknowledgedSuspend(paths: UnitPaths): boolean {
  return lettersSaying(paths.named('SystemMessageBox'), 'acknowledge', 'suspending').length > 0;
}

/** Leaves nothing of the last attempt's suspension in the management box. */
export function resetCommands(owners: Owners, paths: UnitPaths, resuming: boolean): void {
  const box = paths.named('SystemMessageBox');
  clear(box, 'command');
  clear(box, 'acknowledge');
  if (resuming) send(owners, paths, box, 'command', 'resume');
}
