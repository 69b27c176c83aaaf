import { readFileSync } from 'node:fs';
import Type from 'typebox';
import { describe, expect, it } from 'vitest';
import { configurationPage } from '../../scripts/reference/configuration-page.js';
import { GENERATED } from '../../scripts/reference/files.js';
import { catalog } from '../../src/app/catalog.js';
import { Section } from '../../src/toolkit/settings.js';

describe('the generated reference', () => {
  it.each(GENERATED)('has $path as the code has it', ({ path, text }) => {
    expect(readFileSync(path, 'utf8'), `${path} is out of date; run "npm run reference"`).toBe(text());
  });

  it('cannot be written while a key, at any depth, has no description', () => {
    const schema = Section({ tsig: Section({ name: Type.String() }, { description: 'The key.' }) });
    const systems = [{ ...catalog.systems[0], type: 'rfc2136', schema }];
    expect(() => configurationPage({ ...catalog, systems })).toThrow('rfc2136: tsig.name has no description');
  });
});
