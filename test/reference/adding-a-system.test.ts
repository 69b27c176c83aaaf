import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { resolve } from 'node:path';
import { expect, it } from 'vitest';
import { catalog } from '../../src/app/catalog.js';
import { siteWith } from '../handlers/custom/harness.js';
import { startSexton } from '../support/sexton.js';
import { A, at, B, created, destroyed, WEB1 } from '../support/world.js';
import { PAGES } from './pages.js';

const { examples } = PAGES.find(({ path }) => path === 'docs/reference/architecture.md');
const { code } = examples.find((example) => example.code.includes('registryHandler('));

/** The page's code belongs in handlers/, so its imports are resolved from there. */
function located(specifier: string): string {
  if (specifier.startsWith('.')) return resolve('handlers', specifier).replace(/\.js$/, '.ts');
  return createRequire(resolve('handlers/index.ts')).resolve(specifier);
}

it('shows a registry of under a hundred lines', () => {
  expect(code.split('\n').length).toBeLessThan(100);
});

it("shows a registry that removes a dead machine's item, spares a successor's, and restores", async () => {
  const ofA = { id: '1', name: 'web1', address: A.addresses[0] };
  const ofB = { id: '2', name: WEB1, address: B.addresses[0] };
  const site = siteWith({
    'asset-list.ts': code.replace(/from '(.*)'/g, (_, specifier) => `from '${located(specifier)}'`),
    'assets.json': JSON.stringify([ofA, ofB]),
  });
  const assets = () => JSON.parse(readFileSync(site.path('assets.json'), 'utf8'));
  const { assetList } = await import(site.path('asset-list.ts'));
  const sexton = await startSexton(
    { handlers: { assets: { type: 'asset-list', path: site.path('assets.json') } } },
    { ...catalog, handlers: [assetList] },
  );

  await sexton.settle(created(A, at(0)));
  await sexton.settle(created(B, at(10)));
  await sexton.settle(destroyed(A, at(5)));
  expect(assets()).toEqual([ofB]);

  expect((await sexton.settle(destroyed(B, at(20)))).status).toBe('done');
  expect(assets()).toEqual([]);

  await sexton.admin('POST', '/hosts/web1/restore');
  await expect.poll(assets).toEqual([ofB]);
});
