#!/usr/bin/env node
const args = process.argv.slice(2);
// Scripts call `dcapi client` in their inner loop, so it loads nothing of the master.
if (args[0] === 'client') process.exitCode = (await import('./commands/client.js')).client(args.slice(1));
else process.exitCode = await (await import('./program.js')).main(args);

export {};
