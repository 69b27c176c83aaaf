import { existsSync, readFileSync } from 'node:fs';

/** The build puts this file one folder deeper than its source, so the manifest is searched for. */
export function readVersion(folder = new URL('.', import.meta.url)): string {
  const manifest = new URL('package.json', folder);
  if (!existsSync(manifest) && folder.pathname !== '/') return readVersion(new URL('..', folder));
  return (JSON.parse(readFileSync(manifest, 'utf8')) as { version: string }).version;
}
