// The names of a sweep's columns.

export function isName(text: string): boolean {
  return /^ *[\p{L}_][\p{L}\p{N}_ .-]*$/u.test(text);
}

export function sameName(a: string, b: string): boolean {
  const plain = (name: string): string => name.trim().normalize().toLowerCase();
  return plain(a) === plain(b);
}
