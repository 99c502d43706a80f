import type { JSX } from 'preact';
import { useLayoutEffect, useRef } from 'preact/hooks';
import { tagName } from '../format.js';
import { STATE_WORDS } from '../parts/state.js';
import { changeView, type Params, tagParams } from '../view.js';

function filterBy(changes: Params, how?: 'replace'): void {
  changeView({ ...changes, page: undefined }, how);
}

export function Filters({ params, tags }: { params: Params; tags: (string | null)[] }): JSX.Element {
  const chosen = params.untagged ? null : params.tag;
  const offered = [...new Set(chosen === undefined ? tags : [...tags, chosen])];
  const search = useRef<HTMLInputElement>(null);
  useLayoutEffect(() => {
    const focusSearch = (event: KeyboardEvent): void => {
      if (event.key !== '/' || event.target === search.current || event.ctrlKey || event.metaKey) return;
      event.preventDefault();
      search.current?.focus();
    };
    addEventListener('keydown', focusSearch);
    return () => removeEventListener('keydown', focusSearch);
  }, []);
  return (
    <search class="toolbar filters">
      <input
        ref={search}
        type="search"
        aria-label="Search"
        aria-keyshortcuts="/"
        placeholder="Search, or filter as in seed=3"
        value={params.search ?? ''}
        onInput={({ currentTarget: { value } }) => filterBy({ search: value || undefined }, 'replace')}
      />
      <select
        aria-label="Campaign"
        value={chosen === undefined ? '' : JSON.stringify(chosen)}
        onChange={({ currentTarget: { value } }) =>
          filterBy({ tag: undefined, untagged: undefined, ...(value ? tagParams(JSON.parse(value)) : {}) })
        }
      >
        <option value="">All campaigns</option>
        {offered.map((tag) => (
          <option key={JSON.stringify(tag)} value={JSON.stringify(tag)}>
            {tagName(tag)}
          </option>
        ))}
      </select>
      <select
        aria-label="State"
        value={params.state ?? ''}
        onChange={({ currentTarget: { value } }) => filterBy({ state: value || undefined })}
      >
        <option value="">All states</option>
        {STATE_WORDS.map((word) => (
          <option key={word} value={word}>
            {word}
          </option>
        ))}
      </select>
      {params.cause !== undefined && (
        <button type="button" class="chip" title="Remove this filter" onClick={() => filterBy({ cause: undefined })}>
          Cause: {params.cause} ✕
        </button>
      )}
    </search>
  );
}
