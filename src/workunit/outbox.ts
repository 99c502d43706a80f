// What the master puts into a unit's boxes.
import { clear, lettersSaying, post } from '../box/box.js';
import { readText, replaceFile, unlink } from '../support/files.js';
import type { UnitRecord } from './record.js';

/** Numbers are never used twice: the relay tells messages apart by them. */
function send(record: UnitRecord, box: string, kind: 'message' | 'command', text: string): string {
  const { owners } = record.instance;
  const counter = record.paths.own('sent');
  return record.writing(() => {
    const number = post(box, kind, text, { temporary: owners.temporary(), after: Number(readText(counter)) || 0 });
    replaceFile(counter, String(number), owners.temporary());
    return `${box}/${kind}.${number}`;
  });
}

export function sendMessage(record: UnitRecord, text: string): void {
  send(record, record.paths.named('MasterMessageBox'), 'message', text);
}

/** Makes sure that the open attempt's client has been asked, once. */
export function askToSuspend(record: UnitRecord): void {
  const box = record.paths.named('SystemMessageBox');
  const { attempt } = record.refresh();
  if (!attempt?.suspend || lettersSaying(box, 'command', 'suspend').length > 0) return;
  if (lettersSaying(box, 'acknowledge', 'suspending').length > 0) return;
  const file = send(record, box, 'command', 'suspend');
  if (record.refresh().attempt !== attempt) unlink(file);
}

/** Leaves nothing of the last attempt's suspension in the management box. */
export function resetCommands(record: UnitRecord, resuming: boolean): void {
  const box = record.paths.named('SystemMessageBox');
  clear(box, 'command');
  clear(box, 'acknowledge');
  if (resuming) send(record, box, 'command', 'resume');
}
