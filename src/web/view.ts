// What the page shows is all in the URL's fragment, as in `#/units?tag=fit`.
import { Store } from './store.js';

export type Params = Record<string, string | undefined>;

export interface View {
  screen: 'campaigns' | 'units' | 'unit';
  params: Params;
}

export const view = new Store<View>({ screen: 'campaigns', params: {} });

export function followUrl(): void {
  const [, path, query] = /^#\/([^?]*)\??(.*)$/s.exec(location.hash) ?? [];
  const screen = path === 'units' || path === 'unit' ? path : 'campaigns';
  view.set({ screen, params: Object.fromEntries(new URLSearchParams(query)) });
}

export function queryOf(params: Params): string {
  const given = Object.entries(params).filter((entry): entry is [string, string] => entry[1] !== undefined);
  return given.length > 0 ? `?${new URLSearchParams(given)}` : '';
}

export function linkTo(screen: View['screen'], params: Params = {}): string {
  return `#/${screen}${queryOf(params)}`;
}

/** `replace` keeps the change out of the history, so that Back does not undo typing letter by letter. */
export function changeView(changes: Params, how: 'push' | 'replace' = 'push'): void {
  const { screen, params } = view.value;
  history[`${how}State`](null, '', linkTo(screen, { ...params, ...changes }));
  followUrl();
}

export function tagParams(tag: string | null): Params {
  return tag === null ? { untagged: 'true' } : { tag };
}
