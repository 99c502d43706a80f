import { defineConfig } from 'vitest/config';

const project = (name, pool, include) => ({ extends: true, test: { name, include, provide: { pool } } });

// Tests run the build in dist/, as users do: the local runner and the command line are processes of their own.
export default defineConfig({
  test: {
    globalSetup: 'test/pool/setup.ts',
    setupFiles: 'test/support/environment.ts',
    server: { deps: { external: [/\/dist\//] } },
    maxWorkers: 3,
    testTimeout: 300_000,
    hookTimeout: 120_000,
    projects: [
      project('local', 'local', ['test/!(condor|transfer|sites)/**/*.test.ts']),
      project('condor', 'shared', ['test/{conformance,condor}/**/*.test.ts']),
      project('transfer', 'transfer', ['test/{conformance,transfer}/**/*.test.ts']),
      // These start pools of their own, and are left to `npm run test:sites`.
      project('sites', 'shared', ['test/sites/!(containers).test.ts']),
      project('containers', 'local', ['test/sites/containers.test.ts']),
    ],
  },
});
