import { read, root } from './workspace.ts';

/** The code blocks of one language in a page. */
export function blocksOf(page, language) {
  return [...read(`${root}/${page}`).matchAll(new RegExp(`^\`\`\`${language}\\n(.*?)^\`\`\`$`, 'gms'))].map(
    ([, code]) => code,
  );
}
