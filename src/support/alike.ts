import { isDeepStrictEqual } from 'node:util';

/** Whether both are plain objects, with equal values in all their fields but those named. */
export function isAlikeBut(fields: ReadonlySet<string>, a: unknown, b: unknown): boolean {
  if (!isPlain(a) || !isPlain(b)) return false;
  for (const name in a)
    if (a[name] !== b[name] && !fields.has(name) && !isDeepStrictEqual(a[name], b[name])) return false;
  for (const name in b) if (!(name in a) && !fields.has(name)) return false;
  return true;
}

function isPlain(value: unknown): value is Record<string, unknown> {
  return typeof value === 'object' && value !== null && Object.getPrototypeOf(value) === Object.prototype;
}
