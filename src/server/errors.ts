// Turns whatever a request throws into an HTTP status and one of our error codes.
import { asStorageError } from '../errors.js';
import { DcapiError, type ErrorCode } from '../index.js';

export const HTTP_STATUS = {
  BAD_SPEC: 400,
  BAD_ARGUMENT: 400,
  UNAUTHORIZED: 401,
  FORBIDDEN: 403,
  NOT_FOUND: 404,
  KEY_CONFLICT: 409,
  WRONG_STATE: 409,
  ELSEWHERE: 409,
  NO_CHIRP: 409,
  TOO_LARGE: 413,
  BAD_RANGE: 416,
  SUBMIT_REJECTED: 422,
  TOO_MANY: 429,
  BAD_CONFIG: 500,
  BAD_LOG: 500,
  DAMAGED: 500,
  INTERNAL: 500,
  SCHEDULER_UNREACHABLE: 503,
  CLOSED: 503,
  ABORTED: 504,
  STORAGE: 507,
} as const satisfies Record<ErrorCode, number> & Record<string, number>;

export type ServerErrorCode = keyof typeof HTTP_STATUS;

/** A request that the server itself turns down. */
export class Refusal extends Error {
  constructor(
    readonly code: ServerErrorCode,
    message: string,
    /** The place of the spec concerned. */
    readonly index?: number,
  ) {
    super(message);
  }
}

export interface Failure {
  status: number;
  error: { code: ServerErrorCode; message: string; index?: number | undefined };
  /** What the operator's log gets, if the fault is not the request's. */
  log?: string;
}

export function failureOf(thrown: unknown, isOperator: boolean): Failure {
  const error = asStorageError(thrown);
  if (error instanceof Refusal || error instanceof DcapiError) {
    const { code, message, index } = error;
    const status = HTTP_STATUS[code];
    if (status < 500 && code !== 'SUBMIT_REJECTED') return { status, error: { code, message, index } };
    // One scheduler call or journal serves many owners, so these messages can name any unit.
    const shown = isOperator ? message : `The request failed with ${code}. The server's log has the details.`;
    return { status, error: { code, message: shown, index }, log: message };
  }
  const { statusCode: status = 500, message, stack } = error as Error & { statusCode?: number };
  if (status < 500) return { status, error: { code: status === 413 ? 'TOO_LARGE' : 'BAD_ARGUMENT', message } };
  const internal = { code: 'INTERNAL', message: "The server failed. The server's log has the details." } as const;
  return { status: 500, error: internal, log: stack ?? String(error) };
}
