import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { onTestFinished } from 'vitest';
import { stringify } from 'yaml';

export const ADMIN_TOKEN = 'admin-token-for-tests';
export const OPS_TOKEN = 'ops-token-for-tests';
export const DOMAIN = 'example.test';

/** A folder that is removed when the test ends. */
export function scratchFolder() {
  const folder = mkdtempSync(join(tmpdir(), 'sexton-test-'));
  onTestFinished(() => rmSync(folder, { recursive: true, force: true, maxRetries: 10 }));
  return folder;
}

/** Writes a config with two generic sources, `ops` and `other`, and quick retries. `settings` override it. */
export function writeConfig(folder: string, settings: object = {}, file = 'sexton.yaml') {
  const path = join(folder, file);
  const source = { type: 'generic', token: OPS_TOKEN };
  const base = {
    listen: '127.0.0.1:0',
    adminToken: ADMIN_TOKEN,
    domain: DOMAIN,
    retry: { first: '50ms', max: '200ms' },
    sources: { ops: source, other: { ...source } },
  };
  writeFileSync(path, stringify({ ...base, ...settings }));
  return path;
}
