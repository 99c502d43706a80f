export { EventCode, type EventUsage, type UserLogEvent } from './event.js';
export { parseUserLog, UserLogParser } from './parse.js';
export { UserLogReader } from './reader.js';
export { type TailOptions, tailUserLog } from './tail.js';
