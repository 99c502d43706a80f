/** What to say if the word is one of condor_submit's options for a schedd that does not see our files. */
export function remoteRefusal(word: string): string | undefined {
  if (!/^--?(spool|remote)(=|$)/.test(word)) return undefined;
  return `dcapi cannot use ${word}, because it follows jobs through files that the schedd writes. Log in to the submit host, and submit from a directory that the schedd can write, such as AFS and not EOS at CERN. Large outputs can go to a URL with --out NAME=URL or transfer_output_remaps.`;
}
