// Bundles the command line, because Node takes longer to load its 150 modules than `dcapi show` takes to run.
// As CommonJS it starts 20 ms sooner still.
import fs from 'node:fs';
import { defineConfig } from 'rolldown';

function licenceOf(dir) {
  const file = fs.readdirSync(dir).find((name) => /^licen[cs]e/i.test(name));
  return `== ${dir.split('node_modules/').at(-1)} ==\n\n${fs.readFileSync(`${dir}/${file}`, 'utf8')}`;
}

export default defineConfig({
  input: { dcapi: 'dist/cli/bin.js' },
  platform: 'node',
  // These are imported when they are needed. So is execa, as a chunk of its own, because it has a hundred modules.
  external: ['@valibot/to-json-schema', 'chokidar', 'fastify', 'range-parser', 'fs-extra', 'log-update', 'wrap-ansi'],
  output: {
    dir: 'dist/bin',
    format: 'cjs',
    entryFileNames: '[name].cjs',
    chunkFileNames: '[name].cjs',
    cleanDir: true,
    comments: false,
    minify: true,
  },
  plugins: [
    {
      name: 'licences',
      generateBundle() {
        const dirs = new Set(
          [...this.getModuleIds()].flatMap((id) => /^\/.*node_modules\/(@[^/]+\/)?[^/]+/.exec(id)?.[0] ?? []),
        );
        this.emitFile({ type: 'asset', fileName: 'LICENSES.txt', source: [...dirs].map(licenceOf).join('\n\n') });
      },
    },
  ],
});
