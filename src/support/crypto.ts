import type { Hash } from 'node:crypto';

// Loaded at first use: it takes a tenth of the time of a command that only looks at a unit.
export function sha256(): Hash {
  return process.getBuiltinModule('node:crypto').createHash('sha256');
}

export function randomUUID(): string {
  return process.getBuiltinModule('node:crypto').randomUUID();
}

/** 128 bits of SHA-256, in hex. */
export function hashOf(data: string | Uint8Array): string {
  return process.getBuiltinModule('node:crypto').hash('sha256', data).slice(0, 32);
}

export function nonce(): string {
  return randomUUID().slice(-10);
}
