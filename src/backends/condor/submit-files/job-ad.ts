// The job ads that `condor_submit -dry-run` prints.

/** Attributes by their names in lower case, each with its own spelling and its expression. */
export class JobAd {
  constructor(readonly attributes: ReadonlyMap<string, { name: string; value: string }>) {}

  expression(name: string): string | undefined {
    const value = this.attributes.get(name.toLowerCase())?.value;
    return value === 'undefined' ? undefined : value;
  }

  /** The old syntax, which the dry run prints, escapes nothing but the quote. */
  text(name: string): string | undefined {
    return /^"(.*)"$/s.exec(this.expression(name) ?? '')?.[1]?.replaceAll('\\"', '"');
  }

  number(name: string): number | undefined {
    const value = this.expression(name) ?? '';
    return /^-?\d+$/.test(value) ? Number(value) : undefined;
  }

  is(name: string): boolean {
    return this.expression(name) === 'true';
  }

  list(name: string): string[] {
    return (this.text(name) ?? '').split(',').flatMap((item) => item.trim() || []);
  }
}

/** The first job of a cluster is printed whole, and each of the others as far as it differs. */
export function parseAds(text: string): JobAd[] {
  let cluster: JobAd['attributes'] = new Map();
  return text.split(/\n\n+/).flatMap((record) => {
    const own = new Map(
      record.split('\n').flatMap((line) => {
        const [, name, value = ''] = /^([\w.]+) ?= ?(.*)$/s.exec(line) ?? [];
        return name ? [[name.toLowerCase(), { name, value }] as const] : [];
      }),
    );
    if (own.has('clusterid')) cluster = own;
    return own.has('procid') ? [new JobAd(new Map([...cluster, ...own]))] : [];
  });
}

/** The words of the attributes Arguments and Environment, in which two single quotes inside quotes stand for one. */
export function splitWords(text: string): string[] {
  return (text.match(/(?:'(?:[^']|'')*'|[^ \t'])+/g) ?? []).map((word) =>
    word.replace(/'((?:[^']|'')*)'/g, (_, inner: string) => inner.replaceAll("''", "'")),
  );
}
