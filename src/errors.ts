export type ErrorCode =
  | 'BAD_CONFIG'
  | 'BAD_SPEC'
  | 'BAD_ARGUMENT'
  | 'BAD_LOG'
  | 'KEY_CONFLICT'
  | 'NOT_FOUND'
  | 'WRONG_STATE'
  | 'SUBMIT_REJECTED'
  | 'SCHEDULER_UNREACHABLE'
  | 'ELSEWHERE'
  | 'NO_CHIRP'
  | 'STORAGE'
  | 'DAMAGED'
  | 'ABORTED'
  | 'CLOSED';

export interface ErrorDetails {
  cause?: unknown;
  /** The name of the unit concerned. */
  unit?: string;
  /** What the scheduler's tool printed. */
  stderr?: string;
  /** The place of the spec concerned among those of its call, from 0. */
  index?: number;
}

export class DcapiError extends Error {
  override readonly name = 'DcapiError';
  readonly code: ErrorCode;
  readonly unit: string | undefined;
  readonly stderr: string | undefined;
  readonly index: number | undefined;

  constructor(code: ErrorCode, message: string, { cause, unit, stderr, index }: ErrorDetails = {}) {
    super(stderr ? `${message}\n${stderr}` : message, cause === undefined ? undefined : { cause });
    this.code = code;
    this.unit = unit;
    this.stderr = stderr;
    this.index = index;
  }
}

export function hasCode(error: unknown, ...codes: ErrorCode[]): error is DcapiError {
  return error instanceof DcapiError && codes.includes(error.code);
}

export function hasErrno(error: unknown, ...codes: string[]): boolean {
  return isSystemError(error) && codes.includes(error.code ?? '');
}

export function isSystemError(error: unknown): error is NodeJS.ErrnoException {
  return error instanceof Error && 'syscall' in error;
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** Turns a failed file operation into a `STORAGE` error, and passes any other error on. */
export function asStorageError(error: unknown): unknown {
  if (!isSystemError(error)) return error;
  let advice = 'Fix that';
  if (hasErrno(error, 'ENOSPC', 'EDQUOT')) advice = 'The disk or quota is full. Free some space';
  if (hasErrno(error, 'EROFS', 'EACCES', 'EPERM')) advice = 'It is read-only or not yours. Make it writable';
  const message = `Cannot use the working directory (${error.message}). ${advice} and run the command again. Nothing is lost.`;
  return new DcapiError('STORAGE', message, { cause: error });
}
