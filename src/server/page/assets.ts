// The page's own files. They hold no data, so they need no token.
import fs from 'node:fs';
import type { FastifyInstance } from 'fastify';
import { packageFile } from '../../support/package-file.js';

const ASSETS = [
  ['/', 'index.html', 'text/html'],
  ['/page.js', 'page.js', 'text/javascript'],
  ['/page.css', 'page.css', 'text/css'],
  ['/icon.svg', 'icon.svg', 'image/svg+xml'],
] as const;

const POLICY = [
  "default-src 'none'",
  "script-src 'self'",
  "style-src 'self'",
  "img-src 'self' blob:",
  "connect-src 'self'",
  "base-uri 'none'",
  "form-action 'none'",
  "frame-ancestors 'none'",
  "require-trusted-types-for 'script'",
].join('; ');

export function registerAssets(app: FastifyInstance): void {
  for (const [url, name, type] of ASSETS) {
    // Read now, so that an upgrade on disk cannot give this server a page of another version.
    const content = fs.readFileSync(packageFile(`dist/web/${name}`));
    app.get(url, (_request, reply) =>
      reply.type(`${type}; charset=utf-8`).header('content-security-policy', POLICY).send(content),
    );
  }
}
