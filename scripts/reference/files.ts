import { execFileSync } from 'node:child_process';
import { catalog } from '../../src/app/catalog.js';
import { configJsonSchema } from '../../src/config/json-schema.js';
import { SCHEMA_FILE } from '../../src/config/starter.js';
import { openApiDocument } from '../../src/http/openapi.js';
import { configurationPage } from './configuration-page.js';
import { routesPage } from './routes-page.js';

const WRITERS: Record<string, () => string> = {
  [`schemas/${SCHEMA_FILE}`]: () => JSON.stringify(configJsonSchema(catalog)),
  'schemas/openapi.json': () => JSON.stringify(openApiDocument(catalog)),
  'docs/reference/configuration.md': () => configurationPage(catalog),
  'docs/reference/routes.md': () => routesPage(catalog),
};

/** Each file that is generated, with what it should hold. Biome lays it out, so that the linter agrees. */
export const GENERATED = Object.entries(WRITERS).map(([path, write]) => ({
  path,
  text: (): string =>
    execFileSync('node_modules/.bin/biome', ['format', `--stdin-file-path=${path}`], {
      input: write(),
      encoding: 'utf8',
    }),
}));
