// Compiling the bundled command line takes longer than a short command runs. So the build also saves V8's bytecode, which
// only the same Node on the same kind of processor can use. Any other Node compiles the bundle as usual.
import fs from 'node:fs';
import Module, { createRequire } from 'node:module';
import path from 'node:path';
import vm from 'node:vm';

export function cacheFileOf(file: string): string {
  return `${file}.${process.version}-${process.arch}.cache`;
}

/** The file is CommonJS, and must not use `import()`, which a cached script cannot do. */
export function scriptOf(file: string, cachedData?: Buffer): vm.Script {
  return new vm.Script(Module.wrap(fs.readFileSync(file, 'utf8')), { filename: file, cachedData });
}

/** Loads the file with its bytecode, if it has some, so that a later `require` finds it loaded. */
export function preload(file: string): void {
  if (!fs.existsSync(cacheFileOf(file))) return;
  const require = createRequire(file);
  const module = Object.assign(new Module(file), { filename: file, loaded: true });
  require.cache[file] = module;
  const run = scriptOf(file, fs.readFileSync(cacheFileOf(file))).runInThisContext();
  run(module.exports, require, module, file, path.dirname(file));
}
