// Bundles the command line and the library, because Node takes longer to load their 150 modules than `dcapi show` takes
// to run. As CommonJS the command line starts 20 ms sooner still. Also bundles the status page, for the browser.
import fs from 'node:fs';
import path from 'node:path';
import v8 from 'node:v8';
import { defineConfig } from 'rolldown';
import { cacheFileOf, scriptOf } from './dist/cli/code-cache.js';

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

const codeCache = {
  name: 'code-cache',
  writeBundle({ dir }, bundle) {
    if (/\bimport\(/.test(bundle['program.cjs'].code)) this.error('program.cjs is cached, and so cannot use import().');
    // V8 would otherwise leave each function to be compiled at its first call.
    v8.setFlagsFromString('--no-lazy');
    const script = scriptOf(`${dir}/program.cjs`);
    v8.setFlagsFromString('--lazy');
    fs.writeFileSync(cacheFileOf(`${dir}/program.cjs`), script.createCachedData());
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
  // Only `serve` needs these. Other packages that are imported when they are needed become chunks of their own.
  external: ['@valibot/to-json-schema', 'fastify', 'range-parser'],
  output: {
    dir: 'dist/bin',
    format: 'cjs',
    entryFileNames: '[name].cjs',
    chunkFileNames: '[name].cjs',
    cleanDir: true,
    comments: false,
    minify: true,
  },
  plugins: [licences, codeCache],
};

/** Every master loads these, and execa alone has a hundred modules. */
const INLINED = /^(execa|valibot)$/;

const leftOut = {
  name: 'left-out',
  resolveId(id, importer) {
    if (!importer?.startsWith(path.resolve('dist') + path.sep)) return null;
    // The package's other entry points must throw the same class of error.
    if (path.resolve(importer, '..', id) === path.resolve('dist/errors.js'))
      return { id: '../errors.js', external: true };
    return id.startsWith('.') || INLINED.test(id) ? null : { id, external: true };
  },
};

const library = {
  input: { index: 'dist/index.js' },
  platform: 'node',
  makeAbsoluteExternalsRelative: false,
  output: { dir: 'dist/lib', format: 'esm', cleanDir: true, comments: false },
  plugins: [leftOut, licences],
};

const page = {
  input: { page: 'src/web/main.tsx' },
  platform: 'browser',
  tsconfig: 'src/web/tsconfig.json',
  output: { dir: 'dist/web', format: 'esm', cleanDir: true, comments: false, minify: true },
  plugins: [licences, pageAssets],
};

export default defineConfig([commandLine, library, page]);
