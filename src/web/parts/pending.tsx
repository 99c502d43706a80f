import type { JSX } from 'preact';

/** Stands in for data that has not come. */
export function Pending({ error }: { error: string | undefined }): JSX.Element {
  if (error === undefined) return <p class="empty">Loading…</p>;
  return (
    <p class="notice problem" role="alert">
      {error}
    </p>
  );
}
