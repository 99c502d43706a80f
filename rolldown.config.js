// Bundles the command line, because Node takes longer to load its 150 modules than `dcapi show` takes to run.
// As CommonJS it starts 20 ms sooner still. Also bundles the status page, for the browser.
import fs from 'node:fs';
import { defineConfig } from 'rolldown';

function licenceOf(dir) {
  const file = fs.readdirSync(dir).find((name) => /^licen[cs]e/i.test(name));
  return `== ${dir.split('node_modules/').at(-1)} ==\n\n${fs.readFileSync(`${dir}/${file}`, 'utf8')}`;
}

const licences = {
  name: 'licences',
  generateBundle() {
    const dirs = new Set(
      [...this.getModuleIds()].flatMap((id) => /^\/.*node_modules\/(@[^/]+\/)?[^/]+/.exec(id)?.[0] ?? []),
    );
    this.emitFile({ type: 'asset', fileName: 'LICENSES.txt', source: [...dirs].map(licenceOf).join('\n\n') });
  },
};

const pageAssets = {
  name: 'page-assets',
  generateBundle() {
    const read = (name) => fs.readFileSync(`src/web/${name}`, 'utf8');
    const styles = fs
      .readdirSync('src/web/styles')
      .sort()
      .map((name) => read(`styles/${name}`));
    this.emitFile({ type: 'asset', fileName: 'page.css', source: styles.join('\n') });
    for (const fileName of ['index.html', 'icon.svg'])
      this.emitFile({ type: 'asset', fileName, source: read(fileName) });
  },
};

const commandLine = {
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
  plugins: [licences],
};

const page = {
  input: { page: 'src/web/main.tsx' },
  platform: 'browser',
  tsconfig: 'src/web/tsconfig.json',
  output: { dir: 'dist/web', format: 'esm', cleanDir: true, comments: false, minify: true },
  plugins: [licences, pageAssets],
};

export default defineConfig([commandLine, page]);
