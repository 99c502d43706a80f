import { expect } from 'vitest';
import { test } from '../support/workspace.js';

test('the last line of stderr is one that has more than colour codes', async ({ ws }) => {
  ws.write('p.sh', "#!/bin/sh\nprintf '\\033[31mFATAL: no image\\n\\033[0m' >&2; exit 1\n", 0o755);
  const { stderr } = await ws.dcapi(['run', '--grid', 'n=1,2', '--', './p.sh', '{n}']);
  expect(stderr).toContain('\n  FATAL: no image\n');
});
