// Every request goes through here, so this is also where the page learns that the server is gone.
import { Store } from '../store.js';
import { keepToken, token } from './token.js';

export const isConnected = new Store(true);
export const wasTokenRefused = new Store(false);

export class ConnectionLost extends Error {
  constructor() {
    super('The server did not answer.');
  }
}

export class Refusal extends Error {
  constructor(
    readonly status: number,
    message: string,
  ) {
    super(message);
  }
}

/** What a proxy answers when the server behind it is gone. */
const GATEWAY_ERRORS = [502, 504];

/** The path is relative, so that the page also works below a proxy's prefix. */
export async function request(path: string, init: RequestInit = {}): Promise<Response> {
  const sent = token.value;
  const headers = { ...init.headers, Authorization: `Bearer ${sent}` };
  const response = await fetch(`v1/${path}`, { ...init, headers, cache: 'no-store' }).catch((error: unknown) => {
    if (error instanceof DOMException && error.name === 'AbortError') throw error;
  });
  if (!response || GATEWAY_ERRORS.includes(response.status)) {
    isConnected.set(false);
    throw new ConnectionLost();
  }
  isConnected.set(true);
  if (response.ok) return response;
  if (response.status === 401 && sent === token.value) {
    wasTokenRefused.set(true);
    keepToken(null);
  }
  const body: { error?: { message?: string } } = await response.json().catch(() => ({}));
  throw new Refusal(response.status, body.error?.message ?? `The server answered ${response.status}.`);
}

export async function getJson<T>(path: string, signal: AbortSignal | null = null): Promise<T> {
  return (await request(path, { signal })).json();
}

export function unitPath(name: string): string {
  return `units/${encodeURIComponent(name)}`;
}
