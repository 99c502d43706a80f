import fs from 'node:fs';
import { execa } from 'execa';
import { expect } from 'vitest';
import { root, test } from '../support/workspace.ts';

test('the linter rejects an upward import, and accepts a downward one', async ({ ws }) => {
  fs.copyFileSync(`${root}/biome.json`, `${ws.dir}/biome.json`);
  ws.write('.gitignore', 'dist\n');
  ws.write('src/model/up.ts', "export { buildEngine } from '../engine/engine.js';\n");
  ws.write('src/catalog/sideways.ts', "export { Backends } from '../backends/backends.js';\n");
  ws.write('src/server/past.ts', "export { statusOf } from '../model/status.js';\n");
  ws.write('src/engine/down.ts', "export { statusOf } from '../model/status.js';\n");
  const { stdout } = await execa(`${root}/node_modules/.bin/biome`, ['lint', '--reporter=github', 'src'], {
    cwd: ws.dir,
    reject: false,
  });
  const rejected = [...stdout.matchAll(/noRestrictedImports,file=[^,]*?(src\/[^,]+)/g)].map(([, file]) => file);
  expect(rejected.sort()).toEqual(['src/catalog/sideways.ts', 'src/model/up.ts', 'src/server/past.ts']);
});
