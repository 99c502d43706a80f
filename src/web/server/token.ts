// The token lasts as long as the tab, and stays out of the address bar and the history.
import { Store } from '../store.js';

const KEY = 'dcapi-token';

export const token = new Store<string | null>(sessionStorage.getItem(KEY));

export function keepToken(value: string | null): void {
  if (value === null) sessionStorage.removeItem(KEY);
  else sessionStorage.setItem(KEY, value);
  token.set(value);
}

/** Takes the link that `dcapi serve` prints, or its token alone. */
export function tokenIn(text: string): string {
  const [, fragment] = text.split('#token=');
  return fragment === undefined ? text.trim() : (new URLSearchParams(`token=${fragment.trim()}`).get('token') ?? '');
}

export function takeTokenFromUrl(): void {
  if (!location.hash.startsWith('#token=')) return;
  keepToken(tokenIn(location.hash));
  history.replaceState(null, '', location.pathname + location.search);
}
