import { DcapiError, type ErrorCode } from '../errors.js';

export const Exit = { done: 0, failed: 1, usage: 2, stopped: 3, timeout: 4, unreachable: 5, interrupted: 130 } as const;

// When several apply, the earliest in this list wins.
const PRECEDENCE: number[] = [
  Exit.interrupted,
  Exit.unreachable,
  Exit.usage,
  Exit.timeout,
  Exit.failed,
  Exit.stopped,
  Exit.done,
];

export function worst(...codes: number[]): number {
  return PRECEDENCE.find((code) => codes.includes(code)) ?? Exit.done;
}

export type CliErrorCode = ErrorCode | 'TIMEOUT' | 'INTERRUPTED' | 'INTERNAL';

export function exitCodeOf(code: CliErrorCode): number {
  if (code === 'BAD_CONFIG' || code === 'BAD_SPEC' || code === 'BAD_ARGUMENT') return Exit.usage;
  if (code === 'TIMEOUT') return Exit.timeout;
  if (code === 'INTERRUPTED') return Exit.interrupted;
  return code === 'SCHEDULER_UNREACHABLE' ? Exit.unreachable : Exit.failed;
}

export function badUsage(message: string): never {
  throw new DcapiError('BAD_ARGUMENT', message);
}
