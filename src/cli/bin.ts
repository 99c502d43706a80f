#!/usr/bin/env node
async function run(args: string[]): Promise<number> {
  // Scripts call `dcapi client` in their inner loop, so it loads nothing of the master.
  if (args[0] === 'client') return (await import('./commands/client.js')).client(args.slice(1));
  (await import('./code-cache.js')).preload(`${import.meta.dirname}/program.cjs`);
  return (await import('./program.js')).main(args);
}

// If the event loop runs empty while the command is still waiting, Node must not exit with 0.
process.exitCode = 1;
void run(process.argv.slice(2)).then((code) => {
  process.exitCode = code;
});
