import { spawnSync } from 'node:child_process';
import { mkdirSync, readFileSync, symlinkSync } from 'node:fs';
import { resolve } from 'node:path';
import { expect, it } from 'vitest';
import { siteWith } from './harness.js';

/** A user's project, with the built package in its node_modules. */
function projectWith(files: Record<string, string>) {
  const { folder, path } = siteWith(files);
  mkdirSync(path('node_modules'));
  symlinkSync(resolve('.'), path('node_modules/sexton'));
  return (program: string, ...args: string[]) => {
    const { status, stdout, stderr } = spawnSync(program, args, { cwd: folder, encoding: 'utf8' });
    return { status, printed: stdout + stderr };
  };
}

it('has types that accept the example, and refuse what would fail when it runs', () => {
  const compilerOptions = {
    strict: true,
    noEmit: true,
    checkJs: true,
    skipLibCheck: true,
    module: 'nodenext',
    types: ['node'],
    typeRoots: [resolve('node_modules/@types')],
  };
  const run = projectWith({
    'types.mts': readFileSync('test/handlers/custom/public-types.ts', 'utf8'),
    'example.mjs': readFileSync('deploy/examples/prometheus-targets.mjs', 'utf8'),
    'tsconfig.json': JSON.stringify({ compilerOptions, files: ['types.mts', 'example.mjs'] }),
  });

  expect(run(resolve('node_modules/.bin/tsc'))).toEqual({ status: 0, printed: '' });
});

it('can be imported by name, and so can each of its files', () => {
  const run = projectWith({
    'user.mjs': `
      import { createRequire } from 'node:module';
      import { PermanentError } from 'sexton';
      import { PermanentError as deep } from 'sexton/dist/src/contracts/faults.js';
      const { resolve } = createRequire(import.meta.url);
      for (const file of ['package.json', 'deploy/chef/sexton-evict', 'docs/handlers.md']) resolve('sexton/' + file);
      console.log(new PermanentError().name, PermanentError === deep);`,
  });

  expect(run(process.execPath, 'user.mjs')).toEqual({ status: 0, printed: 'PermanentError true\n' });
});
