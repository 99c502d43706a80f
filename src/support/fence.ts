/** Blanks the Markdown fence around text that was pasted from a page. Lines keep their numbers. */
export function withoutFence(text: string): string {
  const [opening] = /^\s*```\w*(?=[\r\n])/.exec(text) ?? [];
  if (opening === undefined || !text.trimEnd().endsWith('\n```')) return text;
  return opening.replace(/\S/g, '') + text.trimEnd().slice(opening.length, -3);
}
